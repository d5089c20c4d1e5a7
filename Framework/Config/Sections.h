#pragma once

// This part's interface: other TOML files, read by the rules of a job file and checked against declared parameters.

#include <string>
#include <vector>

#include "Framework/Component.h"
#include "Framework/JobFile.h"

namespace penstock {

struct FileLayout {
  std::string noun;                   // "job", as in "the job file"
  std::vector<std::string> sections;  // written as [name]
  std::vector<std::string> groups;    // written as [name.LABEL]
};

// With a job file's format, includes, limits and messages.
JobFile readSections(const std::filesystem::path& path, const FileLayout& layout);

// The faults of a file, kept so that all can be reported together.
class FaultList {
 public:
  explicit FaultList(std::vector<std::string> known) : messages_(std::move(known)) {}

  // Throws once there are too many.
  void add(const JobFile::Origin& origin, const std::string& message);
  std::size_t count() const { return messages_.size(); }
  void throwIfAny() const;

 private:
  std::vector<std::string> messages_;
  std::size_t repeats_ = 0;
};

// Checks every key of the section, apart from `otherKeys`, then calls the component's own check.
void bindParameters(Component& component, const JobFile::Section& section, std::vector<std::string> otherKeys,
                    FaultList& faults);

}  // namespace penstock
