#include "Plugins/Spectro/Spots/DeviceStamps.h"
#include "Plugins/Spectro/Warp.cuh"

namespace penstock::spectro {
namespace {

// Where one warp's tables lie in shared memory.
struct StampTables {
  int edges;  // of the columns, then of the rows
  int integrals;
  int mixed;
  int size;

  __host__ __device__ explicit StampTables(const PsfFormat& psf)
      : edges(psf.stampWidth() + psf.stampHeight() + 2),
        integrals(psf.quantities()),
        mixed(integrals + edges * (1 + (psf.degreeX > psf.degreeY ? psf.degreeX : psf.degreeY))),
        size(mixed + (psf.degreeY + 1) * psf.stampWidth()) {}
};

__global__ void drawStamps(DeviceSpots spots, DeviceStamps stamps, int count) {
  if (warpInGrid() >= count) return;
  const PsfFormat& psf = spots.layout.psf;
  const int spot = stamps.firstSpot + warpInGrid();
  const int width = psf.stampWidth();
  const StampTables tables(psf);
  double* quantities = dynamicShared() + warpInBlock() * tables.size;
  double* integrals = quantities + tables.integrals;
  double* mixed = quantities + tables.mixed;

  for (int which = laneNumber(); which < psf.quantities(); which += lanes)
    quantities[which] = spots.layout.quantity(spots.coefficients.data(), spot, which);
  __syncwarp();

  const Corner corner = spots.corners[spot];
  for (int edge = laneNumber(); edge < tables.edges; edge += lanes) {
    const bool isColumn = edge <= width;
    const int pixel = isColumn ? corner.x + edge : corner.y + edge - width - 1;
    const double u = (pixel - 0.5 - quantities[isColumn ? centreX : centreY]) / quantities[isColumn ? sigmaX : sigmaY];
    hermiteIntegrals(u, isColumn ? psf.degreeX : psf.degreeY, integrals + edge, tables.edges);
  }
  __syncwarp();

  const Walk start(width);
  for (Walk walk = start; walk.row <= psf.degreeY; walk.advance()) {
    const double* amplitudes = quantities + firstAmplitude + walk.row * (psf.degreeX + 1);
    const double* edge = integrals + walk.column;
    double sum = 0;
    for (int order = 0; order <= psf.degreeX; ++order, edge += tables.edges)
      sum += amplitudes[order] * (edge[1] - edge[0]);
    mixed[walk.index()] = sum;
  }
  __syncwarp();

  double* stamp = stamps[spot];
  double total = 0;
  for (Walk walk = start; walk.row < psf.stampHeight(); walk.advance()) {
    const double* edge = integrals + width + 1 + walk.row;
    double sum = 0;
    for (int order = 0; order <= psf.degreeY; ++order, edge += tables.edges)
      sum += mixed[order * width + walk.column] * (edge[1] - edge[0]);
    total += stamp[walk.index()] = sum > 0 ? sum : 0;
  }
  const double scale = stampScale(sumOverLanes(total));
  for (int pixel = laneNumber(); pixel < stamps.pixels; pixel += lanes)
    stamp[pixel] = scale > 0 ? stamp[pixel] * scale : 0;
}

}  // namespace

DeviceStamps renderStamps(const Stream& stream, const DeviceSpots& spots, int firstFibre, int fibres, double* memory) {
  constexpr std::size_t plainSharedBytes = 48 << 10;
  const DeviceStamps stamps{memory, spots.layout.psf.stampPixels(), spots.layout.spot(firstFibre, 0)};
  const int count = spots.layout.spot(fibres, 0);
  const std::size_t warpBytes = StampTables(spots.layout.psf).size * sizeof(double);
  const auto warps = static_cast<unsigned>(std::min<std::size_t>(4, plainSharedBytes / warpBytes));
  gpu::Shape shape = warpsFor(count, warps);
  shape.sharedBytes = warps * warpBytes;
  gpu::launch(stream, shape, drawStamps, spots, stamps, count);
  return stamps;
}

}  // namespace penstock::spectro
