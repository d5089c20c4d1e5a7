#pragma once

#include <memory>

#include "Framework/WorkQueue.h"
#include "Plugins/Linalg/Dense/MatrixView.h"

namespace penstock::linalg {

// Where the arithmetic runs. The cap is for tiles plus pinned staging.
struct Resources : DeviceChoice {
  std::int64_t tile = 0;  // 0 lets the memory choose
};

// The routines work on lower triangles; for an upper one, pass the transposed view. They neither read nor write the
// other triangle. A result may be in its input's place, and otherwise does not overlap it. One call runs at a time.
//
// With a `caller`, the work follows what that queue holds and the queue then waits for it, but the host does not.
// Only potrf always waits, for its answer.
class DenseSolver {
 public:
  virtual ~DenseSolver() = default;

  // l lᵀ = a, both in one order. Returns 0, or the order of the first leading minor that is not positive definite.
  virtual std::int64_t potrf(const MatrixView& a, const MatrixView& l, WorkQueue* caller) = 0;
  // product = lᵀ l. It may also be l.transposed(), which leaves all of l but its diagonal.
  virtual void lauum(const MatrixView& l, const MatrixView& product, WorkQueue* caller) = 0;
  // x = alpha t⁻¹ b, where t is that triangle of `matrix`; b and x are in one order.
  virtual void trsm(double alpha, const MatrixView& matrix, Triangle triangle, const MatrixView& b, const MatrixView& x,
                    WorkQueue* caller) = 0;
  // Sets what is above the diagonal to zero, and waits.
  virtual void zeroUpper(const MatrixView& matrix) = 0;
};

// LAPACK for the back end "cpu", and tiles for any other.
std::unique_ptr<DenseSolver> makeDenseSolver(const Resources& resources);

}  // namespace penstock::linalg
