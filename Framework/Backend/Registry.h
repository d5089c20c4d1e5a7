#pragma once

// All that the framework and its plugins have registered.

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "Framework/Backend/Queue.h"
#include "Framework/Command.h"
#include "Framework/Module.h"

namespace penstock::detail {

struct Registry {
  struct Command {
    const char* help;
    CommandFunction function;
  };

  std::map<std::string, ComponentType> types;
  std::map<std::string, Command> commands;
  std::map<std::string, std::shared_ptr<const Backend>> backends;
  std::vector<std::string> refusals;  // of the library being loaded; registration itself cannot throw
};

Registry& registry();

// The folder of the plugins that come with Penstock.
std::filesystem::path installedPlugins();
// Throws Error if the library cannot be loaded, or if something that it registers is refused.
void loadPlugin(const std::filesystem::path& library);

// For a type or command that nothing has registered: a whole message, if it is one of those that come with Penstock.
std::optional<std::string> howToBuild(const std::string& name);

template <class Map>
std::vector<std::string> namesIn(const Map& map) {
  std::vector<std::string> names;
  names.reserve(map.size());
  for (const auto& entry : map) names.push_back(entry.first);
  return names;
}

}  // namespace penstock::detail
