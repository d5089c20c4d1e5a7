#pragma once

#include <algorithm>
#include <vector>

#include "Framework/Collection.h"

namespace penstock::tracking {

// Elects one object's true row. A vote for `noRow` counts against all others.
class Ballot {
 public:
  void vote(std::int32_t row, double weight = 1) {
    total_ += weight;
    const auto entry = std::ranges::find(entries_, row, &Entry::row);
    if (entry == entries_.end()) {
      entries_.push_back({row, weight});
    } else {
      entry->weight += weight;
    }
  }

  double total() const { return total_; }

  double weightOf(std::int32_t row) const {
    const auto entry = std::ranges::find(entries_, row, &Entry::row);
    return entry == entries_.end() ? 0 : entry->weight;
  }

  std::int32_t winnerAbove(double share) const {
    const auto best = std::ranges::max_element(entries_, {}, &Entry::weight);
    return best != entries_.end() && best->weight > share * total_ ? best->row : noRow;
  }

 private:
  struct Entry {
    std::int32_t row;
    double weight;
  };
  std::vector<Entry> entries_;
  double total_ = 0;
};

}  // namespace penstock::tracking
