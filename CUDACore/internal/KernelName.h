#pragma once

#include <string>

namespace penstock::cuda {

// A kernel's name without what changes from build to build: hashes of paths, CUB's version and parameter lists.
// Such as "cuda::forEachRowKernel<example::Scale::acquire::{lambda#1}>".
std::string stableKernelName(const char* mangled);

}  // namespace penstock::cuda
