#pragma once

#include <string>

namespace penstock::gpu {

// A kernel's name without what changes from build to build: hashes of paths, CUB's version and parameter lists.
// Such as "gpu::forEachRowKernel<example::ExampleScale::acquire::{lambda#1}>".
std::string stableKernelName(const char* mangled);

}  // namespace penstock::gpu
