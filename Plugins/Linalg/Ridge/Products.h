#pragma once

// The numbers of features and targets are the user's, so these collections hold matrices, row after row.

#include "Framework/Agreement.h"
#include "Plugins/Linalg/Precision.h"

namespace penstock::linalg {

// Each point's features, then an offset for each target.
PENSTOCK_COLLECTION(PointRows, (double, value, ""));
// A value for each target, of each point or each centre.
PENSTOCK_COLLECTION(KernelSums, (double, value, ""));
PENSTOCK_AGREEMENT(KernelSums, .tolerances = {{.absolute = 1e-3, .relative = 1e-4}});

// Records of conditions.
struct KernelShape {
  std::uint32_t features;
  std::uint32_t targets;
  std::uint32_t centres;
  double exponentScale;  // times the squared distance
  Precision precision;   // of the arithmetic

  PENSTOCK_HOST_DEVICE std::uint32_t rowWords() const { return features + targets; }
};
struct RidgePass {
  bool predicts;
};
struct CentreCoordinate {
  double value;
};
struct CentreWeight {
  double value;
};

}  // namespace penstock::linalg
