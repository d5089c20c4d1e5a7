#pragma once

// All that the framework and its plugins have registered. A shipped plugin, and so the libraries that it needs, is
// loaded only when one of its types or commands is asked for.

#include <filesystem>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "Framework/Backend/Queue.h"
#include "Framework/Command.h"
#include "Framework/Module.h"

namespace penstock::detail {

// Held while a plugin loads, since that changes the registry under other threads' jobs.
std::recursive_mutex& loadingMutex();
// Each is tried once. If that fails, howToBuild says why.
void loadShippedPluginWith(const std::string& name);
void loadShippedPlugins();

// Reads as a map that has the names of all plugins, loaded or not.
template <class Entry>
struct Catalogue {
  std::map<std::string, Entry> loaded;

  bool contains(const std::string& name) const {
    const std::scoped_lock lock(loadingMutex());
    if (!loaded.contains(name)) loadShippedPluginWith(name);
    return loaded.contains(name);
  }
  auto find(const std::string& name) const {
    const std::scoped_lock lock(loadingMutex());
    // shippedNames lacks a name that was added since the build was configured.
    if (!contains(name)) loadShippedPlugins();
    return loaded.find(name);
  }
  auto begin() const {
    loadShippedPlugins();
    return loaded.begin();
  }
  auto end() const { return loaded.end(); }
};

struct Registry {
  struct Command {
    const char* help;
    CommandFunction function;
  };

  Catalogue<ComponentType> types;
  Catalogue<Command> commands;
  std::map<std::string, std::shared_ptr<const Backend>> backends;
  std::vector<std::string> refusals;  // of the library being loaded; registration itself cannot throw
};

Registry& registry();

// The folder of the plugins that come with Penstock.
std::filesystem::path installedPlugins();
// The file that holds this code or constant; empty if none does.
std::filesystem::path libraryAt(const void* address);
// Throws Error if the library cannot be loaded, or if something that it registers is refused.
void loadPlugin(const std::filesystem::path& library);

// For a type or command that nothing has registered: a whole message, if it is one of those that come with Penstock.
std::optional<std::string> howToBuild(const std::string& name);

template <class Map>
std::vector<std::string> namesIn(const Map& map) {
  std::vector<std::string> names;
  for (const auto& entry : map) names.push_back(entry.first);
  return names;
}

}  // namespace penstock::detail
