#pragma once

#include <filesystem>
#include <string>

namespace penstock {

// A library that a plugin loads only when it is needed, since it is slow to load or its own libraries may be absent.
// It lies in the folder above the plugin's, and is never closed.
class SideLibrary {
 public:
  // Make it a constant of the plugin, at namespace scope: its address then says where the plugin is, before the
  // working directory can change. The advice ends the message if it cannot be loaded.
  SideLibrary(const char* fileName, const char* advice);

  // An extern "C" function of it.
  template <class Function>
  Function* load(const char* name) const {
    return reinterpret_cast<Function*>(find(name));
  }

 private:
  void* find(const char* name) const;

  std::filesystem::path path_;
  std::string advice_;
};

}  // namespace penstock
