#include "Validation/Compare/Findings.h"

#include <fmt/format.h>

#include <cmath>
#include <limits>

namespace penstock::compare {
namespace {

std::string nameOf(const Column& column, std::size_t element) {
  return column.numbersPerRow == 1 ? std::string(column.name) : fmt::format("{}[{}]", column.name, element);
}

// Adds one product of one event to its findings.
class Tally {
 public:
  Tally(const Product& product, const ProductPair& pair, std::uint64_t event, ProductFindings& findings)
      : product_(product), columns_(product.schema->columns), pair_(pair), event_(event), findings_(findings) {}

  void run() {
    const std::vector<Match> matches = pair_.matches();
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      sampleValues(column, matches);
      if (!pair_.isIdentical(column)) suspects_.push_back(column);
    }
    const std::uint64_t earlierDisagreeing = findings_.objects - findings_.agreeing();
    findings_.objects += matches.size();
    if (suspects_.empty()) return;
    for (const Match& match : matches) {
      if (match.reference && match.candidate) {
        compareObject(*match.reference, *match.candidate);
      } else {
        addUnmatched(match);
      }
    }
    if (findings_.objects - findings_.agreeing() > earlierDisagreeing) ++findings_.eventsWithDifferences;
  }

 private:
  bool isListFull() const { return findings_.differences.size() >= ProductFindings::mostDifferences; }

  void sampleValues(std::size_t column, const std::vector<Match>& matches) {
    const std::size_t width = columns_[column].numbersPerRow;
    findings_.columns[column].values.offer(matches.size() * width, [&](std::size_t position) {
      const auto read = [&](const Numbers& numbers, std::optional<std::size_t> row) {
        return row ? static_cast<double>(numbers.value(*row * width + position % width))
                   : std::numeric_limits<double>::quiet_NaN();
      };
      const Match& match = matches[position / width];
      return ValuePair{read(pair_.reference(column), match.reference), read(pair_.candidate(column), match.candidate)};
    });
  }

  // Says whether the two numbers agree.
  bool addValue(std::size_t column, std::size_t left, std::size_t right) {
    const bool agrees = pair_.agree(column, left, right);
    const long double expected = pair_.reference(column).value(left);
    const Residual residual{static_cast<double>(expected),
                            static_cast<double>(pair_.candidate(column).value(right) - expected)};
    const double distance = std::abs(residual.excess);
    const bool hasResidual = distance > 0 && !product_.keyedTargets[column];
    if (agrees && !hasResidual) return true;
    ColumnFindings& found = findings_.columns[column];
    ++found.unequal;
    if (!agrees) ++found.differing;
    if (std::isfinite(distance)) {
      found.residuals.offer(1, [&](std::size_t /*position*/) { return residual; });
      if (distance >= std::abs(found.largest.excess)) found.largest = residual;
    }
    return agrees;
  }

  void compareObject(std::size_t referenceRow, std::size_t candidateRow) {
    std::size_t differingValues = 0;
    const bool isListed = !isListFull();
    for (const std::size_t column : suspects_) {
      const std::size_t width = columns_[column].numbersPerRow;
      for (std::size_t element = 0; element < width; ++element) {
        const std::size_t left = referenceRow * width + element;
        const std::size_t right = candidateRow * width + element;
        if (addValue(column, left, right) || ++differingValues > 1 || !isListed) continue;
        findings_.differences.push_back({event_,
                                         {referenceRow, candidateRow},
                                         nameOf(columns_[column], element),
                                         pair_.reference(column).text(left),
                                         pair_.candidate(column).text(right),
                                         0,
                                         ""});
      }
    }
    if (differingValues == 0) return;
    ++findings_.differing;
    if (isListed) findings_.differences.back().otherValues = differingValues - 1;
  }

  void addUnmatched(const Match& match) {
    ++(match.reference ? findings_.missing : findings_.extra);
    if (isListFull()) return;
    Difference& difference = findings_.differences.emplace_back();
    difference.event = event_;
    difference.rows = match;
    const std::size_t row = match.reference.value_or(match.candidate.value_or(0));
    std::string& object = match.reference ? difference.reference : difference.candidate;
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      constexpr std::size_t mostElements = 5;
      const Numbers numbers = match.reference ? pair_.reference(column) : pair_.candidate(column);
      const std::size_t width = columns_[column].numbersPerRow;
      object.append(column == 0 ? "" : " ").append(columns_[column].name);
      for (std::size_t element = 0; element < std::min(width, mostElements); ++element) {
        object.append(element == 0 ? "=" : ",").append(numbers.text(row * width + element));
      }
      if (width > mostElements) object += ",...";
    }
  }

  const Product& product_;
  std::span<const Column> columns_;
  const ProductPair& pair_;
  std::uint64_t event_;
  ProductFindings& findings_;
  std::vector<std::size_t> suspects_;  // the columns that are not identical
};

}  // namespace

void Findings::add(std::uint64_t event, std::span<const AnyView> reference, std::span<const AnyView> candidate) {
  const Rows referenceRows(products, reference);
  const Rows candidateRows(products, candidate);
  for (std::size_t index = 0; index < products.size(); ++index) {
    const ProductPair pair(products[index], index, referenceRows, candidateRows);
    Tally(products[index], pair, event, byProduct[index]).run();
  }
}

std::optional<std::string> Findings::firstFailure() const {
  for (std::size_t index = 0; index < products.size(); ++index) {
    if (!passed(index)) return products[index].module;
  }
  return std::nullopt;
}

}  // namespace penstock::compare
