#include "Plugins/Spectro/Model/Project.h"

#include <algorithm>

#include "Plugins/Spectro/Spots/Stamps.h"

namespace penstock::spectro {

void project(const Spots& spots, std::span<const double> fluxes, ImageSize size, std::span<double> image) {
  const Layout& layout = spots.layout;
  const int width = layout.psf.stampWidth();
  std::ranges::fill(image, 0.0);
  Stamps stamps;
  for (int fibre = 0; fibre < layout.fibres; ++fibre) {
    if (fibre % layout.bundleSize == 0) stamps.render(spots, fibre, layout.bundleSize);
    for (int bin = 0; bin < layout.solvedBins(); ++bin) {
      const int spot = layout.spot(fibre, layout.padding + bin);
      const Corner corner = spots.corners[spot];
      const double flux = fluxes[binRow(layout, fibre, bin)];
      const Box box{std::max(0, corner.x), std::min(size.width, corner.x + width), std::max(0, corner.y),
                    std::min(size.height, corner.y + layout.psf.stampHeight())};
      for (int y = box.bottom; y < box.top; ++y) {
        for (int x = box.left; x < box.right; ++x)
          image[size.at(x, y)] += flux * stamps[spot][(y - corner.y) * width + x - corner.x];
      }
    }
  }
}

}  // namespace penstock::spectro
