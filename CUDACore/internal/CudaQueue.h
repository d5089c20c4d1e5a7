#pragma once

#include <cuda_runtime.h>

#include <atomic>
#include <map>
#include <memory>

#include "Framework/Backend/Queue.h"

namespace penstock::gpu {

// During --trace and `penstock audit`.
inline std::atomic<bool> isCuptiWatching = false;

// A non-blocking stream.
class CudaQueue : public Queue {
 public:
  explicit CudaQueue(int device, QueuePriority priority = QueuePriority::Normal);
  CudaQueue(int device, cudaStream_t borrowed) : device_(device), stream_(borrowed), ownsStream_(false) {}
  CudaQueue(const CudaQueue&) = delete;
  CudaQueue& operator=(const CudaQueue&) = delete;
  ~CudaQueue() override;

  cudaStream_t stream() const { return stream_; }

  void activate() override;
  NativeStream native() const override { return {device_, reinterpret_cast<std::uintptr_t>(stream_)}; }
  void copyToDevice(std::byte* device, const std::byte* pinned, std::size_t bytes) override;
  void copyAllToDevice(std::span<const PinnedCopy> copies) override;
  void fill(std::byte* device, std::uint8_t value, std::size_t bytes) override;
  void pack(std::span<const PackedRange> ranges) override;
  void gather(const GatheredEvents& events, std::span<const GatheredColumn> columns) override;
  void notify(std::function<void()> done) override;
  void throwIfFaulted() override;
  void wait() override;
  void record(std::size_t recording, const std::function<void()>& work) override;
  void replay(std::size_t recording) override;
  Marker mark() override;
  void await(const Marker& marker) override;
  void copyLines(const LineCopy& lines) override;
  void runOnHost(std::function<void()> work) override;

 private:
  using Graph = std::unique_ptr<CUgraph_st, decltype(&cudaGraphDestroy)>;

  static void CUDART_CB onStreamDone(cudaStream_t stream, cudaError_t status, void* queue);

  int device_;
  cudaStream_t stream_ = nullptr;
  bool ownsStream_ = true;
  std::function<void()> done_;
  cudaError_t status_ = cudaSuccess;
  std::map<std::size_t, std::shared_ptr<CUgraphExec_st>> recordings_;
};

}  // namespace penstock::gpu
