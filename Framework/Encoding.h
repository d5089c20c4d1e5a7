#pragma once

// Values as bytes, for another process of the same build, as in Sink::exportPart. A value is trivially copyable, a
// string, a vector, or a struct that has PENSTOCK_MEMBERS.

#include <cstring>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "Framework/Error.h"

namespace penstock {

template <class T>
struct Members;

namespace detail {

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

}  // namespace detail

template <class T>
std::string encode(T value) {
  std::string bytes;
  detail::visitBytes(value, [&](const char* data, std::size_t size) { bytes.append(data, size); });
  return bytes;
}

template <class T>
T decode(std::string_view bytes) {
  T value{};
  detail::visitBytes(value, [&](char* data, std::size_t size) {
    if (size > bytes.size()) throw Error("a rank sent too short a message; do all ranks run the same Penstock?");
    std::memcpy(data, bytes.data(), size);
    bytes.remove_prefix(size);
  });
  return value;
}

}  // namespace penstock

// Stands in namespace penstock, and lists what is to be sent of a struct: PENSTOCK_MEMBERS(Entry, it.name, it.counts);
// NOLINTNEXTLINE(bugprone-macro-parentheses): Type is a type
#define PENSTOCK_MEMBERS(Type, ...)                            \
  template <>                                                  \
  struct Members<Type> {                                       \
    static auto of(Type& it) { return std::tie(__VA_ARGS__); } \
  }
