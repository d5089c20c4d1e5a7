#pragma once

// For code that handles any collection: from a Column to the type of its numbers.

#include <string>

#include "Framework/Collection.h"
#include "Framework/Error.h"

namespace penstock {

// Such as "float32" or "uint8".
inline std::string numberTypeName(const Column& column) {
  const char* integer = column.kind == NumberKind::Signed ? "int" : "uint";
  return (column.kind == NumberKind::Floating ? "float" : integer) + std::to_string(8 * column.numberBytes);
}

// Calls `visit` with a zero of the column's number type, and returns what it does:
//   withNumberType(column, [&]<class Number>(Number) { return sum<Number>(view.column(index)); });
template <class Visit>
auto withNumberType(const Column& column, const Visit& visit) {
  const std::size_t bytes = column.numberBytes;
  const bool isSigned = column.kind == NumberKind::Signed;
  if (column.kind == NumberKind::Floating) {
    if (bytes == sizeof(float)) return visit(0.0F);
    if (bytes == sizeof(double)) return visit(0.0);
    if (bytes == sizeof(long double)) return visit(0.0L);
  } else {
    if (bytes == 1) return isSigned ? visit(std::int8_t{}) : visit(std::uint8_t{});
    if (bytes == 2) return isSigned ? visit(std::int16_t{}) : visit(std::uint16_t{});
    if (bytes == 4) return isSigned ? visit(std::int32_t{}) : visit(std::uint32_t{});
    if (bytes == 8) return isSigned ? visit(std::int64_t{}) : visit(std::uint64_t{});
  }
  throw Error("the column '" + std::string(column.name) + "' is of " + numberTypeName(column) + ", which C++ lacks");
}

}  // namespace penstock
