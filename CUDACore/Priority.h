#pragma once

namespace penstock::cuda {

// The cudaLaunchAttributePriority for a long kernel that fills the card: all other work of the job goes ahead of it.
// Otherwise each slot's later kernels wait behind every slot's long one, and all slots reach the host together.
inline constexpr int bulkPriority = -1;

}  // namespace penstock::cuda
