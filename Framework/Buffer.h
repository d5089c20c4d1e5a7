#pragma once

#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include "Framework/Collection.h"

namespace penstock {
namespace detail {

// Huge as a count, an index or a float, and unlike `noRow`.
inline constexpr std::uint8_t poisonByte = 0x7B;

// A View or a ConstView without its type: a pointer for each column, then the number of rows.
class UntypedView {
 public:
  // Of the view that lies at this address.
  static std::size_t rowsAt(const void* view, const Schema& schema);
  template <template <Collection> class Typed, Collection T>
  static Typed<T> typedAt(const void* view) {
    static_assert(sizeof(Typed<T>) == (std::size(T::columnList) + 1) * sizeof(std::uintptr_t));
    Typed<T> typed;
    std::memcpy(static_cast<void*>(&typed), view, sizeof typed);
    return typed;
  }

  // Keeps the pointers that it has.
  void resize(const Schema& schema, std::size_t rows);
  void point(std::size_t column, const void* first) { words_[column] = reinterpret_cast<std::uintptr_t>(first); }
  template <Collection T>
  void assign(const ConstView<T>& view) {
    resize(schemaOf<T>(), view.size);
    std::memcpy(data(), &view, sizeof view);
  }

  void* data() { return words_.data(); }
  const void* data() const { return words_.data(); }

 private:
  std::vector<std::uintptr_t> words_;
};

class ColumnStorage {
 public:
  // Makes room for `rows`, keeps the first `keptRows`, and updates the column pointers.
  void reserve(const Schema& schema, std::size_t rows, std::size_t keptRows, void* pointers);
  // Frees an allocation that a much larger event left behind.
  void releaseIfOversized(const Schema& schema, std::size_t lastRows);
  void poison(const Schema& schema);
  std::size_t room() const { return room_; }

 private:
  struct Free {
    void operator()(std::byte* memory) const;
  };
  std::unique_ptr<std::byte, Free> memory_;
  std::size_t room_ = 0;
};

}  // namespace detail

// Owns one event's rows of a collection, in one host allocation.
template <Collection T>
class Buffer : public View<T> {
 public:
  explicit Buffer(std::size_t rows = 0) : View<T>{} { resize(rows); }
  Buffer(Buffer&& other) noexcept : Buffer() { *this = std::move(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    View<T>::operator=(std::exchange<View<T>>(other, {}));
    storage_ = std::exchange(other.storage_, {});
    return *this;
  }

  // Keeps the existing rows, but may move them. New rows are not initialised.
  void resize(std::size_t rows) {
    if (rows > storage_.room()) {
      storage_.reserve(schemaOf<T>(), rows, this->size, static_cast<typename T::template Columns<false>*>(this));
    }
    this->size = rows;
  }

  // Adds an uninitialised row and returns its number.
  std::size_t append() {
    resize(this->size + 1);
    return this->size - 1;
  }

  void clear() {
    storage_.releaseIfOversized(schemaOf<T>(), this->size);
    this->size = 0;
  }

  // Internal: overwrites the whole allocation, so that a row left unwritten cannot pass for a result.
  void poison() { storage_.poison(schemaOf<T>()); }
  const detail::ColumnStorage& heldStorage() const { return storage_; }  // internal

 private:
  detail::ColumnStorage storage_;
};

}  // namespace penstock
