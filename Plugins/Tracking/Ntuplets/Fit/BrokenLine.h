#pragma once

#include "CUDACore/Arithmetic.h"

namespace penstock::tracking::ntuplets {

// Least squares for a line with a kink at each interior point, given the variances of the points and of the kinks.
// With A the matrix that turns offsets into kinks, V and K those variances, and S = K + A V A^T, offsets y have
// chi2 = (A y)^T S^-1 (A y) and are corrected by -V A^T S^-1 (A y). So only S is inverted, which is 1 x 1 or 2 x 2.
template <int points>
class BrokenLine {
  static_assert(points == 3 || points == 4);

 public:
  static constexpr int kinks = points - 2;

  // A number for each kink.
  struct Kinks {
    double at[kinks];

    PENSTOCK_HOST_DEVICE double dot(const Kinks& other) const {
      double sum = at[0] * other.at[0];
      if constexpr (kinks == 2) sum += at[1] * other.at[1];
      return sum;
    }
  };

  PENSTOCK_HOST_DEVICE BrokenLine(const double (&abscissa)[points], const double (&variance)[points],
                                  const Kinks& kinkVariance)
      : variance_{variance[0], variance[1]} {
    for (int step = 0; step < points - 1; ++step)
      inverseStep_[step] = gpu::inverseOf(abscissa[step + 1] - abscissa[step]);
    double diagonal[kinks];
    for (int kink = 0; kink < kinks; ++kink) {
      diagonal[kink] = kinkVariance.at[kink] + before(kink) * before(kink) * variance[kink] +
                       centre(kink) * centre(kink) * variance[kink + 1] +
                       after(kink) * after(kink) * variance[kink + 2];
    }
    if constexpr (kinks == 1) {
      inverseDiagonal_[0] = gpu::inverseOf(diagonal[0]);
    } else {
      const double corner = centre(0) * before(1) * variance[1] + after(0) * centre(1) * variance[2];
      const double scale = gpu::inverseOf(diagonal[0] * diagonal[1] - corner * corner);
      inverseDiagonal_[0] = diagonal[1] * scale;
      inverseDiagonal_[1] = diagonal[0] * scale;
      inverseCorner_ = -corner * scale;
    }
  }

  PENSTOCK_HOST_DEVICE double inverseFirstStep() const { return inverseStep_[0]; }

  // A y.
  PENSTOCK_HOST_DEVICE Kinks kinksOf(const double (&offset)[points]) const {
    Kinks result{};
    for (int kink = 0; kink < kinks; ++kink) {
      result.at[kink] =
          (offset[kink + 2] - offset[kink + 1]) * after(kink) - (offset[kink + 1] - offset[kink]) * before(kink);
    }
    return result;
  }

  // S^-1 k.
  PENSTOCK_HOST_DEVICE Kinks weighted(const Kinks& values) const {
    if constexpr (kinks == 1) {
      return {inverseDiagonal_[0] * values.at[0]};
    } else {
      return {inverseDiagonal_[0] * values.at[0] + inverseCorner_ * values.at[1],
              inverseCorner_ * values.at[0] + inverseDiagonal_[1] * values.at[1]};
    }
  }

  // The row of V A^T for point 0 or 1, which alone give the track's parameters.
  PENSTOCK_HOST_DEVICE Kinks lever(int point) const {
    Kinks result{variance_[point] * (point == 0 ? before(0) : centre(0))};
    if constexpr (kinks == 2) result.at[1] = point == 0 ? 0 : variance_[1] * before(1);
    return result;
  }

  // Of the fitted offsets of points 0 and 1.
  PENSTOCK_HOST_DEVICE double covariance(int first, int second) const {
    return (first == second ? variance_[first] : 0) - lever(first).dot(weighted(lever(second)));
  }

 private:
  // The three entries in a kink's row of A.
  PENSTOCK_HOST_DEVICE double before(int kink) const { return inverseStep_[kink]; }
  PENSTOCK_HOST_DEVICE double after(int kink) const { return inverseStep_[kink + 1]; }
  PENSTOCK_HOST_DEVICE double centre(int kink) const { return -(before(kink) + after(kink)); }

  double variance_[2];
  double inverseStep_[points - 1]{};
  double inverseDiagonal_[kinks]{};
  double inverseCorner_ = 0;
};

}  // namespace penstock::tracking::ntuplets
