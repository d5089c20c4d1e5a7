#pragma once

#include <cuda_runtime.h>

#include "Plugins/Linalg/Dense/HostCopy.h"

namespace penstock::linalg {

// As Blas::copy.
void copyOnDevice(cudaStream_t stream, const MatrixView& from, const MatrixView& to, Part part);

// As Blas::changeOrder.
void changeOrderOnDevice(cudaStream_t stream, const MatrixView& matrix);

// b = l⁻¹ b by plain substitution, for a lower triangle of a hundred rows or so. It takes few multiprocessors.
void substituteOnDevice(cudaStream_t stream, const MatrixView& l, const MatrixView& b);

// Follows cuSOLVER's POTRF, whose `info` is on the device, and sets *badMinor as Blas::potrf says.
void findBadMinor(cudaStream_t stream, const MatrixView& factor, const int* info, std::int64_t offset,
                  std::int64_t* badMinor);

}  // namespace penstock::linalg
