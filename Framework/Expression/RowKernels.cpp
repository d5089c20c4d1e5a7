#include "Framework/Expression/RowKernels.h"

#include <map>

namespace penstock::expression {
namespace {

std::map<std::string, std::shared_ptr<const RowKernels>>& kernelsByBackend() {
  static std::map<std::string, std::shared_ptr<const RowKernels>> all;
  return all;
}

}  // namespace

bool registerRowKernels(const std::string& backend, std::shared_ptr<const RowKernels> kernels) {
  kernelsByBackend()[backend] = std::move(kernels);
  return true;
}

std::shared_ptr<const RowKernels> rowKernelsOf(const std::string& backend) {
  const auto found = kernelsByBackend().find(backend);
  return found == kernelsByBackend().end() ? nullptr : found->second;
}

}  // namespace penstock::expression
