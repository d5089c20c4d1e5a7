#include <algorithm>

#include "CUDACore/internal/Architectures.h"

namespace penstock::gpu {

int oldestArchitecture() { return std::min({__CUDA_ARCH_LIST__}) / 10; }

}  // namespace penstock::gpu
