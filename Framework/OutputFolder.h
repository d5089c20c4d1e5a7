#pragma once

#include <filesystem>

namespace penstock {

// A folder that appears whole or not at all, and replaces nothing but an empty folder.
class OutputFolder {
 public:
  explicit OutputFolder(const std::filesystem::path& path);
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;
  ~OutputFolder();

  // Where its OutputFiles go until commit.
  const std::filesystem::path& partialPath() const { return partialPath_; }
  void commit();

 private:
  std::filesystem::path path_;
  std::filesystem::path partialPath_;
};

}  // namespace penstock
