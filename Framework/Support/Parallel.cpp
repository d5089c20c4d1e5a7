#include "Framework/Parallel.h"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>

namespace penstock {

void parallelFor(std::size_t count, const std::function<void(std::size_t)>& work) {
  tbb::parallel_for(std::size_t{0}, count, work);
}

unsigned coreCount() { return static_cast<unsigned>(tbb::info::default_concurrency()); }

}  // namespace penstock
