#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "Framework/JobFile.h"
#include "Framework/Parameter.h"

namespace penstock {

// A TOML file of a plugin's own, read by the rules of a job file: format, includes, limits and messages. The keys of a
// section are declared as the Parameters of a Component. Every fault is a UsageError with its line.
class SettingsFile {
 public:
  // `noun` is "detector" in "the detector file". Sections are written as [name], and groups as [name.LABEL].
  SettingsFile(const std::filesystem::path& path, const std::string& noun, std::vector<std::string> sections,
               std::vector<std::string> groups);

  // The group's sections as "name.LABEL", in the order of the file.
  std::vector<std::string> sectionsOf(const std::string& group) const;
  bool has(const std::string& section) const { return file_.find(section) != nullptr; }
  bool has(const std::string& section, const std::string& key) const;
  // Gives `keys` their values, and calls their check. A missing section is read as an empty one.
  void read(const std::string& section, Component& keys) const;
  [[noreturn]] void fail(const std::string& section, const std::string& fault) const;
  // Itself and its includes.
  const std::vector<std::filesystem::path>& files() const { return file_.files; }

 private:
  JobFile::Section sectionOrEmpty(const std::string& name) const;

  JobFile file_;
};

}  // namespace penstock
