#include "Plugins/Linalg/Dense/Blas.h"

#include "Framework/SideLibrary.h"

namespace penstock::linalg {
namespace {

const SideLibrary lapackLibrary("libPenstockLinalgLapack.so", "the CPU's routines need OpenBLAS");
const SideLibrary cublasLibrary("libPenstockLinalgCublas.so",
                                "put the folder of cuBLAS and cuSOLVER in LD_LIBRARY_PATH");

// For a device whose memory is the host's.
class QueuedLapack : public Blas {
 public:
  explicit QueuedLapack(WorkQueue& queue) : queue_(&queue) {}

  void gemm(double alpha, const MatrixView& a, const MatrixView& b, double beta, const MatrixView& c) override {
    enqueue(&Blas::gemm, alpha, a, b, beta, c);
  }
  void syrk(double alpha, const MatrixView& a, double beta, const MatrixView& c) override {
    enqueue(&Blas::syrk, alpha, a, beta, c);
  }
  void trsm(double alpha, const MatrixView& matrix, Triangle triangle, const MatrixView& b) override {
    enqueue(&Blas::trsm, alpha, matrix, triangle, b);
  }
  void potrf(const MatrixView& a, std::int64_t offset, std::int64_t* badMinor) override {
    enqueue(&Blas::potrf, a, offset, badMinor);
  }
  void copy(const MatrixView& from, const MatrixView& to, Part part) override { enqueue(&Blas::copy, from, to, part); }
  void changeOrder(const MatrixView& matrix) override { enqueue(&Blas::changeOrder, matrix); }

 private:
  template <class Method, class... Arguments>
  void enqueue(Method method, Arguments... arguments) {
    queue_->runOnHost([=, lapack = &hostLapack()] { (lapack->*method)(arguments...); });
  }

  WorkQueue* queue_;
};

}  // namespace

Lapack& hostLapack() {
  static auto* const entry = lapackLibrary.load<decltype(penstockHostLapack)>("penstockHostLapack");
  return *entry();
}

std::unique_ptr<Blas> makeBlas(const std::string& backend, const WorkDevice& device, WorkQueue& queue) {
  if (backend != "cuda") return std::make_unique<QueuedLapack>(queue);
  static auto* const entry = cublasLibrary.load<decltype(penstockNewCudaBlas)>("penstockNewCudaBlas");
  return std::unique_ptr<Blas>(entry(device, queue));
}

}  // namespace penstock::linalg
