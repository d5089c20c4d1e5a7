#pragma once

// Before 1.75, Boost takes nvcc for a compiler without variadic macros.
#ifndef BOOST_PP_VARIADICS
#define BOOST_PP_VARIADICS 1
#endif

#include <array>
#include <boost/preprocessor/seq/for_each.hpp>
#include <boost/preprocessor/variadic/to_seq.hpp>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>

#include "Framework/Portable.h"

namespace penstock {

// As a column's type: a row of `Target` in the same event, stored as an int32_t, or `noRow`.
template <class Target>
struct Index;
inline constexpr std::int32_t noRow = -1;

enum class NumberKind : std::uint8_t { Signed, Unsigned, Floating };

struct Column {
  std::string_view name;
  std::string_view unit;
  NumberKind kind;
  std::size_t numberBytes;
  std::size_t numbersPerRow;
  std::string_view target;  // the collection that an index column points into; empty otherwise

  constexpr std::size_t rowBytes() const { return numberBytes * numbersPerRow; }
  bool operator==(const Column&) const = default;
};

struct Schema {
  std::string_view name;
  std::span<const Column> columns;
};

template <class T>
concept Collection = requires {
  typename T::template Columns<true>;
};

// Hidden, and with its own copy of the list: the loader would merge those of two plugins that use one name.
template <Collection T>
[[gnu::visibility("hidden")]] const Schema& schemaOf() {
  static constexpr auto columns = std::to_array(T::columnList);
  static constexpr Schema schema{T::collectionName, columns};
  return schema;
}

// One event's rows in host memory, or inside a kernel: `view.x[row]`, for rows below `view.size`.
template <Collection T>
struct View : T::template Columns<false> {
  std::size_t size;
};

template <Collection T>
struct ConstView : T::template Columns<true> {
  std::size_t size;

  ConstView() = default;
  PENSTOCK_HOST_DEVICE ConstView(typename T::template Columns<true> columns, std::size_t rows)
      : T::template Columns<true>(columns), size(rows) {}
  PENSTOCK_HOST_DEVICE ConstView(const View<T>& view) : ConstView(view.template fromRow<true>(0), view.size) {}
};

// Copies every column of one row. Both may be any view or buffer of one collection, on the host or in a kernel.
template <class To, class From>
PENSTOCK_HOST_DEVICE void copyRow(const To& to, std::size_t toRow, const From& from, std::size_t fromRow);

namespace detail {

struct RowCopy {
  template <class Row>
  PENSTOCK_HOST_DEVICE void operator()(const Row* from, Row* to) const {
    assign(from[fromRow], to[toRow]);
  }
  template <class Row>
  PENSTOCK_HOST_DEVICE static void assign(const Row& from, Row& to) {
    if constexpr (std::is_array_v<Row>) {
      for (std::size_t element = 0; element < std::extent_v<Row>; ++element) assign(from[element], to[element]);
    } else {
      to = from;
    }
  }

