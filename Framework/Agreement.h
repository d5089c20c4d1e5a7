#pragma once

// When two results of one collection count as the same, for `penstock validate`. With no declaration: bit for bit.

#include <string>
#include <typeinfo>
#include <vector>

#include "Framework/Collection.h"

namespace penstock {

// A value agrees if |candidate - reference| <= absolute + relative * |reference|.
struct Tolerance {
  std::vector<std::string> columns{};  // none means every floating-point column
  double absolute = 0;
  double relative = 0;
};

struct Agreement {
  std::vector<Tolerance> tolerances{};  // of two that name a column, the later counts
  std::vector<std::string> key{};       // the columns that identify an object, if the rows have no fixed order
  double share = 1;                     // of all objects, that must agree
};

// What holds for one product of a job: its Agreement, as the job's [tolerances] adjust it.
struct AgreementRules {
  struct Bounds {
    double absolute = 0;
    double relative = 0;

    bool isExact() const { return absolute == 0 && relative == 0; }
  };

  std::vector<Bounds> bounds;    // by column
  std::vector<std::size_t> key;  // columns
  double share = 1;
};

namespace detail {

bool declareAgreement(const std::type_info& collection, Agreement (*make)()) noexcept;

}  // namespace detail
}  // namespace penstock

// Stands after the collection's column list:
//   PENSTOCK_AGREEMENT(Tracks, .tolerances = {{.columns = {"pt"}, .relative = 1e-6}}, .key = {"hits"}, .share = 0.99);
#define PENSTOCK_AGREEMENT(Name, ...)                          \
  [[maybe_unused]] inline const bool penstockAgreement##Name = \
      ::penstock::detail::declareAgreement(typeid(Name), [] { return ::penstock::Agreement{__VA_ARGS__}; })
