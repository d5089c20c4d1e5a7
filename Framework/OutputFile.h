#pragma once

#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <span>
#include <string_view>

namespace penstock {

// A file that appears whole or not at all: it is written under no name, or a hidden one, until commit.
// A path that names a pipe or a device, such as /dev/stdout, is written directly.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  // Flushes to the disk and frees the descriptor, for a sink that holds many files until the job has succeeded.
  void close();
  void commit();

 private:
  std::filesystem::path path_;
  std::filesystem::path partialPath_;
  std::FILE* stream_ = nullptr;
  bool isUnnamed_ = false;
};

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

// Absolute, and through any symbolic link, even one whose target is missing: two names of one file give the same.
std::filesystem::path resolvedPath(const std::filesystem::path& path);

// "out.h5" becomes "out.shard-1-of-3.h5", unless the job has only one shard.
std::filesystem::path shardPath(const std::filesystem::path& path, unsigned shard, unsigned shards);

}  // namespace penstock
