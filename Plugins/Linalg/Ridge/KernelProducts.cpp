#include "Plugins/Linalg/Ridge/KernelProducts.h"

#include <algorithm>
#include <cmath>

namespace penstock::linalg {

// Always in float64.
void kernelProductsOnHost(const KernelShape& shape, ConstView<PointRows> rows,
                          std::span<const CentreCoordinate> centres, std::span<const CentreWeight> weights,
                          View<KernelSums> fitted, View<KernelSums> projected) {
  std::fill_n(projected.value, projected.size, 0);
  std::vector<double> kernel(shape.centres);
  for (std::size_t row = 0; row < rows.size / shape.rowWords(); ++row) {
    const double* point = rows.value + row * shape.rowWords();
    for (std::size_t centre = 0; centre < shape.centres; ++centre) {
      double distance = 0;
      for (std::size_t feature = 0; feature < shape.features; ++feature) {
        distance += std::pow(point[feature] - centres[centre * shape.features + feature].value, 2);
      }
      kernel[centre] = std::exp(shape.exponentScale * distance);
    }
    for (std::size_t target = 0; target < shape.targets; ++target) {
      double sum = point[shape.features + target];
      for (std::size_t centre = 0; centre < shape.centres; ++centre)
        sum += kernel[centre] * weights[centre * shape.targets + target].value;
      fitted.value[row * shape.targets + target] = sum;
      for (std::size_t centre = 0; centre < shape.centres; ++centre)
        projected.value[centre * shape.targets + target] += kernel[centre] * sum;
    }
  }
}

}  // namespace penstock::linalg
