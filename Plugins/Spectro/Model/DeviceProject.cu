#include "Plugins/Spectro/Model/DeviceProject.h"
#include "Plugins/Spectro/Spots/AddLight.cuh"

namespace penstock::spectro {
namespace {

constexpr std::size_t modelStampBytes = 192 << 20;

struct ModelFrame {
  std::uint32_t event;
  std::uint32_t firstRow;
  ImageSize size;
  ConstDeviceView<SpectrumBins> bins;
  DeviceView<ModelPixels> models;
};

__global__ void clearModel(ModelFrame frame) {
  if (gpu::firstItem() < 2)
    frame.models.offsets[frame.event + gpu::firstItem()] = frame.firstRow + gpu::firstItem() * frame.size.pixels();
  if (gpu::firstItem() < frame.size.pixels()) frame.models.value[frame.firstRow + gpu::firstItem()] = 0;
}

// Of a whole subbundle: the columns that its patches on the image cover.
__global__ void findColumns(DeviceSpots spots, int imageRows, int2* columns) {
  const int subbundle = gpu::firstItem();
  if (subbundle >= spots.layout.fibres / spots.layout.coreFibres) return;
  int2 covered{INT_MAX, 0};
  for (int index = 0; index < spots.layout.patchesPerSubbundle; ++index) {
    const Patch patch = spots.patches[subbundle * spots.layout.patchesPerSubbundle + index];
    if (patch.fitsRows(imageRows)) covered = {min(covered.x, patch.box.left), max(covered.y, patch.box.right)};
  }
  columns[subbundle] = covered;
}

// A warp for each segment of each row. It adds the light of some subbundles, patch by patch.
__global__ void addSubbundles(ModelFrame frame, DeviceSpots spots, DeviceStamps stamps, const int2* columns, int first,
                              int end) {
  const Layout& layout = spots.layout;
  const int segments = (frame.size.width + lanes - 1) / lanes;
  const int left = warpInGrid() % segments * lanes;
  const int y = warpInGrid() / segments;
  if (y >= frame.size.height) return;
  const auto meets = [&](int from, int to) { return from < left + lanes && to > left; };
  double* pixel =
      frame.models.value + frame.firstRow + frame.size.at(min(left + laneNumber(), frame.size.width - 1), y);

  for (int subbundle = first; subbundle < end; ++subbundle) {
    if (!meets(columns[subbundle].x, columns[subbundle].y)) continue;
    const Patch* patches = spots.patches.data() + subbundle * layout.patchesPerSubbundle;
    const ConstView<SpectrumBins> bins = frame.bins.event(frame.event);
    const bool isOnImage = left + laneNumber() < frame.size.width;
    double light = isOnImage ? *pixel : 0;
    for (int start = 0; start < layout.patchesPerSubbundle; start += lanes) {
      const Patch own = patches[min(start + laneNumber(), layout.patchesPerSubbundle - 1)];
      const bool reaches = start + laneNumber() < layout.patchesPerSubbundle && own.fitsRows(frame.size.height) &&
                           own.box.hasRow(y) && meets(own.box.left, own.box.right);
      for (unsigned reaching = __ballot_sync(allLanes, reaches); reaching != 0;) {
        const Patch patch = patches[start + takeLowest(reaching)];
        light = addLight(light, left, y, spots, stamps, layout.coreFibres * layout.coreBins, [&](int index) {
          const int fibre = patch.firstCoreFibre + index / layout.coreBins;
          const int bin = patch.firstBin + index % layout.coreBins;
          return LitSpot{layout.spot(fibre, layout.padding + bin), fluxOf(bins, binRow(layout, fibre, bin))};
        });
      }
    }
    if (isOnImage) *pixel = light;
  }
}

}  // namespace

void project(Stream& stream, const DeviceSpots& spots, ConstDeviceView<SpectrumBins> bins,
             std::span<const ImageSize> sizes, DeviceView<ModelPixels> models) {
  constexpr unsigned threads = 256;
  const Layout& layout = spots.layout;
  const int subbundles = layout.fibres / layout.coreFibres;
  const std::size_t subbundleValues = layout.coreFibres * stampValues(layout);
  const auto atOnce =
      static_cast<int>(std::clamp<std::size_t>(modelStampBytes / (subbundleValues * sizeof(double)), 1, subbundles));
  double* memory = stream.scratch<double>(atOnce * subbundleValues);
  int2* columns = stream.scratch<int2>(subbundles);

  ModelFrame frame{0, 0, {}, bins, models};
  for (const ImageSize size : sizes) {
    frame.size = size;
    gpu::launch(stream, {gpu::blocksFor(size.pixels(), threads), threads}, clearModel, frame);
    gpu::launch(stream, {gpu::blocksFor(subbundles, threads), threads}, findColumns, spots, size.height, columns);
    const std::size_t segments = std::size_t{gpu::blocksFor(size.width, lanes)} * size.height;
    for (int first = 0; first < subbundles; first += atOnce) {
      const int end = std::min(first + atOnce, subbundles);
      const DeviceStamps stamps =
          renderStamps(stream, spots, first * layout.coreFibres, (end - first) * layout.coreFibres, memory);
      gpu::launch(stream, warpsFor(segments, threads / lanes), addSubbundles, frame, spots, stamps, columns, first,
                  end);
    }
    ++frame.event;
    frame.firstRow += size.pixels();
  }
}

}  // namespace penstock::spectro
