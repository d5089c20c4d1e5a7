#pragma once

// All that a validation found.

#include <algorithm>

#include "Validation/Compare/Matching.h"
#include "Validation/Compare/Sample.h"

namespace penstock::compare {

// One object that does not agree. With no row in either arm, only the column's digests are known.
struct Difference {
  std::uint64_t event = 0;
  Match rows;
  std::string column;  // the first that differs, such as "covariance[3]"; empty if an arm lacks the object
  // That column's values, or the whole object in the arm that has it.
  std::string reference;
  std::string candidate;
  std::size_t otherValues = 0;  // of the object, that also differ
  std::string command;          // that repeats the event
};

// A value in each arm; NaN where the arm lacks the object.
struct ValuePair {
  double reference;
  double candidate;
};

struct Residual {
  double reference;
  double excess;  // of the candidate; found before rounding, so that 64-bit integers keep theirs
};

struct ColumnFindings {
  static constexpr std::size_t sampledValues = 20'000;
  static constexpr std::size_t sampledResiduals = 1'000;

  std::uint64_t unequal = 0;    // values, within the tolerance or not
  std::uint64_t differing = 0;  // values beyond the tolerance
  Residual largest{0, 0};       // of the finite ones
  Sample<ValuePair> values{sampledValues};
  Sample<Residual> residuals{sampledResiduals};  // of the unequal values
};

struct ProductFindings {
  static constexpr std::size_t mostDifferences = 10;

  std::uint64_t objects = 0;  // that either arm has
  std::uint64_t differing = 0;
  std::uint64_t missing = 0;  // from the candidate
  std::uint64_t extra = 0;
  std::uint64_t eventsWithDifferences = 0;
  std::vector<ColumnFindings> columns;
  std::vector<Difference> differences;

  std::uint64_t agreeing() const { return objects - differing - missing - extra; }
  double share() const { return objects == 0 ? 1 : static_cast<double>(agreeing()) / static_cast<double>(objects); }
};

enum class Mode : std::uint8_t { Chain, Module, Repeat, Stored };

struct Findings : ProductList {
  static constexpr int formatVersion = 1;

  explicit Findings(ProductList list) : ProductList(std::move(list)) {
    for (const Product& product : products) byProduct.emplace_back().columns.resize(product.schema->columns.size());
  }

  // Compares one event of the two arms.
  void add(std::uint64_t event, std::span<const AnyView> reference, std::span<const AnyView> candidate);

  bool passed(std::size_t product) const { return byProduct[product].share() >= products[product].rules.share; }
  // The first module, in the job's order, with a product that fails.
  std::optional<std::string> firstFailure() const;

  std::string job;
  Mode mode = Mode::Chain;
  std::string referenceArm;
  std::string candidateArm;
  std::uint64_t events = 0;
  std::vector<std::string> runs;  // their settings, in Mode::Repeat
  std::vector<ProductFindings> byProduct;
};

}  // namespace penstock::compare
