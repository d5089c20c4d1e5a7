// How well each patch's deconvolved flux describes its pixels, and how much of each spot is masked.

#include "Plugins/Spectro/Extraction/Cuda/Chunk.cuh"
#include "Plugins/Spectro/Spots/AddLight.cuh"

namespace penstock::spectro {
namespace {

constexpr unsigned judgingWarps = 8;

__host__ __device__ int segmentsOfRow(const PatchSizes& sizes) { return (sizes.boxWidth + lanes - 1) / lanes; }

// A warp for each segment of each row of each box.
__global__ void comparePixels(Chunk chunk) {
  const int segments = segmentsOfRow(chunk.sizes);
  const int index = warpInGrid() / (segments * chunk.sizes.boxHeight);
  if (index >= chunk.patches || !chunk.isSolved(index)) return;
  const Layout& layout = chunk.spots.layout;
  const Patch patch = chunk.patch(index);
  const int left = patch.box.left + warpInGrid() % segments * lanes;
  const int y = patch.box.bottom + warpInGrid() / segments % chunk.sizes.boxHeight;
  if (left >= patch.box.right || y >= patch.box.top) return;

  const double* flux = chunk.flux(index);
  const double model = addLight(0, left, y, chunk.spots, chunk.stamps, patch.unknowns(layout), [&](int unknown) {
    return LitSpot{patch.spot(layout, unknown), flux[unknown]};
  });
  const int x = left + laneNumber();
  if (x >= patch.box.right) return;
  const Image image = chunk.image();
  const double chi2 = pixelChi2(image.value(x, y), image.weight(x, y), model, chunk.options.psfError);
  chunk.chi2(index)[(y - patch.box.bottom) * patch.box.width() + x - patch.box.left] = chi2;
}

// A warp for each core bin.
__global__ void averageOverSpots(Chunk chunk) {
  const Layout& layout = chunk.spots.layout;
  const int spectrum = warpInGrid() / layout.coreBins;
  const int index = spectrum / layout.coreFibres;
  if (index >= chunk.patches || !chunk.isSolved(index)) return;
  const Patch patch = chunk.patch(index);
  const int fibre = patch.firstCoreFibre + spectrum % layout.coreFibres;
  const int bin = patch.firstBin + warpInGrid() % layout.coreBins;
  const int spot = layout.spot(fibre, layout.padding + bin);
  const Corner corner = chunk.spots.corners[spot];
  const Image image = chunk.image();

  double masked = 0;
  double used = 0;
  double sum = 0;
  for (Walk walk(layout.psf.stampWidth()); walk.row < layout.psf.stampHeight(); walk.advance()) {
    const int x = corner.x + walk.column;
    const int y = corner.y + walk.row;
    const double share = chunk.stamps[spot][walk.index()];
    const bool isMasked = image.weight(x, y) == 0;
    masked += isMasked ? share : 0;
    used += isMasked ? 0 : share;
    sum += share * chunk.chi2(index)[(y - patch.box.bottom) * patch.box.width() + x - patch.box.left];
  }
  masked = sumOverLanes(masked);
  used = sumOverLanes(used);
  sum = sumOverLanes(sum);
  if (laneNumber() != 0) return;
  const View<SpectrumBins> out = chunk.frame.bins.event(chunk.frame.event);
  out.pixmask_fraction[binRow(layout, fibre, bin)] = maskedShareOf(masked, used);
  out.chi2pix[binRow(layout, fibre, bin)] = used > 0 ? sum / used : 0;
}

}  // namespace

void judgeFit(const Stream& stream, const Chunk& chunk) {
  const std::size_t patches = chunk.patches;
  const std::size_t spectra = chunk.spectra();
  gpu::launch(stream, warpsFor(patches * chunk.sizes.boxHeight * segmentsOfRow(chunk.sizes), judgingWarps),
              comparePixels, chunk);
  gpu::launch(stream, warpsFor(spectra * chunk.spots.layout.coreBins, judgingWarps), averageOverSpots, chunk);
}

}  // namespace penstock::spectro
