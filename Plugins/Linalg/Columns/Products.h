#pragma once

// An event is a block of columns. Its bands and solutions have a row for each level of each column in turn. A job uses
// the collections of one precision, and leaves the others empty; so are the second bands of a tridiagonal system.

#include "Framework/Agreement.h"
#include "Framework/Module.h"
#include "Plugins/Linalg/Precision.h"

namespace penstock::linalg {

// The one record of a table of conditions.
struct ColumnModel {
  std::int64_t columns;  // of all events together, unless they repeat
  int levels;
  bool isPentadiagonal;
  Precision precision;
  int steps;  // each solution is the next step's right-hand side
};

PENSTOCK_COLLECTION(ColumnMask, (std::uint8_t, active, ""));
PENSTOCK_COLLECTION(ColumnStatus, (std::int32_t, bad_level, ""));

PENSTOCK_COLLECTION(Bands32, (float, lower, ""), (float, diagonal, ""), (float, upper, ""),
                    (float, right_hand_side, ""));
PENSTOCK_COLLECTION(SecondBands32, (float, second_lower, ""), (float, second_upper, ""));
PENSTOCK_COLLECTION(Solution32, (float, x, ""));
PENSTOCK_AGREEMENT(Solution32, .tolerances = {{.absolute = 1e-5, .relative = 1e-4}});

PENSTOCK_COLLECTION(Bands64, (double, lower, ""), (double, diagonal, ""), (double, upper, ""),
                    (double, right_hand_side, ""));
PENSTOCK_COLLECTION(SecondBands64, (double, second_lower, ""), (double, second_upper, ""));
PENSTOCK_COLLECTION(Solution64, (double, x, ""));
PENSTOCK_AGREEMENT(Solution64, .tolerances = {{.absolute = 1e-13, .relative = 1e-12}});

// Two ports that differ only in their precision.
template <class Single, class Double>
struct ByPrecision {
  Single float32;
  Double float64;

  template <class Real>
  const auto& of(Real /*type*/) const {
    return *choose<Real>(&float32, &float64);
  }
};

// What a sink of solutions reads.
struct SolvedColumns {
  explicit SolvedColumns(Component* owner)
      : model{owner, "model", "The shape of the systems"},
        solution{{owner, "solution", "A ColumnSolver"}, {owner, "solution", "The same"}},
        status{owner, "solution", "The same"} {}

  Conditions<ColumnModel> model;
  ByPrecision<Input<Solution32>, Input<Solution64>> solution;
  Input<ColumnStatus> status;
};

}  // namespace penstock::linalg
