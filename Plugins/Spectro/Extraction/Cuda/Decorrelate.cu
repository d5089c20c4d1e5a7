// For each spectrum: its block C of the covariance, the root C^(-1/2), and from that its flux, errors and resolution.

#include "Plugins/Spectro/Extraction/Cuda/Chunk.cuh"
#include "Plugins/Spectro/Extraction/Cuda/TileProducts.cuh"

namespace penstock::spectro {
namespace {

constexpr unsigned denseThreads = stripTiles * lanes;

// Where a block keeps its matrices. With no address, that is shared memory.
struct BlockMemory {
  double* spill;
  std::size_t values;

  __device__ double* get() const { return spill == nullptr ? dynamicShared() : spill + blockIdx.x * values; }
};

// Which unknowns of its patch are the spectrum's bins.
__device__ InverseColumns binsOf(const Chunk& chunk, int spectrum) {
  const Layout& layout = chunk.spots.layout;
  const Patch patch = chunk.patch(spectrum / layout.coreFibres);
  return {patch.firstCoreFibre + spectrum % layout.coreFibres - patch.firstFibre, patch.fibres, layout.patchBins()};
}

__host__ __device__ int ringTiles(const PatchSizes& sizes) {
  return sizes.reach > stripTiles ? sizes.reach : stripTiles;
}

// C = Z^T Z, where Z has the spectrum's columns of L^-1. Z passes through a ring, and is never whole.
__global__ void __launch_bounds__(denseThreads, 4) formCovariances(Chunk chunk, BlockMemory memory) {
  const int spectrum = blockIdx.x;
  const int index = spectrum / chunk.spots.layout.coreFibres;
  if (!chunk.isTried(index)) return;
  const TileBand normal = chunk.normal(index);
  const TileBand covariance = chunk.covariance(spectrum);
  const InverseColumns bins = binsOf(chunk, spectrum);
  const int ring = ringTiles(chunk.sizes);
  const TileMatrix recent{memory.get(), ring};

  int started = 0;
  for (int begin = 0; begin < normal.order; begin += ring) {
    const int end = min(begin + ring, normal.order);
    const int summed = started;
    while (started < covariance.order && bins.firstTile(started) < end) ++started;
    for (int row = warpInBlock(); row < started; row += warpsInBlock())
      bins.substitute(normal, row, begin, end, recent, ring);
    __syncthreads();
    symmetricProduct(
        started, end - begin, [&](int row, int inner) { return Tile::load(recent(row, inner)); },
        [&](int row, int column, Tile& tile) {
          double* stored = covariance(max(row, column), min(row, column));
          const bool adds = max(row, column) < summed;
          tile.forEachValue([&](int y, int x, double& value) {
            if (adds) value += stored[column <= row ? placeInTile(y, x) : placeInTile(x, y)];
          });
          column <= row ? tile.store(stored) : tile.storeTransposed(stored);
        });
    __syncthreads();
  }
  const double norm = largestRowSum(covariance.order, covariance);
  if (threadIdx.x == 0) chunk.covarianceNorms[spectrum] = norm;
  if (const int row = bins.count + threadIdx.x; row < covariance.order * tileSize) covariance.value(row, row) = 1;
}

// A warp for each spectrum.
__global__ void factorCovariances(Chunk chunk) {
  const int spectrum = warpInGrid();
  const int index = spectrum / chunk.spots.layout.coreFibres;
  if (spectrum < chunk.spectra() && chunk.isTried(index) && !factor(chunk.covariance(spectrum))) chunk.fail(index);
}

// With C = L L^T, the polar decomposition L^-T = Q U has the root Q as its symmetric factor. `memory` has room for two
// matrices, or three if a product cannot replace its factor. One of the first two is free afterwards.
__device__ TileMatrix inverseRoot(const TileBand& factor, int bins, double covarianceNorm, double* memory) {
  const int order = factor.order;
  const auto matrixAt = [&](int place) { return TileMatrix{memory + place * order * order * tileValues, order}; };
  const auto invertInto = [&](TileMatrix result) {
    for (int row = warpInBlock(); row < order; row += warpsInBlock())
      InverseColumns{0, 1, bins}.substitute(factor, row, 0, order, result, order);
  };
  const TileMatrix square = matrixAt(0);
  TileMatrix unitary = matrixAt(1);
  TileMatrix next = matrixAt(order <= stripTiles ? 1 : 2);
  invertInto(unitary);
  __syncthreads();

  const auto applyStep = [](PolarStep step, bool isDiagonal, Tile& tile) {
    tile.forEachValue(
        [&](int y, int x, double& value) { value = step.slope * value + (isDiagonal && x == y ? step.constant : 0); });
  };
  // The first square gives the bound that the steps follow from, so its own step is applied afterwards.
  PolarSchedule schedule(1, 1);
  for (bool isFirst = true; isFirst || !schedule.isDone(); isFirst = false) {
    const PolarStep step = isFirst ? PolarStep{0, 1} : schedule.next();
    symmetricProduct(
        order, order, [&](int row, int inner) { return Tile::loadTransposed(unitary(inner, row)); },
        [&](int row, int column, Tile& tile) {
          applyStep(step, row == column, tile);
          tile.store(square(row, column));
          if (row != column) tile.storeTransposed(square(column, row));
        });
    __syncthreads();
    if (isFirst) {
      schedule = PolarSchedule(1 / covarianceNorm, largestRowSum(order, square));
      const PolarStep firstStep = schedule.next();
      for (int place = warpInBlock(); place < order * order; place += warpsInBlock()) {
        Tile tile = Tile::load(square(0, place));
        applyStep(firstStep, place % (order + 1) == 0, tile);
        tile.store(square(0, place));
      }
      __syncthreads();
    }
    multiplyByTransposed(order, unitary, square, next);
    const TileMatrix old = unitary;
    unitary = next;
    next = old;
    __syncthreads();
  }
  const TileMatrix root = order <= stripTiles ? square : next;
  invertInto(square);
  multiplyByTransposed(order, square, unitary, root);
  __syncthreads();
  return root;
}

__global__ void __launch_bounds__(denseThreads, 2) decorrelateSpectra(Chunk chunk, BlockMemory memory) {
  const Layout& layout = chunk.spots.layout;
  const int spectrum = blockIdx.x;
  const int index = spectrum / layout.coreFibres;
  if (!chunk.isSolved(index)) return;
  const InverseColumns bins = binsOf(chunk, spectrum);
  double* matrices = memory.get();
  const TileMatrix root =
      inverseRoot(chunk.covariance(spectrum), bins.count, chunk.covarianceNorms[spectrum], matrices);

  double* fluxes = matrices + (root.tiles == matrices ? chunk.sizes.squareValues() : 0);
  double* rowSums = fluxes + bins.count;
  for (int bin = threadIdx.x; bin < bins.count; bin += blockDim.x)
    fluxes[bin] = chunk.flux(index)[bins.first + bin * bins.step];
  __syncthreads();

  const Patch patch = chunk.patch(index);
  const int fibre = patch.firstFibre + bins.first;
  const View<SpectrumBins> out = chunk.frame.bins.event(chunk.frame.event);
  for (int tileRow = warpInBlock(); tileRow < root.stride; tileRow += warpsInBlock()) {
    // The first column of this product has the row sums, and the second the root times the flux.
    Tile sums{};
    for (int inner = 0; inner < root.stride; ++inner) {
      Tile vectors;
      vectors.forEachValue([&](int which, int column, double& value) {
        const int bin = inner * tileSize + column;
        value = bin >= bins.count ? 0 : which == 0 ? 1 : fluxes[bin];
      });
      sums.addProduct(Tile::load(root(tileRow, inner)), vectors);
    }
    sums.forEachPair([&](int row, int column, double2& pair) {
      const int bin = tileRow * tileSize + row;
      if (column != 0 || bin >= bins.count) return;
      rowSums[bin] = pair.x;
      if (!isBelow(bin - layout.padding, layout.coreBins)) return;
      out.inverse_error[binRow(layout, fibre, patch.firstBin + bin - layout.padding)] = pair.x;
      out.significance[binRow(layout, fibre, patch.firstBin + bin - layout.padding)] = pair.y;
    });
  }
  __syncthreads();

  float* resolution = chunk.frame.resolution.event(chunk.frame.event).value;
  for (int item = threadIdx.x; item < layout.diagonals() * layout.coreBins; item += blockDim.x) {
    const int diagonal = item / layout.coreBins;
    const int bin = item % layout.coreBins;
    const int row = layout.padding + bin + diagonal - layout.psf.halfHeight;
    if (!isBelow(row, bins.count)) continue;
    resolution[resolutionRow(layout, fibre, diagonal, patch.firstBin + bin)] =
        static_cast<float>(root.value(row, layout.padding + bin) / rowSums[row]);
  }
}

}  // namespace

DenseMemory::DenseMemory(const PatchSizes& sizes)
    : covarianceValues(static_cast<std::size_t>(sizes.binTiles) * ringTiles(sizes) * tileValues),
      rootValues(sizes.squareValues() * (sizes.binTiles <= stripTiles ? 2 : 3)) {
  constexpr int staticSharedBytes = 1024;
  int device = 0;
  int bytes = 0;
  gpu::check(cudaGetDevice(&device), "asking for the device");
  gpu::check(cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device),
             "asking for the size of shared memory");
  bytes -= staticSharedBytes;
  for (const auto kernel : {formCovariances, decorrelateSpectra}) {
    gpu::check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes),
               "allowing a kernel more shared memory");
  }
  sharedValues = bytes / sizeof(double);
}

std::size_t DenseMemory::spillValues() const {
  return std::max(covarianceValues > sharedValues ? covarianceValues : 0, rootValues > sharedValues ? rootValues : 0);
}

void decorrelate(const Stream& stream, const Chunk& chunk, const DenseMemory& memory) {
  const auto launchBlocks = [&](void (*kernel)(Chunk, BlockMemory), std::size_t values) {
    const bool fits = values <= memory.sharedValues;
    gpu::launch(stream, {static_cast<unsigned>(chunk.spectra()), denseThreads, fits ? values * sizeof(double) : 0},
                kernel, chunk, BlockMemory{fits ? nullptr : memory.spill, values});
  };
  launchBlocks(formCovariances, memory.covarianceValues);
  gpu::launch(stream, warpsFor(chunk.spectra(), 2), factorCovariances, chunk);
  launchBlocks(decorrelateSpectra, memory.rootValues);
}

}  // namespace penstock::spectro
