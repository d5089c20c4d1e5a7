// The normal equations of each patch, and their solution: the deconvolved flux.

#include "Plugins/Spectro/Extraction/Cuda/Chunk.cuh"

namespace penstock::spectro {
namespace {

// A stretch of one stamp times its pixels' weights, in a warp's registers. DESI's stamps are one stretch long.
class WeightedStretch {
 public:
  static constexpr int perLane = 6;
  static constexpr int pixels = perLane * lanes;

  // Also adds this lane's part of the spot's weight, and of its right-hand side.
  __device__ WeightedStretch(const Chunk& chunk, const Box& box, int spot, int firstPixel, double& spotWeight,
                             double& projection)
      : width_(chunk.spots.layout.psf.stampWidth()),
        height_(chunk.spots.layout.psf.stampHeight()),
        stamps_(chunk.stamps.values + firstPixel + laneNumber()) {
    const Image image = chunk.image();
    const Corner corner = chunk.spots.corners[spot];
    const float perWidth = 1.0F / static_cast<float>(width_);
#pragma unroll
    for (int index = 0; index < perLane; ++index) {
      const int pixel = firstPixel + index * lanes + laneNumber();
      const int row = static_cast<int>((static_cast<float>(pixel) + 0.5F) * perWidth);
      const int column = pixel - row * width_;
      places_[index] = packed(column, row);
      values_[index] = 0;
      const int x = corner.x + column;
      const int y = corner.y + row;
      if (row >= height_ || !box.hasRow(y)) continue;
      const double weight = image.weight(x, y);
      const double value = image.value(x, y);
      values_[index] = weight * chunk.stamps[spot][pixel];
      spotWeight += values_[index];
      projection += weight == 0 ? 0 : values_[index] * value;
    }
  }

  // Each lane names another stamp: where it starts among the chunk's stamps, and how far its corner is from this one's.
  // It gets back the overlap with that stamp. The whole warp works on each, four at a time.
  __device__ double overlaps(bool isWanted, int start, int shiftX, int shiftY) const {
    const bool touches = isWanted && abs(shiftX) < width_ && abs(shiftY) < height_;
    const int origin = touches ? start - shiftY * width_ - shiftX : 0;
    const int shift = touches ? packed(shiftX, shiftY) : 0;
    unsigned waiting = __ballot_sync(allLanes, touches);
    int turn = __popc(waiting & ((1U << laneNumber()) - 1));
    double own = 0;
    for (; waiting != 0; turn -= 4) {
      double sums[4];
#pragma unroll
      for (double& sum : sums) {
        const int last = waiting != 0 ? packed(width_ - 1, height_ - 1) : -1;
        const int holder = takeLowest(waiting) & (lanes - 1);
        sum = partOfOverlap(__shfl_sync(allLanes, origin, holder), __shfl_sync(allLanes, shift, holder), last);
      }
      const double total = sumOverLanes<8>(exchange(exchange(sums[0], sums[2], 16), exchange(sums[1], sums[3], 16), 8));
      const double fetched = __shfl_sync(allLanes, total, (turn & 3) * 8);
      if (touches && isBelow(turn, 4)) own = fetched;
    }
    return own;
  }

 private:
  // Two coordinates in one word, so that one subtraction and their sign bits compare both.
  __device__ static int packed(int x, int y) { return y * 0x10000 + x; }
  static constexpr unsigned signBits = 0x80008000;

  // `last` is the place of the other stamp's last pixel.
  __device__ double partOfOverlap(int origin, int shift, int last) const {
    const double* other = stamps_ + origin;
    double sum = 0;
#pragma unroll
    for (int index = 0; index < perLane; ++index) {
      const int place = places_[index] - shift;
      const bool isInside = ((place | (last - place)) & signBits) == 0;
      sum += values_[index] * (isInside ? __ldg(other + index * lanes) : 0.0);
    }
    return sum;
  }

