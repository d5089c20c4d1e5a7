#pragma once

#include <functional>

#include "Plugins/Linalg/Tiles/TileRun.h"

namespace penstock::linalg {

// Matrices of any size on any number of devices. Matrices in device memory must be within the reach of all of them.
class TileSolver : public DenseSolver {
 public:
  explicit TileSolver(const Resources& resources);

  std::int64_t potrf(const MatrixView& a, const MatrixView& l, WorkQueue* caller) override;
  void lauum(const MatrixView& l, const MatrixView& product, WorkQueue* caller) override;
  void trsm(double alpha, const MatrixView& matrix, Triangle triangle, const MatrixView& b, const MatrixView& x,
            WorkQueue* caller) override;
  void zeroUpper(const MatrixView& matrix) override;

 private:
  void run(const TileOperands& operands, const std::function<std::vector<Step>(TileGrid, Blocking)>& schedule,
           WorkQueue* caller);
  void wait() { waitForEach(devices_); }

  std::int64_t wantedTile_;
  MatrixView lastResult_;  // only its shape counts
  std::deque<TileDevice> devices_;
};

}  // namespace penstock::linalg
