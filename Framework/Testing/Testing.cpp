#include "Framework/Testing.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "Framework/Backend/Registry.h"

namespace penstock::test {
namespace {

class Collect : public Sink {
 public:
  void consume(const Event& event) override {
    StoredEvent& stored = events.emplace_back();
    stored.number = event.number();
    for (const AnyInputs::Product& product : keep_.products) {
      const AnyView view = event.get(product);
      StoredCollection& copy = stored.products[product.name] = {view.schema, view.size, {}};
      for (std::size_t column = 0; column < view.schema->columns.size(); ++column) {
        copy.columns.emplace_back(view.column(column).begin(), view.column(column).end());
      }
    }
  }

  std::vector<StoredEvent> events;

 private:
  AnyInputs keep_{this, "keep", "What to store"};
};

class GivenEvents : public Source {
 public:
  explicit GivenEvents(const std::vector<StoredEvent>& events) : events_(events) {}

  void declareOutputs() override {
    for (const auto& [name, collection] : events_.front().products) {
      outputs_.emplace_back(this, name, *collection.schema);
    }
  }

  std::uint64_t size() const override { return events_.size(); }

  void produce(Event& event) const override {
    for (const AnyOutput& output : outputs_) {
      const StoredCollection& given = events_[event.number()].products.at(output.name);
      const AnyBuffer buffer = event.create(output, given.size);
      for (std::size_t column = 0; column < given.columns.size(); ++column) {
        std::ranges::copy(given.columns[column], buffer.column(column).begin());
      }
    }
  }

 private:
  const std::vector<StoredEvent>& events_;
  std::deque<AnyOutput> outputs_;
};

detail::UntypedView viewOfStored(const StoredCollection& collection) {
  detail::UntypedView view;
  view.resize(*collection.schema, collection.size);
  for (std::size_t column = 0; column < collection.columns.size(); ++column)
    view.point(column, collection.columns[column].data());
  return view;
}

// A given product is named KEY-COLLECTION, since inputs of different types may share a key.
constexpr char keySeparator = '-';

void connectInputs(JobFile& job, const StoredEvent& event) {
  std::map<std::string, std::string> wiring;
  for (const auto& product : event.products) {
    const std::string key = product.first.substr(0, product.first.rfind(keySeparator));
    const bool isShared = wiring.contains(key);
    wiring[key] = isShared ? "source" : "source." + product.first;
  }
  for (const auto& [key, product] : wiring) job.set("modules.tested." + key, product, "the test");
}

void applyOverrides(JobFile& job, const std::vector<std::string>& overrides) {
  job.set("process.quiet", true, "the test");
  for (const std::string& assignment : overrides) {
    const std::size_t equals = assignment.find('=');
    job.setFromText(assignment.substr(0, equals), assignment.substr(equals + 1), "the test");
  }
}

std::string differenceIn(const StoredCollection& left, const StoredCollection& right) {
  if (left.size != right.size) return fmt::format("{} rows against {}", left.size, right.size);
  for (std::size_t index = 0; index < left.columns.size(); ++index) {
    const auto differing = std::ranges::mismatch(left.columns[index], right.columns[index]).in1;
    if (differing == left.columns[index].end()) continue;
    const Column& column = left.schema->columns[index];
    const auto byte = static_cast<std::size_t>(differing - left.columns[index].begin());
    return fmt::format("column {}, row {}", column.name, byte / column.rowBytes());
  }
  return "";
}

Collected collectWith(std::vector<GivenComponent> components, JobFile job, const std::vector<std::string>& keep,
                      const std::vector<std::string>& overrides) {
  const auto collected = std::make_shared<Collect>();
  components.emplace_back("outputs.collect", collected);
  job.set("outputs.collect.keep", Value::List(keep.begin(), keep.end()), "the test");
  applyOverrides(job, overrides);
  Summary summary = Job(std::move(job), {.components = std::move(components)}).run();
  return {std::move(summary), std::move(collected->events)};
}

}  // namespace

detail::UntypedView StoredEvent::viewOf(std::string_view type, const std::string& name) const {
  const auto matches = [&](const auto& entry) {
    return entry.second.schema->name == type && (name.empty() || entry.first == name);
  };
  if (std::ranges::count_if(products, matches) != 1) {
    throw std::logic_error(fmt::format("not exactly one kept product is {} '{}'", type, name));
  }
  return viewOfStored(std::ranges::find_if(products, matches)->second);
}

detail::UntypedView StoredEvent::allocate(const std::string& key, const Schema& schema, std::size_t rows) {
  StoredCollection& collection = products[fmt::format("{}{}{}", key, keySeparator, schema.name)] = {&schema, rows, {}};
  for (const Column& column : schema.columns) collection.columns.emplace_back(rows * column.rowBytes());
  return viewOfStored(collection);
}

Collected collect(JobFile job, const std::vector<std::string>& keep, const std::vector<std::string>& overrides) {
  return collectWith({}, std::move(job), keep, overrides);
}

Collected runModule(const std::string& type, const std::vector<StoredEvent>& events,
                    const std::vector<std::string>& overrides) {
  if (events.empty()) throw UsageError("runModule needs at least one event");
  const auto sameName = [](const auto& left, const auto& right) { return left.first == right.first; };
  for (std::size_t number = 0; number < events.size(); ++number) {
    if (std::ranges::equal(events[number].products, events.front().products, sameName)) continue;
    throw UsageError(fmt::format("runModule: event {} has other inputs than event 0; add empty ones", number));
  }
  JobFile job = JobFile::parse("", "the test");
  job.set("modules.tested.type", type, "the test");
  connectInputs(job, events.front());
  return collectWith({{"source", std::make_shared<GivenEvents>(events)}}, std::move(job), {"tested"}, overrides);
}

std::string firstDifference(const Collected& left, const Collected& right) {
  if (left.events.size() != right.events.size()) {
    return fmt::format("{} events against {}", left.events.size(), right.events.size());
  }
  if (left.events.empty() || left.events.front().products.empty()) return "there is nothing to compare";
  for (std::size_t index = 0; index < left.events.size(); ++index) {
    const StoredEvent& event = left.events[index];
    if (event.number != right.events[index].number) return fmt::format("event {} is out of place", event.number);
    for (const auto& [name, collection] : event.products) {
      const std::string difference = differenceIn(collection, right.events[index].products.at(name));
      if (!difference.empty()) return fmt::format("event {}, {}: {}", event.number, name, difference);
    }
  }
  return "";
}

std::string failureOf(JobFile job, const std::vector<std::string>& overrides) {
  try {
    applyOverrides(job, overrides);
    runJob(job);
  } catch (const Error& error) {
    return error.what();
  }
  return "(no error)";
}

bool haveGpu() {
  loadPlugins();
  const auto& backends = detail::registry().backends;
  const bool found = backends.contains("cuda") && !backends.at("cuda")->whyUnavailable();
  if (!found && std::getenv("PENSTOCK_REQUIRE_GPU") != nullptr) {
    throw Error("there is no GPU, and PENSTOCK_REQUIRE_GPU is set");
  }
  return found;
}

}  // namespace penstock::test
