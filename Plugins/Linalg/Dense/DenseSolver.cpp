#include "Plugins/Linalg/Dense/DenseSolver.h"

#include <fmt/format.h>

#include <limits>

#include "Framework/Error.h"
#include "Plugins/Linalg/Dense/Blas.h"
#include "Plugins/Linalg/Tiles/TileSolver.h"

namespace penstock::linalg {
namespace {

// The CPU reference: one call of LAPACK on the whole matrix.
class LapackSolver : public DenseSolver {
 public:
  std::int64_t potrf(const MatrixView& a, const MatrixView& l, WorkQueue* /*caller*/) override {
    if (l.empty()) return 0;
    std::int64_t badMinor = 0;
    copyOnHost(a, fitting(l), Part::Lower);
    hostLapack().potrf(l, 0, &badMinor);
    return badMinor;
  }

  void lauum(const MatrixView& l, const MatrixView& product, WorkQueue* /*caller*/) override {
    if (l.empty()) return;
    copyOnHost(l, fitting(product), Part::Lower);
    hostLapack().lauum(product);
  }

  void trsm(double alpha, const MatrixView& matrix, Triangle triangle, const MatrixView& b, const MatrixView& x,
            WorkQueue* /*caller*/) override {
    if (x.empty()) return;
    copyOnHost(b, fitting(x), Part::All);
    hostLapack().trsm(alpha, fitting(matrix), triangle, x);
  }

  void zeroUpper(const MatrixView& matrix) override { copyOnHost(matrix, matrix, Part::LowerAndZeros); }

 private:
  static const MatrixView& fitting(const MatrixView& matrix) {
    constexpr std::int64_t most = std::numeric_limits<int>::max();
    if (std::max({matrix.rows, matrix.columns, matrix.leading}) <= most) return matrix;
    throw Error(fmt::format("on the CPU, a dimension or a leading dimension can be at most {}", most));
  }
};

}  // namespace

std::unique_ptr<DenseSolver> makeDenseSolver(const Resources& resources) {
  if (resources.backend == "cpu") return std::make_unique<LapackSolver>();
  return std::make_unique<TileSolver>(resources);
}

}  // namespace penstock::linalg
