#pragma once

#include <cublas_v2.h>
#include <cusolverDn.h>

#include <string>

#include "Framework/Error.h"
#include "Plugins/Linalg/Precision.h"

namespace penstock::linalg {

inline void checkLibrary(cublasStatus_t status, const char* action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw Error(std::string("cuBLAS failed at ") + action + ": " + cublasGetStatusString(status));
}

inline void checkLibrary(cusolverStatus_t status, const char* action) {
  if (status == CUSOLVER_STATUS_SUCCESS) return;
  throw Error(std::string("cuSOLVER failed at ") + action + ", with status " + std::to_string(status));
}

inline cudaDataType cudaTypeOf(Precision precision) {
  return precision == Precision::Float32 ? CUDA_R_32F : CUDA_R_64F;
}

}  // namespace penstock::linalg
