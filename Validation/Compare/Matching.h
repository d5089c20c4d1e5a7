#pragma once

// Which object of one arm is which of the other, and whether their values agree.

#include "Validation/Compare/Rows.h"

namespace penstock::compare {

// An object's row in each arm that has it.
struct Match {
  std::optional<std::size_t> reference;
  std::optional<std::size_t> candidate;
};

// One product of one event, in both arms.
class ProductPair {
 public:
  ProductPair(const Product& product, std::size_t index, const Rows& reference, const Rows& candidate)
      : product_(product), index_(index), reference_(reference), candidate_(candidate) {}

  Numbers reference(std::size_t column) const { return reference_.numbers(index_, column); }
  Numbers candidate(std::size_t column) const { return candidate_.numbers(index_, column); }

  // Every object of either arm, in the reference's order.
  std::vector<Match> matches() const;
  // True if no number of the column needs looking at.
  bool isIdentical(std::size_t column) const;
  bool agree(std::size_t column, std::size_t referencePosition, std::size_t candidatePosition) const;

 private:
  bool rowsAgree(std::size_t referenceRow, std::size_t candidateRow) const;
  std::vector<Match> matchInOrder() const;
  std::vector<Match> matchByKey() const;
  void matchEqualKeys(std::span<const std::size_t> referenceRows, std::vector<std::size_t> candidateRows,
                      std::vector<Match>& matches) const;
  std::vector<std::size_t> sortedByKey(const Rows& rows) const;

  const Product& product_;
  std::size_t index_;
  const Rows& reference_;
  const Rows& candidate_;
};

}  // namespace penstock::compare
