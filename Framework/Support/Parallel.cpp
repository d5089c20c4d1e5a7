#include "Framework/Parallel.h"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <future>

#include "Framework/Support/Executor.h"
#include "Framework/Support/HostLimits.h"
#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace penstock {
namespace {

// Outside a job, oneTBB takes every core of the CPU set.
bool ignoresQuota() {
  static const int all = tbb::info::default_concurrency();
  return detail::hostLimits().cores < static_cast<unsigned>(all) && tbb::this_task_arena::max_concurrency() == all;
}

}  // namespace

void parallelFor(std::size_t count, const std::function<void(std::size_t)>& work) {
  if constexpr (detail::underThreadSanitizer) {
    const auto everyOther = [&](std::size_t first) {
      for (std::size_t index = first; index < count; index += 2) work(index);
    };
    std::future<void> odd = std::async(std::launch::async, everyOther, 1);
    everyOther(0);
    odd.get();
  } else {
    // Otherwise a caller that holds a lock could take on a task of an outer loop, which then waits for that lock.
    const auto loop = [&] { tbb::this_task_arena::isolate([&] { tbb::parallel_for(std::size_t{0}, count, work); }); };
    ignoresQuota() ? tbb::task_arena(static_cast<int>(coreCount())).execute(loop) : loop();
  }
}

unsigned coreCount() {
  return std::min(static_cast<unsigned>(tbb::info::default_concurrency()), detail::hostLimits().cores);
}

void copyPastCaches(std::span<const std::byte> bytes, std::byte* to) {
#ifdef __SSE2__
  constexpr std::size_t lineBytes = 64;
  constexpr std::size_t leastWorthIt = 4096;
  if (bytes.size() >= leastWorthIt) {
    const std::size_t head = -reinterpret_cast<std::uintptr_t>(to) % lineBytes;
    const std::size_t end = head + (bytes.size() - head) / lineBytes * lineBytes;
    std::memcpy(to, bytes.data(), head);
    for (std::size_t offset = head; offset < end; offset += sizeof(__m128i)) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(to + offset),
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(&bytes[offset])));
    }
    _mm_sfence();
    bytes = bytes.subspan(end);
    to += end;
  }
#endif
  std::ranges::copy(bytes, to);
}

void preferHugePages(void* start, std::size_t bytes) {
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(start) % hugePageBytes;
  if (bytes >= skipped + hugePageBytes)
    madvise(static_cast<char*>(start) + skipped, (bytes - skipped) / hugePageBytes * hugePageBytes, MADV_HUGEPAGE);
}

std::shared_ptr<std::byte> mapAtHugePage(std::size_t bytes) {
  const std::size_t room = bytes + hugePageBytes;
  void* const start = mmap(nullptr, room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return nullptr;
  return {static_cast<std::byte*>(start) + -reinterpret_cast<std::uintptr_t>(start) % hugePageBytes,
          [start, room](std::byte* /*aligned*/) { munmap(start, room); }};
}

}  // namespace penstock
