#include "Framework/Plan/Identity.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <algorithm>

#include "Framework/Digest.h"
#include "Framework/Plan/InputFiles.h"
#include "Framework/Plan/ResolvedJob.h"

namespace penstock::detail {
namespace {

namespace fs = std::filesystem;

// So that it is the same text in any format that stores it.
std::string inAscii(std::string_view text) {
  std::string ascii;
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    ascii += code < 0x80 ? std::string(1, letter) : fmt::format("\\x{:02X}", code);
  }
  return ascii;
}

class NodeLines {
 public:
  NodeLines(const Node& node, InputWatch& inputs) : node_(node), inputs_(inputs), files_(inputFilesOf(node)) {
    incidental_ = node.component->incidentalKeys();
    incidental_.emplace_back("backend");
    for (const Port* port : node.component->declaredPorts()) {
      if (port->kind == PortKind::Room) incidental_.push_back(port->name);
    }
  }

  std::string text() const {
    std::string lines;
    for (const ResolvedSection& section : sectionsOf(node_)) {
      for (const auto& [key, value] : section.keys) {
        const bool isPath = std::ranges::count(section.paths, key, &NamedPath::key) > 0;
        if (std::ranges::count(incidental_, key) > 0 || (isPath && node_.type->role == Role::Sink)) continue;
        lines += fmt::format("{}.{} = {}\n", section.name, key, toToml(isPath ? withoutPaths(value) : value));
      }
    }
    std::size_t number = 0;
    for (const fs::path& file : node_.versions.empty() ? node_.component->inputFiles() : std::vector<fs::path>{}) {
      const fs::path path = fs::absolute(file).lexically_normal();
      lines += fmt::format("{}.(input file {}) = {}\n", node_.section.name, ++number, contentsOf(path));
    }
    return inAscii(lines);
  }

 private:
  Value withoutPaths(const Value& value) const {
    if (const auto* path = value.as<std::string>()) return path->empty() ? value : Value(contentsOf(*path));
    Value::List list;
    for (const Value& element : *value.as<Value::List>()) list.push_back(withoutPaths(element));
    return list;
  }

  // Where nothing says what was read there, the path is all that tells two inputs apart.
  std::string contentsOf(const fs::path& path) const {
    std::error_code unknown;
    if (fs::is_regular_file(path, unknown)) return inputs_.fingerprint(path);
    if (!fs::exists(path, unknown)) return "(missing)";
    const auto isInside = [&](const fs::path& file) { return file.string().starts_with(path.string() + '/'); };
    return std::ranges::any_of(files_, isInside) ? "(a folder)" : path.string();
  }

  const Node& node_;
  InputWatch& inputs_;
  std::vector<fs::path> files_;
  std::vector<std::string> incidental_;
};

bool isOfInput(const Node& node) { return node.type->role == Role::Source || node.type->role == Role::Conditions; }

std::vector<fs::path> librariesOfNodes(const Plan& plan, const std::vector<std::uint32_t>& nodes) {
  std::vector<fs::path> libraries;
  for (const std::uint32_t index : nodes) {
    const Component& component = *plan.nodes[index].component;
    Dl_info symbol{};
    link_map* object = nullptr;
    dladdr1(&typeid(component), &symbol, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
    const fs::path library = object != nullptr && *object->l_name != '\0' ? object->l_name : "/proc/self/exe";
    if (std::ranges::count(libraries, library) == 0) libraries.push_back(library);
  }
  return libraries;
}

std::string methodOfNodes(const Plan& plan, const std::vector<std::uint32_t>& nodes, InputWatch& inputs) {
  std::string text;
  for (const std::uint32_t index : nodes) {
    const Node& node = plan.nodes[index];
    if (!isOfInput(node)) text += NodeLines(node, inputs).text();
    if (node.type->role != Role::Module) continue;
    text += inAscii(
        fmt::format("{}.backend = {}\n", node.section.name, toToml(node.onDevice ? plan.deviceBackend : "cpu")));
  }
  for (const fs::path& library : librariesOfNodes(plan, nodes)) {
    text += inAscii(fmt::format("code of {} = {}\n", library.filename().string(), fingerprintOf(library)));
  }
  return text;
}

}  // namespace

std::string identityOfInput(const Plan& plan, InputWatch& inputs) {
  std::string text = fmt::format("process.events = {}\nprocess.only_events = {}\n", *plan.process->events,
                                 toToml(*plan.process->onlyEvents));
  for (const std::uint32_t index : plan.order) {
    if (isOfInput(plan.nodes[index])) text += NodeLines(plan.nodes[index], inputs).text();
  }
  return text + fmt::format("events in the source = {}\n", plan.sourceComponent().size());
}

std::string identityOfMethod(const Plan& plan, InputWatch& inputs) {
  std::vector<std::uint32_t> nodes = plan.order;
  std::erase_if(nodes, [&](std::uint32_t node) { return plan.nodes[node].section.name == JobGraph::batchesSection; });
  return fmt::format("process.on_error = {}\n", toToml(*plan.process->onError)) + methodOfNodes(plan, nodes, inputs);
}

std::string identityOfProduct(const Plan& plan, std::uint32_t product, InputWatch& inputs) {
  std::vector<std::uint32_t> behind{plan.products.at(product).node};
  for (std::size_t next = 0; next < behind.size(); ++next) {
    for (const std::uint32_t needed : plan.nodes[behind[next]].needs) {
      if (std::ranges::count(behind, needed) == 0) behind.push_back(needed);
    }
  }
  return methodOfNodes(plan, behind, inputs);
}

std::vector<fs::path> librariesOf(const Plan& plan) { return librariesOfNodes(plan, plan.order); }

}  // namespace penstock::detail
