#include "Framework/Backend/Registry.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <mutex>
#include <set>
#include <sstream>

#include "Framework/Support/Text.h"

namespace penstock {
namespace detail {

Registry& registry() {
  static Registry instance;
  return instance;
}

namespace {

bool accepts(int builtForVersion) {
  if (builtForVersion == interfaceVersion) return true;
  registry().refusals.push_back(fmt::format("it was built for interface version {}, not {}; compile it again",
                                            builtForVersion, interfaceVersion));
  return false;
}

}  // namespace

bool registerComponent(int builtForVersion, const ComponentType& type) noexcept {
  if (accepts(builtForVersion) && !registry().types.emplace(type.name, type).second) {
    registry().refusals.push_back(fmt::format("another plugin already has a type {}; rename one", type.name));
  }
  return true;
}

bool registerCommand(int builtForVersion, const char* name, const char* summary, CommandFunction function) noexcept {
  if (accepts(builtForVersion) && !registry().commands.emplace(name, Registry::Command{summary, function}).second) {
    registry().refusals.push_back(fmt::format("there already is a command {}; rename one", name));
  }
  return true;
}

void loadPlugin(const std::filesystem::path& library) {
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

void loadFolder(const std::filesystem::path& folder) {
  std::error_code unreadable;
  std::set<std::filesystem::path> libraries;
  for (const auto& entry : std::filesystem::directory_iterator(folder, unreadable)) {
    if (entry.path().extension() == ".so") libraries.insert(entry.path());
  }
  if (unreadable) printMessage(fmt::format("warning: no plugins from {}: {}", folder.string(), unreadable.message()));
  for (const auto& library : libraries) {
    try {
      loadPlugin(library);
    } catch (const Error& error) {
      printMessage(fmt::format("warning: {}", error.what()));
    }
  }
}

}  // namespace

std::filesystem::path installedPlugins() {
  Dl_info framework{};
  dladdr(reinterpret_cast<void*>(&loadFolder), &framework);
  return std::filesystem::path(framework.dli_fname).parent_path() / "penstock";
}

}  // namespace detail

void registerBackend(const std::string& name, std::shared_ptr<const Backend> backend) {
  detail::registry().backends[name] = std::move(backend);
}

void loadPlugins() {
  static std::once_flag once;
  std::call_once(once, [] {
    if (const auto folder = detail::installedPlugins(); std::filesystem::exists(folder)) detail::loadFolder(folder);
    const char* path = std::getenv("PENSTOCK_PLUGIN_PATH");
    std::istringstream folders(path != nullptr ? path : "");
    for (std::string folder; std::getline(folders, folder, ':');) {
      if (!folder.empty()) detail::loadFolder(folder);
    }
  });
}

}  // namespace penstock
