#include "Plugins/Linalg/Dense/Blas.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <filesystem>

#include "Framework/Error.h"

namespace penstock::linalg {
namespace {

// The folder above the plugins. It is found at once, since a relative path would not survive a change of directory.
const std::filesystem::path libraryFolder = [] {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&hostLapack), &self);
  std::error_code unknown;  // loading then fails, and says so
  return std::filesystem::absolute(self.dli_fname, unknown).parent_path() / "..";
}();

// The library is never closed.
template <class Function>
Function* loadEntry(const char* library, const char* entry, const char* advice) {
  void* loaded = dlopen((libraryFolder / library).c_str(), RTLD_NOW);
  void* function = loaded != nullptr ? dlsym(loaded, entry) : nullptr;
  if (function == nullptr) throw Error(fmt::format("cannot load {}: {}; {}", library, dlerror(), advice));
  return reinterpret_cast<Function*>(function);
}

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
  static auto* const entry = loadEntry<decltype(penstockHostLapack)>("libPenstockLinalgLapack.so", "penstockHostLapack",
                                                                     "the CPU's routines need OpenBLAS");
  return *entry();
}

std::unique_ptr<Blas> makeBlas(const std::string& backend, const WorkDevice& device, WorkQueue& queue) {
  if (backend != "cuda") return std::make_unique<QueuedLapack>(queue);
  static auto* const entry = loadEntry<decltype(penstockNewCudaBlas)>(
      "libPenstockLinalgCublas.so", "penstockNewCudaBlas", "put the folder of cuBLAS and cuSOLVER in LD_LIBRARY_PATH");
  return std::unique_ptr<Blas>(entry(device, queue));
}

}  // namespace penstock::linalg
