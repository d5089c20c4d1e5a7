// The GPU's arithmetic, by cuBLAS and cuSOLVER. Their default mode does not use TF32.

#include <vector>

#include "CUDACore/WorkStream.h"
#include "Plugins/Linalg/Dense/Blas.h"
#include "Plugins/Linalg/Libraries/Status.h"
#include "Plugins/Linalg/Libraries/TileKernels.h"

namespace penstock::linalg {
namespace {

cublasOperation_t operationIf(bool transposed) { return transposed ? CUBLAS_OP_T : CUBLAS_OP_N; }

cublasFillMode_t fillOf(const MatrixView& matrix, Triangle triangle) {
  return matrix.asStored(triangle) == Triangle::Lower ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER;
}

// Each queue has handles of its own, so none is ever left on another's stream.
class CudaBlas : public Blas {
 public:
  CudaBlas(WorkDevice device, WorkQueue& queue) : device_(std::move(device)), queue_(&queue) {}

  void gemm(double alpha, const MatrixView& a, const MatrixView& b, double beta, const MatrixView& c) override {
    withReal(c.precision, [&]<class Real>(Real) {
      const Real factors[] = {static_cast<Real>(alpha), static_cast<Real>(beta)};
      checkLibrary(
          choose<Real>(cublasSgemm_v2_64, cublasDgemm_v2_64)(
              blas(), operationIf(!a.byColumn()), operationIf(!b.byColumn()), c.rows, c.columns, a.columns, &factors[0],
              a.as<Real>(), a.leading, b.as<Real>(), b.leading, &factors[1], c.as<Real>(), c.leading),
          "GEMM");
    });
  }

  void syrk(double alpha, const MatrixView& a, double beta, const MatrixView& c) override {
    withReal(c.precision, [&]<class Real>(Real) {
      const Real factors[] = {static_cast<Real>(alpha), static_cast<Real>(beta)};
      checkLibrary(choose<Real>(cublasSsyrk_v2_64, cublasDsyrk_v2_64)(
                       blas(), fillOf(c, Triangle::Lower), operationIf(!a.byColumn()), c.rows, a.columns, &factors[0],
                       a.as<Real>(), a.leading, &factors[1], c.as<Real>(), c.leading),
                   "SYRK");
    });
  }

  void trsm(double alpha, const MatrixView& matrix, Triangle triangle, const MatrixView& b) override {
    constexpr std::int64_t manyColumns = 64;
    if (alpha == 1 && triangle == Triangle::Lower && b.columns >= manyColumns) return solveByHalves(matrix, b);
    withReal(b.precision, [&]<class Real>(Real) {
      const auto factor = static_cast<Real>(alpha);
      checkLibrary(choose<Real>(cublasStrsm_v2_64, cublasDtrsm_v2_64)(
                       blas(), b.byColumn() ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT, fillOf(matrix, triangle),
                       operationIf(matrix.order != b.order), CUBLAS_DIAG_NON_UNIT, b.lineLength(), b.lines(), &factor,
                       matrix.as<Real>(), matrix.leading, b.as<Real>(), b.leading),
                   "TRSM");
    });
  }

  void potrf(const MatrixView& a, std::int64_t offset, std::int64_t* badMinor) override {
    const cudaDataType type = cudaTypeOf(a.precision);
    const cublasFillMode_t fill = fillOf(a, Triangle::Lower);
    std::size_t deviceBytes = 0;
    std::size_t hostBytes = 0;
    checkLibrary(cusolverDnXpotrf_bufferSize(solver(), nullptr, fill, a.rows, type, a.data, a.leading, type,
                                             &deviceBytes, &hostBytes),
                 "sizing POTRF's workspace");
    reserve(infoBytes + deviceBytes, hostBytes);
    auto* info = reinterpret_cast<int*>(workspace_.get());
    checkLibrary(cusolverDnXpotrf(solver(), nullptr, fill, a.rows, type, a.data, a.leading, type,
                                  workspace_.get() + infoBytes, deviceBytes, hostWorkspace_.data(), hostBytes, info),
                 "POTRF");
    findBadMinor(gpu::streamOf(*queue_), a, info, offset, badMinor);
  }

  void copy(const MatrixView& from, const MatrixView& to, Part part) override {
    copyOnDevice(gpu::streamOf(*queue_), from, to, part);
  }

  void changeOrder(const MatrixView& matrix) override { changeOrderOnDevice(gpu::streamOf(*queue_), matrix); }

 private:
  static constexpr std::size_t infoBytes = 256;  // keeps what follows it aligned

  // POTRF's kind of TRSM. cuBLAS spreads its many small solves over the whole GPU, which keeps the other queues' GEMMs
  // out. This leaves most of the work to GEMM, and inverts nothing, so it is as accurate.
  void solveByHalves(const MatrixView& l, const MatrixView& b) {
    constexpr std::int64_t leaf = 128;
    if (l.rows <= leaf) return substituteOnDevice(gpu::streamOf(*queue_), l, b);
    const std::int64_t half = (l.rows + 2 * leaf - 1) / (2 * leaf) * leaf;
    const MatrixView top = b.block(0, 0, half, b.columns);
    const MatrixView bottom = b.block(half, 0, b.rows, b.columns);
    solveByHalves(l.block(0, 0, half, half), top);
    multiply(-1, l.block(half, 0, l.rows, half), top, 1, bottom);
    solveByHalves(l.block(half, half, l.rows, l.rows), bottom);
  }

  // A handle takes device memory, so a queue gets only those that it uses.
  cublasHandle_t blas() {
    cudaStream_t stream = gpu::streamOf(*queue_);
    if (blas_) return blas_.get();
    cublasHandle_t handle = nullptr;
    checkLibrary(cublasCreate(&handle), "its start");
    blas_.reset(handle, cublasDestroy);
    checkLibrary(cublasSetStream(handle, stream), "choosing a stream");
    return handle;
  }

  cusolverDnHandle_t solver() {
    cudaStream_t stream = gpu::streamOf(*queue_);
    if (solver_) return solver_.get();
    cusolverDnHandle_t handle = nullptr;
    checkLibrary(cusolverDnCreate(&handle), "its start");
    solver_.reset(handle, cusolverDnDestroy);
    checkLibrary(cusolverDnSetStream(handle, stream), "choosing a stream");
    return handle;
  }

  // The first tile of a matrix is its largest, so this does not wait between tiles.
  void reserve(std::size_t deviceBytes, std::size_t hostBytes) {
    if (deviceBytes <= workspaceBytes_ && hostBytes <= hostWorkspace_.size()) return;
    if (workspace_) queue_->wait();
    workspace_ = device_.allocate(deviceBytes);
    workspaceBytes_ = deviceBytes;
    hostWorkspace_.resize(hostBytes);
  }

  WorkDevice device_;
  WorkQueue* queue_;
  std::shared_ptr<std::byte> workspace_;
  std::size_t workspaceBytes_ = 0;
  std::vector<std::byte> hostWorkspace_;
  std::shared_ptr<cublasContext> blas_;
  std::shared_ptr<cusolverDnContext> solver_;
};

}  // namespace
}  // namespace penstock::linalg

penstock::linalg::Blas* penstockNewCudaBlas(const penstock::WorkDevice& device, penstock::WorkQueue& queue) {
  return new penstock::linalg::CudaBlas(device, queue);
}