  // One step of two sums at once: lanes with this bit clear go on with the first, and the others with the second.
  __device__ static double exchange(double first, double second, int bit) {
    const bool takesSecond = (laneNumber() & bit) != 0;
    return (takesSecond ? second : first) + __shfl_xor_sync(allLanes, takesSecond ? first : second, bit);
  }

  int width_;
  int height_;
  const double* stamps_;
  double values_[perLane];
  int places_[perLane];
};

// A block for each tile row of each patch, and a warp for each row.
__global__ void __launch_bounds__(tileSize* lanes, 2) formRows(Chunk chunk) {
  const int index = blockIdx.x / chunk.sizes.unknownTiles;
  const int tileRow = blockIdx.x % chunk.sizes.unknownTiles;
  if (!chunk.isTried(index)) return;
  const Layout& layout = chunk.spots.layout;
  const Patch patch = chunk.patch(index);
  const TileBand normal = chunk.normal(index);
  if (tileRow >= normal.order) return;
  const int row = tileRow * tileSize + warpInBlock();
  const int firstColumn = normal.firstColumn(tileRow) * tileSize;
  const int endColumn = (tileRow + 1) * tileSize;
  const bool isUnknown = row < patch.unknowns(layout);
  const int firstFormed = max(0, row - patch.bandwidth);
  for (int column = firstColumn + laneNumber(); column < endColumn; column += lanes) {
    if (!isUnknown || column < firstFormed || column > row) normal.value(row, column) = column == row ? 1 : 0;
  }

  double spotWeight = 0;
  double projection = 0;
  for (int pixel = 0; isUnknown && pixel < chunk.stamps.pixels; pixel += WeightedStretch::pixels) {
    const int spot = patch.spot(layout, row);
    const Corner corner = chunk.spots.corners[spot];
    const WeightedStretch stretch(chunk, patch.box, spot, pixel, spotWeight, projection);
    for (int first = firstFormed; first <= row; first += lanes) {
      const int column = first + laneNumber();
      const int partner = patch.spot(layout, min(column, row));
      const Corner other = chunk.spots.corners[partner];
      const double overlap = stretch.overlaps(column <= row, (partner - chunk.stamps.firstSpot) * chunk.stamps.pixels,
                                              other.x - corner.x, other.y - corner.y);
      if (column <= row) normal.value(row, column) = overlap + (pixel == 0 ? 0 : normal.value(row, column));
    }
  }
  spotWeight = sumOverLanes(spotWeight);
  projection = sumOverLanes(projection);
  if (laneNumber() != 0) return;
  chunk.spotWeight(index)[row] = spotWeight;
  chunk.flux(index)[row] = projection;
}

// A warp for each patch.
__global__ void solvePatches(Chunk chunk) {
  const int index = warpInGrid();
  if (index >= chunk.patches || !chunk.isTried(index)) return;
  const TileBand normal = chunk.normal(index);
  const int unknowns = chunk.patch(index).unknowns(chunk.spots.layout);
  const double* weights = chunk.spotWeight(index);
  double largest = 0;
  for (int row = laneNumber(); row < unknowns; row += lanes) largest = fmax(largest, weights[row]);
  largest = gpu::greatestOverLanes(largest);
  for (int row = laneNumber(); row < unknowns; row += lanes)
    normal.value(row, row) += damping(weights[row], largest, chunk.options.regularisationFor(chunk.attempt));
  __syncwarp();
  if (!factor(normal)) chunk.fail(index);
  solve(normal, chunk.flux(index));
}

}  // namespace

void formEquations(const Stream& stream, const Chunk& chunk) {
  gpu::launch(stream, warpsFor(chunk.patches * chunk.sizes.vectorValues(), tileSize), formRows, chunk);
}

void solveEquations(const Stream& stream, const Chunk& chunk) {
  gpu::launch(stream, warpsFor(chunk.patches, 1), solvePatches, chunk);
}

}  // namespace penstock::spectro
