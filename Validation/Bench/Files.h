#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace penstock::bench {

std::string readWholeFile(const std::filesystem::path& path);
// Whole or not at all.
void writeWholeFile(const std::filesystem::path& path, std::string_view text);

// A folder of results, created if need be, that no other process uses while this object lives.
class ResultsFolder {
 public:
  explicit ResultsFolder(const std::filesystem::path& path);
  ResultsFolder(const ResultsFolder&) = delete;
  ResultsFolder& operator=(const ResultsFolder&) = delete;
  ~ResultsFolder();

 private:
  int lock_ = -1;
};

}  // namespace penstock::bench
