#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "Framework/JobFile.h"

namespace penstock::bench {

// A hash of the content that a measurement depends on, to tell whether a stored one still holds.
class Fingerprint {
 public:
  // What lies in that folder is no input, even where an input folder holds it.
  explicit Fingerprint(const std::filesystem::path& results);

  Fingerprint& addText(std::string_view text);
  // A file, or every file below a folder.
  Fingerprint& addPath(const std::filesystem::path& path);
  // A penstock program, with its libraries and plugins.
  Fingerprint& addBuild(const std::filesystem::path& program);
  // Its settings, without comments or layout, and the files and folders that they name.
  Fingerprint& addJob(const JobFile& job);
  // The host, and the inherited variables that steer CUDA, Penstock or the loader.
  Fingerprint& addMachine();

  std::string toText() const;

 private:
  void addNamedPaths(const Value& value, const JobFile::Origin& origin);

  std::filesystem::path results_;
  std::uint64_t hash_ = 0;
};

std::string hostName();
// NAME=VALUE, in order.
std::vector<std::string> steeringVariables();

}  // namespace penstock::bench
