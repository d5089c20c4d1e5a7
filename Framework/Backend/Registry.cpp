#include "Framework/Backend/Registry.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "Framework/Backend/ShippedNames.h"
#include "Framework/Support/Text.h"

namespace penstock {
namespace detail {

Registry& registry() {
  static Registry instance;
  return instance;
}

std::recursive_mutex& loadingMutex() {
  static std::recursive_mutex mutex;
  return mutex;
}

std::filesystem::path libraryAt(const void* address) {
  Dl_info library{};
  return dladdr(address, &library) != 0 ? library.dli_fname : "";
}

namespace {

std::filesystem::path shippedLibrary(const std::string& plugin) {
  return plugin == "Framework" ? libraryAt(&registry()) : installedPlugins() / ("libPenstock" + plugin + ".so");
}

// Its help is a literal, and so lies in the library that registers it.
bool isShipped(const std::string& name, const char* help) {
  const auto found = shippedNames().find(name);
  std::error_code absent;
  return found != shippedNames().end() && equivalent(libraryAt(help), shippedLibrary(found->second), absent);
}

// Whichever comes first, a user's own takes precedence, so that a new name in a release breaks no plugin.
template <class Entry>
void enrol(std::map<std::string, Entry>& entries, const char* noun, const char* name, const Entry& entry) {
  const auto [known, isNew] = entries.emplace(name, entry);
  if (isNew || isShipped(name, entry.help)) return;
  if (isShipped(name, known->second.help)) {
    known->second = entry;
  } else {
    registry().refusals.push_back(fmt::format("there already is a {} {}; rename one", noun, name));
  }
}

bool accepts(int builtForVersion) {
  if (builtForVersion == interfaceVersion) return true;
  registry().refusals.push_back(fmt::format("it was built for interface version {}, not {}; compile it again",
                                            builtForVersion, interfaceVersion));
  return false;
}

// Returns what went wrong, if it is built and cannot be loaded.
std::optional<std::string> loadShipped(const std::string& plugin) {
  static std::map<std::string, std::optional<std::string>> problems{{"Framework", std::nullopt}};
  const std::scoped_lock lock(loadingMutex());
  const auto [problem, isNew] = problems.try_emplace(plugin);
  std::error_code absent;
  if (isNew && exists(shippedLibrary(plugin), absent)) {
    try {
      loadPlugin(shippedLibrary(plugin));
    } catch (const Error& error) {
      problem->second = error.what();
    }
  }
  return problem->second;
}

}  // namespace

void loadShippedPluginWith(const std::string& name) {
  if (const auto found = shippedNames().find(name); found != shippedNames().end()) loadShipped(found->second);
}

void loadShippedPlugins() {
  for (const auto& [name, plugin] : shippedNames()) loadShipped(plugin);
}

bool registerComponent(int builtForVersion, const ComponentType& type) noexcept {
  if (accepts(builtForVersion)) enrol(registry().types.loaded, "type", type.name, type);
  return true;
}

bool registerCommand(int builtForVersion, const char* name, const char* summary, CommandFunction function) noexcept {
  if (accepts(builtForVersion)) enrol(registry().commands.loaded, "command", name, {summary, function});
  return true;
}

std::optional<std::string> howToBuild(const std::string& name) {
  const auto found = shippedNames().find(name);
  if (found == shippedNames().end() || registry().types.contains(name) || registry().commands.contains(name))
    return std::nullopt;
  const std::string start = fmt::format("'{}' is in the {} plugin", name, found->second);
  if (const auto problem = loadShipped(found->second)) return fmt::format("{}; {}", start, *problem);
  if (exists(shippedLibrary(found->second))) {
    return start + ", which was built without it. Some types need the CUDA Toolkit";
  }
  if (found->second == "Root") return start + ", which needs a build with ROOT; see docs/using/install.md";
  return start +
         ", which was not built. To build every plugin, run this in Penstock's checkout:\n"
         "  bash -c 'source scripts/common.sh && install_all_packages && build default program'";
}

void loadPlugin(const std::filesystem::path& library) {
  const std::scoped_lock lock(loadingMutex());
  registry().refusals.clear();
  // Never closed: the registry points into it.
  if (dlopen(std::filesystem::absolute(library).c_str(), RTLD_NOW) == nullptr) {
    throw Error(fmt::format("cannot load the plugin {}: {}", library.string(), dlerror()));
  }
  if (!registry().refusals.empty()) {
    throw Error(fmt::format("cannot use the plugin {}: {}", library.string(), registry().refusals.front()));
  }
}

namespace {

bool loadsOnDemand(const std::filesystem::path& library) {
  std::set<std::string> plugins;
  for (const auto& [name, plugin] : shippedNames()) plugins.insert(plugin);
  return std::ranges::any_of(plugins, [&](const std::string& plugin) {
    std::error_code absent;
    return equivalent(library, shippedLibrary(plugin), absent);
  });
}

void loadFolder(const std::filesystem::path& folder, std::vector<std::string>& problems) {
  std::error_code unreadable;
  std::set<std::filesystem::path> libraries;
  for (const auto& entry : std::filesystem::directory_iterator(folder, unreadable)) {
    if (entry.path().extension() == ".so" && !loadsOnDemand(entry.path())) libraries.insert(entry.path());
  }
  if (unreadable) problems.push_back(fmt::format("no plugins from {}: {}", folder.string(), unreadable.message()));
  for (const auto& library : libraries) {
    try {
      loadPlugin(library);
    } catch (const Error& error) {
      problems.emplace_back(error.what());
    }
  }
}

}  // namespace

std::filesystem::path installedPlugins() {
  // The program may have changed its folder by the time that a plugin is needed.
  static const auto folder = std::filesystem::absolute(libraryAt(&registry())).parent_path() / "penstock";
  return folder;
}

}  // namespace detail

void registerBackend(const std::string& name, std::shared_ptr<const Backend> backend) {
  detail::registry().backends[name] = std::move(backend);
}

const std::vector<std::string>& loadPlugins() {
  static const std::vector<std::string> allProblems = [] {
    std::vector<std::string> problems;
    if (const auto folder = detail::installedPlugins(); std::filesystem::exists(folder))
      detail::loadFolder(folder, problems);
    const char* path = std::getenv("PENSTOCK_PLUGIN_PATH");
    std::istringstream folders(path != nullptr ? path : "");
    for (std::string folder; std::getline(folders, folder, ':');) {
      if (!folder.empty()) detail::loadFolder(folder, problems);
    }
    return problems;
  }();
  return allProblems;
}

}  // namespace penstock
