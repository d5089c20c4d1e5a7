#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "Framework/Value.h"

namespace penstock {

// A job as written, with its includes merged. Only syntax has been checked.
class JobFile {
 public:
  static constexpr int formatVersion = 1;

  struct Origin {
    std::string place;                // "job.toml:12", or the flag that gave the value
    std::filesystem::path directory;  // what a relative path starts from

    // What a path that was written there means. One that begins with ~/ is in the home folder.
    std::filesystem::path pathOf(const std::string& text) const;
  };
  struct Setting {
    std::string key;
    Value value;
    Origin origin;
    std::optional<std::string> typed;  // from the command line, where text needs no quotes
  };
  struct Section {
    std::string name;  // "process", "source", or "conditions.", "modules.", "outputs." or "tolerances." and a label
    Origin origin;
    std::vector<Setting> settings;

    const Setting* find(std::string_view key) const;
    void set(Setting setting);
  };

  static JobFile read(const std::filesystem::path& path);
  // Includes and relative paths in `text` start from the working directory.
  static JobFile parse(std::string_view text, const std::string& name);

  // `key` is a section and one of its keys, such as "modules.hits.clusters". Messages quote `place`.
  void set(std::string_view key, Value value, const std::string& place);
  // `text` is a TOML value, or else plain text.
  void setFromText(std::string_view key, const std::string& text, const std::string& place);
  // Drops a section, such as "outputs.file", if it is there.
  void remove(std::string_view sectionName);

  const Section* find(std::string_view name) const;
  Section& section(const std::string& name, const Origin& originIfNew);

  std::string name;
  std::vector<std::filesystem::path> files;  // itself and its includes
  std::vector<Section> sections;
  std::vector<std::string> faults;  // reported with all the others when the job is checked
};

}  // namespace penstock
