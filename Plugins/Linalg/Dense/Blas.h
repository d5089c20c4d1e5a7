#pragma once

// The libraries that do the arithmetic. They are large, and some start threads, so each is behind a small shared
// library of ours that is loaded on first use.

#include <memory>
#include <string>

#include "Framework/WorkQueue.h"
#include "Plugins/Linalg/Dense/HostCopy.h"

namespace penstock::linalg {

// On the host these run at once; on a device they are queued. A matrix may have either order, except as noted.
class Blas {
 public:
  virtual ~Blas() = default;

  // c = alpha a b + beta c, with c by column. If beta is zero, c is not read.
  virtual void gemm(double alpha, const MatrixView& a, const MatrixView& b, double beta, const MatrixView& c) = 0;
  // The lower triangle of c = alpha a aᵀ + beta c.
  virtual void syrk(double alpha, const MatrixView& a, double beta, const MatrixView& c) = 0;
  // b = alpha t⁻¹ b, where t is that triangle of `matrix`.
  virtual void trsm(double alpha, const MatrixView& matrix, Triangle triangle, const MatrixView& b) = 0;
  // Cholesky, in the lower triangle. If minor k is the first bad one and *badMinor is 0, that becomes offset + k.
  virtual void potrf(const MatrixView& a, std::int64_t offset, std::int64_t* badMinor) = 0;
  // Between square matrices of one order in the memory where this library works.
  virtual void copy(const MatrixView& from, const MatrixView& to, Part part) = 0;
  // Stores the matrix in the other order, in its place, which must have room for a square of its longer side.
  virtual void changeOrder(const MatrixView& matrix) = 0;

  // gemm for a c of either order.
  void multiply(double alpha, const MatrixView& a, const MatrixView& b, double beta, const MatrixView& c) {
    c.byColumn() ? gemm(alpha, a, b, beta, c) : gemm(alpha, b.transposed(), a.transposed(), beta, c.transposed());
  }
};

class Lapack : public Blas {
 public:
  // The lower triangle l becomes that of lᵀ l.
  virtual void lauum(const MatrixView& l) = 0;
};

// These throw Error if the library cannot be loaded.
Lapack& hostLapack();
// For the work of one queue, which must outlive it: cuBLAS and cuSOLVER, or LAPACK on an emulated device.
std::unique_ptr<Blas> makeBlas(const std::string& backend, const WorkDevice& device, WorkQueue& queue);

}  // namespace penstock::linalg

// What the two small libraries export.
extern "C" {
penstock::linalg::Lapack* penstockHostLapack();
penstock::linalg::Blas* penstockNewCudaBlas(const penstock::WorkDevice& device, penstock::WorkQueue& queue);
}
