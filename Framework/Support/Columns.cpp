#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <new>

#include "Framework/Buffer.h"
#include "Framework/Error.h"
#include "Framework/Event.h"

namespace penstock {
namespace detail {
namespace {

std::byte* columnAt(const void* pointers, std::size_t index) {
  std::byte* column = nullptr;
  std::memcpy(&column, static_cast<const std::byte*>(pointers) + index * sizeof column, sizeof column);
  return column;
}

}  // namespace

std::size_t layoutBytes(const Schema& schema, std::size_t room) {
  std::size_t bytes = 0;
  for (const Column& column : schema.columns) {
    if (room > std::numeric_limits<std::size_t>::max() / 2 / schema.columns.size() / column.rowBytes()) {
      throw Error(fmt::format("{} rows of {} are more than any memory holds", room, schema.name));
    }
    bytes += aligned(room * column.rowBytes());
  }
  return bytes;
}

void pointAtColumns(const Schema& schema, std::byte* base, std::size_t room, void* pointers) {
  auto* next = static_cast<std::byte*>(pointers);
  for (const Column& column : schema.columns) {
    std::memcpy(next, &base, sizeof base);
    next += sizeof base;
    base += aligned(room * column.rowBytes());
  }
}

std::size_t UntypedView::rowsAt(const void* view, const Schema& schema) {
  return reinterpret_cast<std::uintptr_t>(columnAt(view, schema.columns.size()));
}

void UntypedView::resize(const Schema& schema, std::size_t rows) {
  words_.resize(schema.columns.size() + 1);
  words_.back() = rows;
}

void ColumnStorage::Free::operator()(std::byte* memory) const {
  ::operator delete (memory, std::align_val_t{columnAlignment});
}

void ColumnStorage::reserve(const Schema& schema, std::size_t rows, std::size_t keptRows, void* pointers) {
  const std::size_t room = std::max(rows, room_ + room_ / 2);
  std::unique_ptr<std::byte, Free> memory(
      static_cast<std::byte*>(::operator new (layoutBytes(schema, room), std::align_val_t{columnAlignment})));
  pointAtColumns(schema, memory.get(), room, pointers);
  const std::byte* oldColumn = memory_.get();
  for (std::size_t index = 0; keptRows > 0 && index < schema.columns.size(); ++index) {
    const std::size_t rowBytes = schema.columns[index].rowBytes();
    std::memcpy(columnAt(pointers, index), oldColumn, keptRows * rowBytes);
    oldColumn += aligned(room_ * rowBytes);
  }
  memory_ = std::move(memory);
  room_ = room;
}

void ColumnStorage::releaseIfOversized(const Schema& schema, std::size_t lastRows) {
  constexpr std::size_t oversize = 8;
  constexpr std::size_t negligibleBytes = 1 << 20;
  if (room_ / oversize > lastRows && layoutBytes(schema, room_) > negligibleBytes) {
    memory_.reset();
    room_ = 0;
  }
}

void ColumnStorage::poison(const Schema& schema) {
  std::fill_n(memory_.get(), layoutBytes(schema, room_), std::byte{poisonByte});
}

}  // namespace detail

std::span<const std::byte> AnyView::column(std::size_t index) const {
  return {detail::columnAt(columnPointers, index), size * schema->columns[index].rowBytes()};
}

std::span<std::byte> AnyBuffer::column(std::size_t index) const {
  return {detail::columnAt(view.columnPointers, index), view.column(index).size()};
}

}  // namespace penstock
