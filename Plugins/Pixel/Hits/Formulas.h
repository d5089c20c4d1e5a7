#pragma once

// One cluster to one hit. The order of the operations decides the last bit, and is that of docs/tracking/pixel-hits.md.

#include <cmath>
#include <cstdint>

#include "CUDACore/Arithmetic.h"
#include "DataFormats/Clusters.h"
#include "DataFormats/Hits.h"
#include "DataFormats/PixelConditions.h"

namespace penstock::pixel {

// Pixels at the border of a readout chip have twice the pitch. Edges are in pitches.
struct RowAxis {
  static constexpr int last = moduleRows - 1;
  static constexpr float halfWidth = 81;
  static constexpr float borderError = 0.0050F;
  PENSTOCK_HOST_DEVICE static int isBig(int row) { return row == 79 || row == 80 ? 1 : 0; }
  PENSTOCK_HOST_DEVICE static int lowerEdge(int row) { return row + (row > 79 ? 1 : 0) + (row > 80 ? 1 : 0); }
};

struct ColumnAxis {
  static constexpr int last = moduleColumns - 1;
  static constexpr float halfWidth = 216;
  static constexpr float borderError = 0.0085F;
  PENSTOCK_HOST_DEVICE static int isBig(int column) { return (column + 1) % 52 < 2 ? 1 : 0; }
  PENSTOCK_HOST_DEVICE static int lowerEdge(int column) {
    return column + 2 * (column / 52) + (column % 52 > 0 ? 1 : 0);
  }
};

struct AxisExtent {
  int least;
  int greatest;
  float balance;
  int eighths;
};

struct AxisMeasurement {
  float position;
  float variance;
  std::int16_t size;
};

template <class Axis>
PENSTOCK_HOST_DEVICE AxisMeasurement measure(const AxisExtent& extent, const ModuleGeometry::Axis& axis,
                                             const ModuleGeometry& geometry) {
  const auto [least, greatest, balance, eighths] = extent;
  const int innerStart = Axis::lowerEdge(least + 1);
  const int innerEnd = Axis::lowerEdge(greatest);
  const int bigEnds = Axis::isBig(least) + Axis::isBig(greatest);
  const bool atBorder = least == 0 || greatest == Axis::last;

  const float centre =
      axis.lorentzShift + axis.pitch * (0.5F * static_cast<float>(innerStart + innerEnd) - Axis::halfWidth);
  const float slope = (centre - axis.origin) * gpu::divide(-1.F, geometry.originZ);
  const float predictedWidth = std::fabs(geometry.thickness * slope - axis.lorentzWidth);
  const float width = greatest == least + 1 && predictedWidth <= axis.pitch
                          ? predictedWidth
                          : axis.pitch * 0.5F * static_cast<float>(2 + bigEnds);

  constexpr int greatestSize = 1023;
  const int fullSize = 8 * (innerEnd - innerStart + 2 + bigEnds) - eighths;
  const int size = fullSize < greatestSize ? fullSize : greatestSize;
  const float onePixelError = bigEnds > 0 ? axis.errorOfOneBigPixel : axis.errorOfOnePixel;
  const float error = atBorder ? Axis::borderError : greatest > least ? axis.errorOfSeveralPixels : onePixelError;
  return {greatest == least ? centre : centre + 0.5F * balance * width, error * error,
          static_cast<std::int16_t>(atBorder ? -size : size)};
}

// Approximates atan2(y, x), with 32768 for pi. Track finding's windows are defined on this very polynomial.
PENSTOCK_HOST_DEVICE inline std::int16_t azimuth16(float x, float y) {
  const float sum = std::fabs(x) + std::fabs(y);
  const float ratio = sum > 0 ? gpu::divide(std::fabs(x) - std::fabs(y), sum) : 0;
  const float t = x < 0 ? -ratio : ratio;
  const float w = t * t;
  const float offset =
      t * (-10422.177734375F + w * (3349.97412109375F + w * (-1525.589599609375F + w * 406.64190673828125F)));
  const int angle = (x >= 0 ? 8192 : 24576) + static_cast<int>(offset);
  return static_cast<std::int16_t>(y < 0 ? -angle : angle);
}

// One row of Clusters.
struct Cluster {
  std::uint64_t charge;
  std::uint32_t module;
  AxisExtent rows;
  AxisExtent columns;

  PENSTOCK_HOST_DEVICE static Cluster at(const Clusters::Columns<true>& clusters, std::size_t row) {
    return {
        clusters.charge[row],
        clusters.module[row],
        {clusters.least_row[row], clusters.greatest_row[row], clusters.balance_x[row], clusters.eighths_x[row]},
        {clusters.least_column[row], clusters.greatest_column[row], clusters.balance_y[row], clusters.eighths_y[row]}};
  }
};

PENSTOCK_HOST_DEVICE inline void makeHit(std::size_t row, const Cluster& cluster, const ModuleGeometry& geometry,
                                         const BeamSpot& beamSpot, const Hits::Columns<false>& hits) {
  const AxisMeasurement x = measure<RowAxis>(cluster.rows, geometry.x, geometry);
  const AxisMeasurement y = measure<ColumnAxis>(cluster.columns, geometry.y, geometry);
  float global[3];
  for (int axis = 0; axis < 3; ++axis) {
    global[axis] = geometry.x.direction[axis] * x.position + geometry.y.direction[axis] * y.position +
                   geometry.centre[axis] - beamSpot.position[axis];
  }
  hits.module[row] = static_cast<std::uint16_t>(cluster.module);
  hits.charge[row] = cluster.charge;
  hits.size_x[row] = x.size;
  hits.size_y[row] = y.size;
  hits.x_local[row] = x.position;
  hits.y_local[row] = y.position;
  hits.x_variance[row] = x.variance;
  hits.y_variance[row] = y.variance;
  hits.x[row] = global[0];
  hits.y[row] = global[1];
  hits.z[row] = global[2];
  hits.r[row] = gpu::squareRoot(global[0] * global[0] + global[1] * global[1]);
  hits.iphi[row] = azimuth16(global[0], global[1]);
}

}  // namespace penstock::pixel
