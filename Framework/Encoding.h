#pragma once

// Values as bytes, for another process of the same build, as in Sink::exportPart. A value is trivially copyable, a
// string, a vector, a map, or a struct that has PENSTOCK_MEMBERS. One that holds a pointer does not compile.

#include <cereal/cereal.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>
#include <ranges>
#include <string_view>
#include <tuple>

#include "Framework/Error.h"

namespace penstock {

template <class T>
struct Members {};

namespace detail {

template <class T>
concept HasMembers = requires(T& value) {
  Members<T>::of(value);
};
// Being assignable tells it from cereal's own wrappers.
template <class T>
concept PlainBytes =
    std::is_trivially_copyable_v<T> && std::is_copy_assignable_v<T> && !std::is_enum_v<T> && !HasMembers<T>;

template <class T>
concept PointsElsewhere = std::is_pointer_v<T> || std::ranges::borrowed_range<T>;

// Initialises one value of a struct. It is no aggregate, so the language goes on into inner structs and arrays.
template <bool mayPoint>
struct AnyField {
  template <class T>
  requires(!std::is_aggregate_v<T> && (mayPoint || !PointsElsewhere<T>)) operator T() const;
};

// Looks at the first 64 values of a struct that has no constructor.
template <class T, class... Earlier>
constexpr bool holdsPointer() {
  if constexpr (sizeof...(Earlier) < 64 && std::is_aggregate_v<T> && requires { T{Earlier{}..., AnyField<true>{}}; }) {
    return !requires { T{Earlier{}..., AnyField<false>{}}; }
    || holdsPointer<T, Earlier..., AnyField<true>>();
  }
  return PointsElsewhere<T>;
}

// Archives of our own, since cereal's would allocate whatever size a damaged message gives.
struct ByteWriter : cereal::OutputArchive<ByteWriter> {
  ByteWriter() : OutputArchive(this) {}
  void copy(const void* data, std::size_t size) { bytes.append(static_cast<const char*>(data), size); }

  std::string bytes;
};

struct ByteReader : cereal::InputArchive<ByteReader> {
  explicit ByteReader(std::string_view all) : InputArchive(this), bytes(all) {}
  void copy(void* data, std::size_t size) {
    require(size <= bytes.size());
    bytes.remove_prefix(bytes.copy(static_cast<char*>(data), size));
  }
  static void require(bool fits) {
    if (!fits) throw Error("encoded results are damaged, or come from another build of Penstock or of a plugin");
  }

  std::string_view bytes;  // those not yet read
};

template <class Archive, PlainBytes T>
void serialize(Archive& archive, T& value) {
  static_assert(!holdsPointer<T>(), "a pointer means nothing in another process; encode what it points at");
  archive.copy(&value, sizeof value);
}

template <class Archive, HasMembers T>
void serialize(Archive& archive, T& value) {
  std::apply(archive, Members<T>::of(value));
}

template <class Archive, class T>
void serialize(Archive& archive, cereal::BinaryData<T>& numbers) {
  archive.copy(numbers.data, numbers.size);
}

template <class Archive, class T>
void serialize(Archive& archive, cereal::NameValuePair<T>& named) {
  archive(named.value);
}

template <class Archive, class T>
void serialize(Archive& archive, cereal::SizeTag<T>& list) {
  archive(list.size);
  if constexpr (Archive::is_loading::value) Archive::require(list.size <= archive.bytes.size());
}

}  // namespace detail

template <class T>
std::string encode(const T& value) {
  detail::ByteWriter writer;
  writer(value);
  return std::move(writer.bytes);
}

// Throws Error unless the bytes are just one T.
template <class T>
T decode(std::string_view bytes) {
  T value{};
  detail::ByteReader reader(bytes);
  reader(value);
  detail::ByteReader::require(reader.bytes.empty());
  return value;
}

}  // namespace penstock

CEREAL_SETUP_ARCHIVE_TRAITS(penstock::detail::ByteReader, penstock::detail::ByteWriter)

// Stands in namespace penstock, and lists what is to be sent of a struct: PENSTOCK_MEMBERS(Entry, it.name, it.counts);
// NOLINTNEXTLINE(bugprone-macro-parentheses): Type is a type
#define PENSTOCK_MEMBERS(Type, ...)                            \
  template <>                                                  \
  struct Members<Type> {                                       \
    static auto of(Type& it) { return std::tie(__VA_ARGS__); } \
  }
