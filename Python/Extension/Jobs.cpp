// Job files, running jobs and their batches. The GIL is free during all that may take long.

#include <mutex>

#include "Framework/Job.h"
#include "Python/Extension/Casters.h"
#include "Python/Extension/OwnedSchema.h"

namespace penstock::python {
namespace {

using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

Value valueOf(nb::handle object) {
  if (nb::isinstance<nb::bool_>(object)) return nb::cast<bool>(object);
  if (nb::isinstance<nb::int_>(object)) return nb::cast<std::int64_t>(object);
  if (nb::isinstance<nb::float_>(object)) return nb::cast<double>(object);
  if (nb::isinstance<nb::bytes>(object)) {
    const auto bytes = nb::borrow<nb::bytes>(object);
    return std::string(bytes.c_str(), bytes.size());
  }
  Value::List list;
  for (const nb::handle element : object) list.push_back(valueOf(element));
  return list;
}

void setKey(JobFile& file, const std::string& key, nb::handle value, const std::filesystem::path& folder) {
  const std::string place = "the setting " + key;
  file.set(key, valueOf(value), place);
  for (JobFile::Section& section : file.sections) {
    for (JobFile::Setting& setting : section.settings) {
      if (setting.origin.place == place) setting.origin.directory = folder;
    }
  }
}

// As they were written, each with the folder that it starts from.
std::vector<std::pair<std::filesystem::path, std::filesystem::path>> sourcePathsOf(const JobFile& file) {
  std::vector<std::pair<std::filesystem::path, std::filesystem::path>> paths;
  const JobFile::Section* source = file.find("source");
  const JobFile::Setting* setting = source != nullptr ? source->find("path") : nullptr;
  if (setting == nullptr) return paths;
  const auto* list = setting->value.as<Value::List>();
  for (const Value& entry : list != nullptr ? *list : Value::List{setting->value}) {
    if (const auto* path = entry.as<std::string>()) paths.emplace_back(setting->origin.directory, *path);
  }
  return paths;
}

bool removeSection(JobFile& file, std::string_view name) {
  const bool wasThere = file.find(name) != nullptr;
  file.remove(name);
  return wasThere;
}

std::vector<std::string> inputsOf(const JobGraph& graph, const JobGraph::Node& node) {
  std::vector<std::string> names;
  for (const JobGraph::Input& input : node.inputs) names.push_back(graph.products[input.product].name);
  return names;
}

std::vector<std::string> keptBy(const JobGraph& graph) {
  const auto node = std::ranges::find(graph.nodes, JobGraph::batchesSection, &JobGraph::Node::section);
  return node != graph.nodes.end() ? inputsOf(graph, *node) : std::vector<std::string>{};
}

// For each collection: its name, its columns and its context.
nb::list productsOf(const JobGraph& graph) {
  nb::list products;
  for (const JobGraph::Product& product : graph.products) {
    if (product.schema == nullptr) continue;
    const auto& [shortName, targets, inputs] = product.context;
    const std::vector<std::pair<std::string, std::string>> links(targets.begin(), targets.end());
    products.append(nb::make_tuple(product.name, plainSchemaOf(*product.schema), links, inputs, shortName));
  }
  return products;
}

// The job's threads leave their news here, so that they need no GIL.
struct News {
  std::mutex mutex;
  std::vector<std::string> lines;
  Progress progress;
};

class Run {
 public:
  Run(const JobFile& file, std::vector<GivenComponent> components, std::vector<std::string> keep, bool staysOnDevice) {
    JobOptions options{
        .components = std::move(components), .batches = std::move(keep), .batchesStayOnDevice = staysOnDevice};
    options.log = [news = news_](std::string_view line) {
      const std::scoped_lock lock(news->mutex);
      news->lines.emplace_back(line);
    };
    options.progress = [news = news_](const Progress& progress) {
      const std::scoped_lock lock(news->mutex);
      news->progress = progress;
    };
    const nb::gil_scoped_release release;
    job_ = std::make_unique<Job>(file, std::move(options));
  }
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run() {
    const nb::gil_scoped_release release;  // a module may be waiting for it
    job_.reset();
  }

  Job& job() { return *job_; }

  nb::tuple takeNews() {
    std::unique_lock lock(news_->mutex);
    const std::vector<std::string> lines = std::exchange(news_->lines, {});
    const Progress progress = news_->progress;
    lock.unlock();
    nb::list texts;
    for (const std::string& line : lines) texts.append(toText(line));
    return nb::make_tuple(texts, progress.share, progress.events);
  }

 private:
  std::shared_ptr<News> news_ = std::make_shared<News>();
  std::unique_ptr<Job> job_;
};

void bindBatch(nb::module_& module) {
  using Self = nb::pointer_and_handle<EventBatch>;
  nb::class_<EventBatch>(module, "Batch")
      .def("numbers", [](Self self) { return toArray(std::as_bytes(self.p->numbers()), self.h); })
      .def("ids", [](Self self) { return toArray(std::as_bytes(self.p->ids()), self.h); })
      .def("offsets",
           [](Self self, std::string_view name) { return toArray(std::as_bytes(self.p->get(name).offsets), self.h); })
      .def("device", &EventBatch::deviceOf)
      .def("address",
           [](const EventBatch& batch, std::string_view name, std::size_t index) {
             return reinterpret_cast<std::uintptr_t>(batch.get(name).rows.column(index).data());
           })
      .def("column", [](Self self, std::string_view name, std::size_t index) {
        return toArray(self.p->get(name).rows.column(index), self.h);
      });
}

}  // namespace

void bindJobs(nb::module_& module) {
  nb::class_<JobFile>(module, "JobFile")
      .def_static("read", &JobFile::read)
      .def_static("parse", &JobFile::parse)
      .def("set", setKey)
      .def("remove", removeSection)
      .def("source_paths", sourcePathsOf)
      .def("write_out", &writeOutJob, WithoutGil());
  bindBatch(module);
  nb::class_<Run>(module, "Run")
      .def(nb::init<const JobFile&, std::vector<GivenComponent>, std::vector<std::string>, bool>(), nb::arg(),
           nb::arg(), nb::arg(), nb::arg("on_device") = false)
      .def("products", [](Run& run) { return productsOf(run.job().graph()); })
      .def("kept", [](Run& run) { return keptBy(run.job().graph()); })
      .def("placement", [](Run& run) { return toText(describePlacement(run.job().graph())); })
      .def("start", [](Run& run) { run.job().start(); })
      .def("stop", [](Run& run) { run.job().stop(); })
      .def(
          "wait_for", [](Run& run, int time) { return run.job().waitFor(std::chrono::milliseconds(time)); },
          WithoutGil())
      .def(
          "next", [](Run& run) { return run.job().next(); }, WithoutGil())
      .def("take_news", &Run::takeNews)
      .def("wait", [](Run& run) {
        const Summary summary = [&] {
          const nb::gil_scoped_release release;
          return run.job().wait();
        }();
        return nb::make_tuple(summary.toJson(), toText(summary.toText()));
      });
}

}  // namespace penstock::python
