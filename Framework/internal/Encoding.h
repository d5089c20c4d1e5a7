#pragma once

// Values as bytes, for another process of the same build. A struct that holds texts or lists needs a specialisation of
// Members, whose `of` returns a std::tie of what is to be sent.

#include <cstring>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "Framework/Error.h"

namespace penstock::detail {

template <class T>
struct Members;

template <class T>
concept Resizable = requires(T& sequence) {
  sequence.resize(1);
};

// Calls `onBytes` for each plain value inside `value`, after the size of each list; it may change them.
template <class T, class OnBytes>
void visitBytes(T& value, const OnBytes& onBytes) {
  if constexpr (std::is_trivially_copyable_v<T>) {
    onBytes(reinterpret_cast<char*>(&value), sizeof value);
  } else if constexpr (Resizable<T>) {
    std::size_t size = value.size();
    visitBytes(size, onBytes);
    value.resize(size);
    for (auto& element : value) visitBytes(element, onBytes);
  } else {
    std::apply([&](auto&... member) { (visitBytes(member, onBytes), ...); }, Members<T>::of(value));
  }
}

template <class T>
std::string encode(T value) {
  std::string bytes;
  visitBytes(value, [&](const char* data, std::size_t size) { bytes.append(data, size); });
  return bytes;
}

template <class T>
T decode(std::string_view bytes) {
  T value{};
  visitBytes(value, [&](char* data, std::size_t size) {
    if (size > bytes.size()) throw Error("a rank sent too short a message; do all ranks run the same Penstock?");
    std::memcpy(data, bytes.data(), size);
    bytes.remove_prefix(size);
  });
  return value;
}

}  // namespace penstock::detail
