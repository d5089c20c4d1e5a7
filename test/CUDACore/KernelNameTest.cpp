#include "CUDACore/internal/KernelName.h"

#include <gtest/gtest.h>

namespace penstock::gpu {
namespace {

TEST(KernelName, LosesTheHashOfAnAnonymousNamespace) {
  EXPECT_EQ(stableKernelName("_ZN8penstock3gpu43_GLOBAL__N__0a1b2c3d_10_Offsets_cu_1122334a4scanEPKj"), "gpu::scan");
}

TEST(KernelName, KeepsTemplateArguments) {
  EXPECT_EQ(stableKernelName("_ZN5pixel3fitILi4ELb1EEEvPf"), "pixel::fit<4, true>");
  EXPECT_EQ(stableKernelName("_ZN8penstock3gpu16forEachRowKernelIZNKS_7example5Scale7acquireERNS_5BatchEEUljE_EEvNS_"
                             "10DeviceRowsET_"),
            "gpu::forEachRowKernel<example::Scale::acquire::{lambda#1}>");
}

TEST(KernelName, LosesTheVersionOfCub) {
  EXPECT_EQ(stableKernelName("_ZN3cub17CUB_300001_SM_9006detail4scanEv"), "cub::detail::scan");
}

TEST(KernelName, LeavesAPlainNameAlone) { EXPECT_EQ(stableKernelName("sm90_gemm_128x64"), "sm90_gemm_128x64"); }

}  // namespace
}  // namespace penstock::gpu
