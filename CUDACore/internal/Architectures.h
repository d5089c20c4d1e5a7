#pragma once

namespace penstock::gpu {

// The least compute capability that this build has kernels for, such as 75.
int oldestArchitecture();

}  // namespace penstock::gpu
