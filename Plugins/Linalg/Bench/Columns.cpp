#include <cusparse.h>
#include <fmt/format.h>

#include <cmath>

#include "Framework/Random.h"
#include "Framework/WorkQueue.h"
#include "Plugins/Linalg/Bench/Bench.h"
#include "Plugins/Linalg/Columns/SolveOnDevice.h"
#include "Plugins/Linalg/Libraries/Status.h"

namespace penstock::linalg {
namespace {

void checkSparse(cusparseStatus_t status) {
  if (status != CUSPARSE_STATUS_SUCCESS) throw Error(std::string("cuSPARSE failed: ") + cusparseGetErrorString(status));
}

template <class Real>
class ColumnBench {
 public:
  explicit ColumnBench(const CommandLine& line)
      : columns_(static_cast<int>(line.integer("columns", 1, 1 << 20).value_or(24576))),
        levels_(static_cast<int>(line.integer("levels", 1, mostLevels).value_or(63))),
        blockSize_(static_cast<int>(line.integer("block-size", 0, largestBlockSize).value_or(0))),
        repeats_(line.integer("repeats", 1, 100000).value_or(101)),
        words_(std::size_t{1} * columns_ * levels_),
        arrayWords_((words_ + 63) / 64 * 64),
        onHost_(arrays * arrayWords_) {
    if (!isBlockSize(blockSize_)) throw UsageError("--block-size must be a multiple of 32");
    checkLibrary(cublasCreate(&blas_), "its start");
    checkSparse(cusparseCreate(&sparse_));
    gpu::check(cudaMemset(filler_.get(), 0, fillerBytes), "filling memory");
  }
  ColumnBench(const ColumnBench&) = delete;
  ColumnBench& operator=(const ColumnBench&) = delete;
  ~ColumnBench() {
    cusparseDestroy(sparse_);
    cublasDestroy(blas_);
  }

  void run() {
    fmt::print("{}, {}, {} columns of {} levels; the cache is flushed before each run\n", device_.name(),
               nameOf(precisionOf<Real>), columns_, levels_);
    for (const bool penta : {false, true}) {
      bytes_ = (penta ? 7 : 5) * words_ * sizeof(Real);
      copySeconds_ = time([&] { copy(working_.get(), original_.get(), bytes_ / 2); });
      print(fmt::format("device copy, {:.1f} MB read and written", bytes_ / 1e6), copySeconds_);
      for (const bool interleaved : {false, true}) {
        makeSystems(penta, interleaved);
        const char* layout = interleaved ? "interleaved" : "level-fastest";
        timeOurs(fmt::format("{}, {}", penta ? "pentadiagonal" : "Thomas", layout), ColumnMethod::Thomas);
        if (!interleaved)
          timeOurs(fmt::format("{}, in groups of 16", penta ? "pentadiagonal" : "Thomas"), ColumnMethod::Thomas, 16);
        if (penta) continue;
        timeOurs(fmt::format("PCR, {}", layout), ColumnMethod::CyclicReduction);
        if (levels_ >= 3) interleaved ? timeSparseInterleaved() : timeSparseStrided();
      }
    }
  }

 private:
  enum Place : std::uint8_t { SecondLower, Lower, Diagonal, Upper, SecondUpper, RightHandSide, Solution, arrays };
  static constexpr std::size_t fillerBytes = std::size_t{512} << 20;

  static void copy(void* to, const void* from, std::size_t bytes) {
    gpu::check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault), "copying");
  }
  Real* array(Place place) const { return reinterpret_cast<Real*>(working_.get()) + place * arrayWords_; }

  BandedSystems<Real> systemsIn(Real* base) const {
    const auto at = [&](Place place) { return base + place * arrayWords_; };
    return {columns_,
            levels_,
            0,
            penta_ ? at(SecondLower) : nullptr,
            at(Lower),
            at(Diagonal),
            at(Upper),
            penta_ ? at(SecondUpper) : nullptr,
            strides_,
            at(RightHandSide),
            at(Solution),
            strides_};
  }

  // cuSPARSE wants zeros outside the matrix.
  void makeSystems(bool penta, bool interleaved) {
    penta_ = penta;
    strides_ = interleaved ? ColumnStrides::interleaved(columns_) : ColumnStrides::levelFastest(levels_);
    for (std::size_t word = 0; word < onHost_.size(); ++word) {
      onHost_[word] = word / arrayWords_ == Diagonal ? 5 + uniformAt(1, word) : uniformAt(1, word);
    }
    for (std::int64_t column = 0; column < columns_; ++column) {
      onHost_[Lower * arrayWords_ + column * strides_.column] = 0;
      onHost_[Upper * arrayWords_ + column * strides_.column + (levels_ - 1) * strides_.level] = 0;
    }
    copy(original_.get(), onHost_.data(), onHost_.size() * sizeof(Real));
    solveColumnsOnHost(systemsIn(onHost_.data()), 0, columns_);
  }

