#include "Framework/Error.h"
#include "Plugins/Spectro/Extraction/Cuda/Chunk.cuh"

namespace penstock::spectro {
namespace {

// With DESI's settings this holds a bundle, whose 1175 spectra fill the largest GPUs several times over.
constexpr std::size_t chunkBytes = 320 << 20;

PatchSizes largestSizes(const Layout& layout, std::span<const Patch> patches, std::span<const DeviceFrame> frames) {
  int rows = 0;
  for (const DeviceFrame& frame : frames) rows = std::max(rows, frame.size.height);
  PatchSizes sizes{1, 0, 1, 1, tilesFor(layout.patchBins())};
  for (const Patch& patch : patches) {
    if (!patch.fitsRows(rows)) continue;
    sizes.unknownTiles = std::max(sizes.unknownTiles, tilesFor(patch.unknowns(layout)));
    sizes.reach = std::max(sizes.reach, tilesFor(patch.bandwidth));
    sizes.boxWidth = std::max(sizes.boxWidth, patch.box.width());
    sizes.boxHeight = std::max(sizes.boxHeight, patch.box.height());
  }
  return sizes;
}

std::size_t subbundlesPerChunk(const Layout& layout, const PatchSizes& sizes, const DenseMemory& dense) {
  const std::size_t patchValues = sizes.normalValues() + 2 * sizes.vectorValues() + sizes.boxValues() +
                                  layout.coreFibres * (sizes.squareValues() + dense.spillValues());
  const std::size_t values = layout.patchesPerSubbundle * patchValues + layout.coreFibres * stampValues(layout);
  if (values + 2 * stampValues(layout) > std::numeric_limits<int>::max()) {
    throw Error("one subbundle needs more than 16 GiB on the GPU; raise nsubbundles or the step, or lower nwavestep");
  }
  const std::size_t all = layout.fibres / layout.coreFibres;
  const std::size_t fitting = std::max<std::size_t>(1, chunkBytes / (values * sizeof(double)));
  const std::size_t chunks = (all + fitting - 1) / fitting;
  return (all + chunks - 1) / chunks;
}

// Patches that are skipped or given up keep these zeros.
__global__ void clearFrame(DeviceFrame frame, Layout layout, std::uint32_t patches) {
  const auto bins = static_cast<std::uint32_t>(binRow(layout, layout.fibres, 0));
  const std::uint32_t bands = bins * layout.diagonals();
  if (const std::uint32_t end = frame.event + gpu::firstItem(); gpu::firstItem() < 2) {
    frame.bins.offsets[end] = end * bins;
    frame.resolution.offsets[end] = end * bands;
    frame.outcomes.offsets[end] = end * patches;
  }
  for (std::uint32_t row = gpu::firstItem(); row < bands; row += gpu::itemStep()) {
    frame.resolution.value[frame.event * bands + row] = 0;
    if (row < patches) frame.outcomes.failures[frame.event * patches + row] = 0;
    if (row >= bins) continue;
    const auto columns = frame.bins.fromRow(frame.event * bins + row);
    *columns.significance = *columns.inverse_error = *columns.chi2pix = *columns.pixmask_fraction = 0;
  }
}

}  // namespace

void extract(Stream& stream, const DeviceSpots& spots, std::span<const Patch> patches,
             std::span<const DeviceFrame> frames, const FitOptions& options) {
  const Layout& layout = spots.layout;
  Chunk chunk{};
  chunk.spots = spots;
  chunk.options = options;
  chunk.sizes = largestSizes(layout, patches, frames);
  DenseMemory dense(chunk.sizes);
  const std::size_t subbundles = subbundlesPerChunk(layout, chunk.sizes, dense);
  const std::size_t mostPatches = subbundles * layout.patchesPerSubbundle;
  const std::size_t mostSpectra = mostPatches * layout.coreFibres;
  double* stamps = stream.scratch<double>((subbundles * layout.coreFibres + 2) * stampValues(layout));
  chunk.normals = stream.scratch<double>(mostPatches * chunk.sizes.normalValues());
  chunk.fluxes = stream.scratch<double>(mostPatches * chunk.sizes.vectorValues());
  chunk.spotWeights = stream.scratch<double>(mostPatches * chunk.sizes.vectorValues());
  chunk.pixelChi2s = stream.scratch<double>(mostPatches * chunk.sizes.boxValues());
  chunk.covariances = stream.scratch<double>(mostSpectra * chunk.sizes.squareValues());
  chunk.covarianceNorms = stream.scratch<double>(mostSpectra);
  dense.spill = stream.scratch<double>(mostSpectra * dense.spillValues());

  for (const DeviceFrame& frame : frames) {
    chunk.frame = frame;
    constexpr unsigned clearingThreads = 256;
    gpu::launch(stream, {gpu::blocksFor(binRow(layout, layout.fibres, 0), clearingThreads), clearingThreads},
                clearFrame, frame, layout, static_cast<std::uint32_t>(patches.size()));
    for (std::size_t first = 0; first < patches.size(); first += mostPatches) {
      const std::span<const Patch> part = patches.subspan(first, std::min(mostPatches, patches.size() - first));
      const int firstFibre = part.front().firstFibre;
      chunk.stamps =
          renderStamps(stream, spots, firstFibre, part.back().firstFibre + part.back().fibres - firstFibre, stamps);
      chunk.firstPatch = static_cast<int>(first);
      chunk.patches = static_cast<int>(part.size());
      // Only the device learns whether a second attempt has anything to do. Its blocks nearly always return at once.
      for (chunk.attempt = 0; chunk.attempt < FitOptions::attempts; ++chunk.attempt) {
        formEquations(stream, chunk);
        solveEquations(stream, chunk);
        decorrelate(stream, chunk, dense);
        judgeFit(stream, chunk);
      }
    }
  }
}

}  // namespace penstock::spectro
