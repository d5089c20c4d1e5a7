#include "Validation/Compare/Matching.h"

#include <algorithm>
#include <cmath>
#include <compare>
#include <cstring>
#include <numeric>

namespace penstock::compare {

bool ProductPair::isIdentical(std::size_t column) const {
  if (!product_.rules.key.empty() || product_.keyedTargets[column]) return false;
  const std::span<const std::byte> left = reference(column).bytes();
  const std::span<const std::byte> right = candidate(column).bytes();
  return left.size() == right.size() && (left.empty() || std::memcmp(left.data(), right.data(), left.size()) == 0);
}

bool ProductPair::agree(std::size_t column, std::size_t referencePosition, std::size_t candidatePosition) const {
  if (reference_.identity(index_, column, referencePosition) ==
      candidate_.identity(index_, column, candidatePosition)) {
    return true;
  }
  const long double expected = reference(column).value(referencePosition);
  const long double found = candidate(column).value(candidatePosition);
  // Processors differ in the bits of the NaN that they make.
  if (!std::isfinite(expected) || !std::isfinite(found)) return std::isnan(expected) && std::isnan(found);
  const AgreementRules::Bounds& bounds = product_.rules.bounds[column];
  return !bounds.isExact() && std::abs(found - expected) <= bounds.absolute + bounds.relative * std::abs(expected);
}

bool ProductPair::rowsAgree(std::size_t referenceRow, std::size_t candidateRow) const {
  for (std::size_t column = 0; column < product_.schema->columns.size(); ++column) {
    const std::size_t width = product_.schema->columns[column].numbersPerRow;
    for (std::size_t element = 0; element < width; ++element) {
      if (!agree(column, referenceRow * width + element, candidateRow * width + element)) return false;
    }
  }
  return true;
}

std::vector<Match> ProductPair::matches() const { return product_.rules.key.empty() ? matchInOrder() : matchByKey(); }

// When the sizes differ, rows that agree from the end are paired so, or one lost object would shift all after it.
std::vector<Match> ProductPair::matchInOrder() const {
  const std::size_t referenceSize = reference_.size(index_);
  const std::size_t candidateSize = candidate_.size(index_);
  const std::size_t common = std::min(referenceSize, candidateSize);
  const std::size_t all = std::max(referenceSize, candidateSize);
  std::size_t tail = 0;
  while (common < all && tail < common && rowsAgree(referenceSize - 1 - tail, candidateSize - 1 - tail)) ++tail;

  std::vector<Match> matches(all);
  for (std::size_t row = 0; row < all - tail; ++row) {
    if (row < referenceSize - tail) matches[row].reference = row;
    if (row < candidateSize - tail) matches[row].candidate = row;
  }
  for (std::size_t fromEnd = 1; fromEnd <= tail; ++fromEnd) {
    matches[all - fromEnd] = {referenceSize - fromEnd, candidateSize - fromEnd};
  }
  return matches;
}

// Objects that share a key are ordered by their values, so that the order they came in never matters.
std::vector<std::size_t> ProductPair::sortedByKey(const Rows& rows) const {
  const std::vector<std::uint64_t>& keys = rows.keys(index_);
  const auto comesFirst = [&](std::size_t left, std::size_t right) {
    if (keys[left] != keys[right]) return keys[left] < keys[right];
    for (std::size_t column = 0; column < product_.schema->columns.size(); ++column) {
      const Column& described = product_.schema->columns[column];
      const Numbers numbers = rows.numbers(index_, column);
      for (std::size_t element = 0; element < described.numbersPerRow; ++element) {
        const std::size_t first = left * described.numbersPerRow + element;
        const std::size_t second = right * described.numbersPerRow + element;
        const std::strong_ordering order =
            described.kind == NumberKind::Floating
                ? std::strong_order(static_cast<double>(numbers.value(first)),
                                    static_cast<double>(numbers.value(second)))
                : rows.identity(index_, column, first) <=> rows.identity(index_, column, second);
        if (std::is_neq(order)) return std::is_lt(order);
      }
    }
    return false;
  };
  std::vector<std::size_t> sorted(keys.size());
  std::iota(sorted.begin(), sorted.end(), std::size_t{0});
  std::sort(sorted.begin(), sorted.end(), comesFirst);
  return sorted;
}

// Those that agree are paired first, and then the rest in order.
void ProductPair::matchEqualKeys(std::span<const std::size_t> referenceRows, std::vector<std::size_t> candidateRows,
                                 std::vector<Match>& matches) const {
  constexpr std::ptrdiff_t mostTries = 64;  // keeps a key that tells nothing apart from taking quadratic time
  std::vector<std::size_t> unpaired;
  auto next = candidateRows.begin();
  for (const std::size_t row : referenceRows) {
    const auto last = next + std::min(mostTries, candidateRows.end() - next);
    const auto partner = std::find_if(next, last, [&](std::size_t other) { return rowsAgree(row, other); });
    if (partner == last) {
      unpaired.push_back(row);
      continue;
    }
    std::rotate(next, partner, partner + 1);
    matches[row].candidate = *next++;
  }
  for (const std::size_t row : unpaired) {
    if (next != candidateRows.end()) matches[row].candidate = *next++;
  }
}

std::vector<Match> ProductPair::matchByKey() const {
  const std::vector<std::size_t> left = sortedByKey(reference_);
  const std::vector<std::size_t> right = sortedByKey(candidate_);
  const auto leftKey = [&keys = reference_.keys(index_)](std::size_t row) { return keys[row]; };
  const auto rightKey = [&keys = candidate_.keys(index_)](std::size_t row) { return keys[row]; };
  std::vector<Match> matches(left.size());
  for (auto first = left.begin(); first != left.end();) {
    const auto last = std::ranges::upper_bound(first, left.end(), leftKey(*first), {}, leftKey);
    const auto firstPartner = std::ranges::lower_bound(right, leftKey(*first), {}, rightKey);
    const auto lastPartner = std::ranges::upper_bound(right, leftKey(*first), {}, rightKey);
    matchEqualKeys({first, last}, {firstPartner, lastPartner}, matches);
    first = last;
  }
  std::vector<bool> isTaken(right.size());
  for (std::size_t row = 0; row < left.size(); ++row) {
    matches[row].reference = row;
    if (const auto partner = matches[row].candidate) isTaken[*partner] = true;
  }
  for (std::size_t row = 0; row < right.size(); ++row) {
    if (!isTaken[row]) matches.push_back({std::nullopt, row});
  }
  return matches;
}

}  // namespace penstock::compare
