#pragma once

#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <span>
#include <string_view>

namespace penstock {

// A file that appears whole or not at all: it is written under another name until commit.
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
  [[noreturn]] void fail(const char* action) const;

  std::filesystem::path path_;
  std::filesystem::path partialPath_;
  std::FILE* stream_ = nullptr;
};

// "out.h5" becomes "out.shard-1-of-3.h5", unless the job has only one shard.
std::filesystem::path shardPath(const std::filesystem::path& path, unsigned shard, unsigned shards);

}  // namespace penstock