  // cuSPARSE overwrites its inputs, so they are restored. Reading a large array then leaves the cache with nothing of
  // ours, and with nothing to write back.
  double time(const std::function<void()>& work) {
    return medianSeconds(repeats_, work, [&] {
      copy(working_.get(), original_.get(), onHost_.size() * sizeof(Real));
      auto* filler = reinterpret_cast<float*>(filler_.get());
      checkLibrary(cublasSetPointerMode(blas_, CUBLAS_POINTER_MODE_DEVICE), "setting its mode");
      checkLibrary(cublasSasum(blas_, fillerBytes / sizeof(float) - 1, filler + 1, 1, filler), "summing");
    });
  }

  void print(const std::string& name, double seconds) const {
    fmt::print("{:42} {:8.2f} us {:7.0f} GB/s {:6.1f}% of the copy\n", name, seconds * 1e6, bytes_ / seconds / 1e9,
               100 * copySeconds_ / seconds);
  }

  void report(const std::string& name, Place result, const std::function<void()>& work) {
    const double seconds = time(work);
    std::vector<Real> found(words_);
    gpu::check(cudaMemcpy(found.data(), array(result), words_ * sizeof(Real), cudaMemcpyDefault), "copying");
    for (std::size_t word = 0; word < words_; ++word) {
      if (std::abs(found[word] - onHost_[Solution * arrayWords_ + word]) < 8 * std::numeric_limits<Real>::epsilon())
        continue;
      throw Error(fmt::format("{} differs from the CPU at word {}", name, word));
    }
    print(name, seconds);
  }

  void timeOurs(const std::string& name, ColumnMethod method, int groupColumns = 0) {
    BandedSystems<Real> systems = systemsIn(array(SecondLower));
    systems.groupColumns = groupColumns;
    systems.bandStrides.group = systems.vectorStrides.group = groupColumns * strides_.column;
    systems.status = reinterpret_cast<std::int32_t*>(status_.get());
    report(name, Solution, [&] { solveColumnsOnDevice(nullptr, systems, {method, blockSize_}); });
  }

  void timeSparseStrided() {
    std::size_t bytes = 0;
    checkSparse(choose<Real>(cusparseSgtsv2StridedBatch_bufferSizeExt, cusparseDgtsv2StridedBatch_bufferSizeExt)(
        sparse_, levels_, array(Lower), array(Diagonal), array(Upper), array(RightHandSide), columns_, levels_,
        &bytes));
    const auto workspace = device_.allocate(bytes);
    report("cuSPARSE gtsv2StridedBatch", RightHandSide, [&] {
      checkSparse(choose<Real>(cusparseSgtsv2StridedBatch, cusparseDgtsv2StridedBatch)(
          sparse_, levels_, array(Lower), array(Diagonal), array(Upper), array(RightHandSide), columns_, levels_,
          workspace.get()));
    });
  }

  void timeSparseInterleaved() {
    constexpr int thomas = 0;  // the fastest of its three algorithms, as it does not pivot
    std::size_t bytes = 0;
    checkSparse(choose<Real>(cusparseSgtsvInterleavedBatch_bufferSizeExt, cusparseDgtsvInterleavedBatch_bufferSizeExt)(
        sparse_, thomas, levels_, array(Lower), array(Diagonal), array(Upper), array(RightHandSide), columns_, &bytes));
    const auto workspace = device_.allocate(bytes);
    report("cuSPARSE gtsvInterleavedBatch", RightHandSide, [&] {
      checkSparse(choose<Real>(cusparseSgtsvInterleavedBatch, cusparseDgtsvInterleavedBatch)(
          sparse_, thomas, levels_, array(Lower), array(Diagonal), array(Upper), array(RightHandSide), columns_,
          workspace.get()));
    });
  }

  int columns_;
  int levels_;
  int blockSize_;
  std::int64_t repeats_;
  std::size_t words_;
  std::size_t arrayWords_;
  std::vector<Real> onHost_;
  WorkDevice device_{"cuda", 0};
  std::shared_ptr<std::byte> original_ = device_.allocate(onHost_.size() * sizeof(Real));
  std::shared_ptr<std::byte> working_ = device_.allocate(onHost_.size() * sizeof(Real));
  std::shared_ptr<std::byte> status_ = device_.allocate(columns_ * sizeof(std::int32_t));
  std::shared_ptr<std::byte> filler_ = device_.allocate(fillerBytes);
  cublasHandle_t blas_ = nullptr;
  cusparseHandle_t sparse_ = nullptr;
  bool penta_ = false;
  ColumnStrides strides_{};
  std::size_t bytes_ = 0;
  double copySeconds_ = 0;
};

}  // namespace

void benchColumns(const CommandLine& line, Precision precision) {
  withReal(precision, [&]<class Real>(Real) { ColumnBench<Real>(line).run(); });
}

}  // namespace penstock::linalg
