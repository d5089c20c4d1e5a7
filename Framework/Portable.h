#pragma once

// Marks a function that both the CPU reference and a kernel call.
#ifdef __CUDACC__
#define PENSTOCK_HOST_DEVICE __host__ __device__
#else
#define PENSTOCK_HOST_DEVICE
#endif

namespace penstock::detail {

// Raised whenever plugins have to be compiled again.
constexpr int interfaceVersion = 4;

}  // namespace penstock::detail
