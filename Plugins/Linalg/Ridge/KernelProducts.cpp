#include "Plugins/Linalg/Ridge/KernelProducts.h"

#include <algorithm>

#include "Plugins/Linalg/Ridge/Problem.h"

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
      kernel[centre] = gaussian(point, &centres[centre * shape.features].value, shape.features, shape.exponentScale);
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
