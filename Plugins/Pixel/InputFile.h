#pragma once

#include <bit>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "Framework/File.h"

namespace penstock::pixel {

static_assert(std::endian::native == std::endian::little, "the data files are little-endian");

[[noreturn]] void failAt(const std::filesystem::path& file, std::uint64_t offset, const std::string& problem);

// A binary file, read at any offset and from any thread. Every fault names the file and the byte.
class InputFile {
 public:
  static constexpr std::string_view inDataFolder = "a Patatrack data folder, such as `penstock simulate-pixel` writes";

  // If it cannot be opened, `kind` completes "expected ...".
  explicit InputFile(const std::filesystem::path& path, std::string_view kind = inDataFolder);

  const std::filesystem::path& path() const { return file_.path(); }
  std::uint64_t size() const { return size_; }

  // `what` completes "expected ...".
  void require(std::uint64_t offset, std::uint64_t bytes, std::string_view what) const;
  void requireEnd(std::uint64_t offset) const;
  void readInto(std::uint64_t offset, std::span<std::byte> bytes, std::string_view what) const;
  [[noreturn]] void fail(std::uint64_t offset, const std::string& problem) const { failAt(path(), offset, problem); }

  template <class T>
  T read(std::uint64_t offset, std::string_view what) const {
    T value{};
    readInto(offset, std::as_writable_bytes(std::span(&value, 1)), what);
    return value;
  }

  // Allocates only once the file is known to hold that much.
  template <class T>
  std::vector<T> readArray(std::uint64_t offset, std::uint64_t count, std::string_view what) const {
    require(offset, count * sizeof(T), what);
    std::vector<T> values(count);
    readInto(offset, std::as_writable_bytes(std::span(values)), what);
    return values;
  }

 private:
  File file_;
  std::uint64_t size_;
};

}  // namespace penstock::pixel
