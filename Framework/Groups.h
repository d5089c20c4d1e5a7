#pragma once

#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

namespace penstock {

// Items sorted by a small integer key, by counting. Refilling it allocates only if it has to grow.
template <class Item>
class Groups {
 public:
  // `list(add)` calls `add(key, item)` for each item. It is run twice.
  template <class List>
  void fill(std::size_t keys, const List& list) {
    starts_.assign(keys + 2, 0);
    list([&](std::size_t key, const Item& /*item*/) { ++starts_[key + 2]; });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    items_.resize(starts_.back());
    list([&](std::size_t key, const Item& item) { items_[starts_[key + 1]++] = item; });
  }

  // For the number of keys, the number of items.
  std::uint32_t start(std::size_t key) const { return starts_[key]; }
  std::span<const Item> items() const { return items_; }
  std::span<Item> operator[](std::size_t key) {
    return {items_.data() + starts_[key], items_.data() + starts_[key + 1]};
  }

 private:
  std::vector<std::uint32_t> starts_;
  std::vector<Item> items_;
};

}  // namespace penstock
