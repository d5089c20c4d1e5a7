#pragma once

// What one rank's sink hands to that of rank 0. Both are the same build, and it is never stored.

#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

#include "Framework/Error.h"

namespace penstock::pixel {

class PartWriter {
 public:
  template <class T>
  requires std::is_trivially_copyable_v<T>
  void write(const T& value) { bytes.append(reinterpret_cast<const char*>(&value), sizeof value); }

  void writeText(std::string_view text) {
    write(text.size());
    bytes += text;
  }

  std::string bytes;
};

class PartReader {
 public:
  explicit PartReader(std::string_view bytes) : rest_(bytes) {}

  template <class T>
  requires std::is_trivially_copyable_v<T> T read() {
    T value{};
    std::memcpy(static_cast<void*>(&value), take(sizeof value).data(), sizeof value);
    return value;
  }

  std::string readText() { return std::string(take(read<std::size_t>())); }
  bool atEnd() const { return rest_.empty(); }

 private:
  std::string_view take(std::size_t bytes) {
    if (bytes > rest_.size()) throw Error("another rank's results are cut short; run the same build on every rank");
    const std::string_view taken = rest_.substr(0, bytes);
    rest_.remove_prefix(bytes);
    return taken;
  }

  std::string_view rest_;
};

}  // namespace penstock::pixel
