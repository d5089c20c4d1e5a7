#pragma once

// The numbers of features and targets are the user's, so these collections hold matrices, row after row.

#include "Framework/Agreement.h"
#include "Plugins/Linalg/Precision.h"

namespace penstock::linalg {

// What a RidgeBlock sends along: its offsets, if it has any, and then its points, if they are streamed.
PENSTOCK_COLLECTION(PointRows, (double, value, ""));
// A value for each target, of each point or each centre.
PENSTOCK_COLLECTION(KernelSums, (double, value, ""));
PENSTOCK_AGREEMENT(KernelSums, .tolerances = {{.absolute = 1e-3, .relative = 1e-4}});

// How a GPU forms the kernel, from the fastest to the most exact. The CPU always uses float64.
enum class Arithmetic : std::uint8_t { TensorCores, Float32, Float64 };

// The tensor cores need every centre within this squared distance of the origin, in scaled features.
inline constexpr double mostCentreSquare = 0x1p13;

enum class RidgeTask : std::uint8_t {
  Iterate,  // conjugate gradients, on any centres
  Solve,    // the centres are the points, so one Cholesky factor gives the coefficients
  Predict   // with an earlier fit's coefficients
};

// Records of conditions.
struct KernelShape {
  std::int64_t features;
  std::int64_t targets;
  std::int64_t centres;
  std::int64_t queries;
  Precision precision;
  RidgeTask task;
};
// A pass forms Kᵀ (K weights - targets), or a part of that.
struct RidgePass {
  enum class Kind : std::uint8_t {
    Start,   // the weights are zero
    Step,    // the weights are a direction, and the targets are left out
    Check,   // the weights are the solution
    Predict  // only K weights, at the queries
  };
  Kind kind;
  Arithmetic arithmetic;
};
// The kernel is 2^-(squared distance) in the scaled features, (x - origin) * scale.
struct FeatureScale {
  double origin;
  double scale;
};
struct CentreCoordinate {
  double value;
};
struct CentreWeight {
  double value;
};
struct PointByte {
  std::byte value;
};

}  // namespace penstock::linalg
