// The CPU's arithmetic, by OpenBLAS.

#include <cblas.h>
#include <lapack.h>

#include <atomic>
#include <vector>

#include "Plugins/Linalg/Dense/Blas.h"

namespace penstock::linalg {
namespace {

CBLAS_TRANSPOSE transposeIf(bool wanted) { return wanted ? CblasTrans : CblasNoTrans; }

CBLAS_UPLO halfOf(const MatrixView& matrix, Triangle triangle) {
  return matrix.asStored(triangle) == Triangle::Lower ? CblasLower : CblasUpper;
}

// The caller has checked that the sizes fit.
int narrow(std::int64_t size) { return static_cast<int>(size); }

// POTRF and LAUUM take the same arguments. Returns LAPACK's info.
template <class Single, class Double>
int callOnLower(const MatrixView& a, Single* forFloat, Double* forDouble) {
  const int order = narrow(a.rows);
  const int leading = narrow(a.leading);
  int info = 0;
  withReal(a.precision, [&]<class Real>(Real) {
    choose<Real>(forFloat, forDouble)(a.byColumn() ? "L" : "U", &order, a.as<Real>(), &leading, &info, 1);
  });
  return info;
}

class OpenBlas : public Lapack {
 public:
  void gemm(double alpha, const MatrixView& a, const MatrixView& b, double beta, const MatrixView& c) override {
    withReal(c.precision, [&]<class Real>(Real) {
      choose<Real>(cblas_sgemm, cblas_dgemm)(CblasColMajor, transposeIf(!a.byColumn()), transposeIf(!b.byColumn()),
                                             narrow(c.rows), narrow(c.columns), narrow(a.columns), alpha, a.as<Real>(),
                                             narrow(a.leading), b.as<Real>(), narrow(b.leading), beta, c.as<Real>(),
                                             narrow(c.leading));
    });
  }

  void syrk(double alpha, const MatrixView& a, double beta, const MatrixView& c) override {
    withReal(c.precision, [&]<class Real>(Real) {
      choose<Real>(cblas_ssyrk, cblas_dsyrk)(CblasColMajor, halfOf(c, Triangle::Lower), transposeIf(!a.byColumn()),
                                             narrow(c.rows), narrow(a.columns), alpha, a.as<Real>(), narrow(a.leading),
                                             beta, c.as<Real>(), narrow(c.leading));
    });
  }

  void trsm(double alpha, const MatrixView& matrix, Triangle triangle, const MatrixView& b) override {
    withReal(b.precision, [&]<class Real>(Real) {
      choose<Real>(cblas_strsm, cblas_dtrsm)(
          CblasColMajor, b.byColumn() ? CblasLeft : CblasRight, halfOf(matrix, triangle),
          transposeIf(matrix.order != b.order), CblasNonUnit, narrow(b.lineLength()), narrow(b.lines()), alpha,
          matrix.as<Real>(), narrow(matrix.leading), b.as<Real>(), narrow(b.leading));
    });
  }

  // OpenBLAS lets a NaN pivot pass, so the diagonal is looked at too.
  void potrf(const MatrixView& a, std::int64_t offset, std::int64_t* badMinor) override {
    const int info = callOnLower(a, LAPACK_GLOBAL(spotrf, SPOTRF), LAPACK_GLOBAL(dpotrf, DPOTRF));
    const std::int64_t suspects = info > 0 ? info - 1 : a.rows;
    std::int64_t good = 0;
    withReal(a.precision, [&]<class Real>(Real) {
      while (good < suspects && a.at<Real>(good, good) > 0) ++good;
    });
    std::int64_t none = 0;
    if (good < a.rows) std::atomic_ref(*badMinor).compare_exchange_strong(none, offset + good + 1);
  }

  void copy(const MatrixView& from, const MatrixView& to, Part part) override { copyOnHost(from, to, part); }

  void changeOrder(const MatrixView& matrix) override {
    std::vector<std::byte> words(matrix.lines() * matrix.lineBytes());
    const MatrixView aside = matrix.movedTo(words.data(), matrix.lineLength(), Memory::Host);
    copyOnHost(matrix, aside, Part::All);
    copyOnHost(aside, matrix.inOtherOrder(), Part::All);
  }

  void lauum(const MatrixView& l) override {
    callOnLower(l, LAPACK_GLOBAL(slauum, SLAUUM), LAPACK_GLOBAL(dlauum, DLAUUM));
  }
};

}  // namespace
}  // namespace penstock::linalg

penstock::linalg::Lapack* penstockHostLapack() {
  static penstock::linalg::OpenBlas lapack;
  return &lapack;
}