  std::size_t toRow;
  std::size_t fromRow;
};

template <class T>
struct ColumnTraits {
  static_assert(std::is_arithmetic_v<T> && !std::is_same_v<T, bool>,
                "a column holds a number, an Index<Collection> or a fixed array of either");
  using Stored = T;
  static constexpr std::string_view target{};
};

template <class Target>
struct ColumnTraits<Index<Target>> {
  using Stored = std::int32_t;
  static constexpr std::string_view target = Target::collectionName;
};

template <class T, std::size_t N>
struct ColumnTraits<T[N]> : ColumnTraits<T> {
  using Stored = typename ColumnTraits<T>::Stored[N];
};

template <class T, bool readOnly>
using ColumnPointer =
    std::conditional_t<readOnly, const typename ColumnTraits<T>::Stored, typename ColumnTraits<T>::Stored>*;

template <class T>
constexpr Column describeColumn(std::string_view name, std::string_view unit) {
  using Stored = typename ColumnTraits<T>::Stored;
  using Number = std::remove_all_extents_t<Stored>;
  constexpr std::size_t rowBytes = sizeof(Stored);
  constexpr NumberKind integerKind = std::is_signed_v<Number> ? NumberKind::Signed : NumberKind::Unsigned;
  return {name,
          unit,
          std::is_floating_point_v<Number> ? NumberKind::Floating : integerKind,
          sizeof(Number),
          rowBytes / sizeof(Number),
          ColumnTraits<T>::target};
}

// Views and buffers have members with these names.  Any that they gain will be in camelCase, unlike a column.
constexpr bool isFreeColumnName(std::string_view name) {
  for (const std::string_view taken :
       {"append", "begin", "clear", "end", "event", "events", "offsets", "poison", "resize", "room", "size"}) {
    if (name == taken) return false;
  }
  return name != "eventCount" && name != "forEachColumn" && name != "fromRow";
}

// The single-allocation layout: each column in turn, starting on a boundary that suits the widest device load.
inline constexpr std::size_t columnAlignment = 128;
constexpr std::size_t aligned(std::size_t bytes) {
  return (bytes + columnAlignment - 1) / columnAlignment * columnAlignment;
}
std::size_t layoutBytes(const Schema& schema, std::size_t room);

// Writes the address of each column into `pointers`, which is laid out as the collection's `Columns`.
void pointAtColumns(const Schema& schema, std::byte* base, std::size_t room, void* pointers);

}  // namespace detail

template <class To, class From>
PENSTOCK_HOST_DEVICE void copyRow(const To& to, std::size_t toRow, const From& from, std::size_t fromRow) {
  from.forEachColumn(to, detail::RowCopy{toRow, fromRow});
}

}  // namespace penstock

#define PENSTOCK_DETAIL_EACH(unused, macro, column) macro column
#define PENSTOCK_DETAIL_POINTER(type, name, unit)                                                                   \
  static_assert(::penstock::detail::isFreeColumnName(#name), "views have a member '" #name "'; rename the column"); \
  ::penstock::detail::ColumnPointer<type, readOnly> name;
#define PENSTOCK_DETAIL_ADVANCE(type, name, unit) this->name + firstRow,
#define PENSTOCK_DETAIL_VISIT(type, name, unit) visitBoth(this->name, otherColumns.name);
#define PENSTOCK_DETAIL_DESCRIBE(type, name, unit) ::penstock::detail::describeColumn<type>(#name, unit),
#define PENSTOCK_DETAIL_COLUMNS(macro, ...) \
  BOOST_PP_SEQ_FOR_EACH(PENSTOCK_DETAIL_EACH, macro, BOOST_PP_VARIADIC_TO_SEQ(__VA_ARGS__))

// Declares a collection as a list of at most 64 (type, name, unit) columns:
//   PENSTOCK_COLLECTION(Tracks, (float, pt, "GeV"), (float[15], covariance, ""), (Index<Hits>[5], hits, ""));
// Its views have `forEachColumn(other, visit)`, which calls `visit(own, others)` with the two pointers of each column.
#define PENSTOCK_COLLECTION(Name, ...)                                                                   \
  struct Name {                                                                                          \
    static constexpr std::string_view collectionName = #Name;                                            \
    static constexpr ::penstock::Column columnList[] = {                                                 \
        PENSTOCK_DETAIL_COLUMNS(PENSTOCK_DETAIL_DESCRIBE, __VA_ARGS__)};                                 \
    template <bool readOnly>                                                                             \
    struct Columns {                                                                                     \
      PENSTOCK_DETAIL_COLUMNS(PENSTOCK_DETAIL_POINTER, __VA_ARGS__)                                      \
      template <bool asReadOnly = readOnly>                                                              \
      PENSTOCK_HOST_DEVICE Columns<asReadOnly> fromRow(std::size_t firstRow) const {                     \
        return {PENSTOCK_DETAIL_COLUMNS(PENSTOCK_DETAIL_ADVANCE, __VA_ARGS__)};                          \
      }                                                                                                  \
      template <class Other, class Visit>                                                                \
      PENSTOCK_HOST_DEVICE void forEachColumn(const Other& otherColumns, const Visit& visitBoth) const { \
        PENSTOCK_DETAIL_COLUMNS(PENSTOCK_DETAIL_VISIT, __VA_ARGS__)                                      \
      }                                                                                                  \
    };                                                                                                   \
  }
