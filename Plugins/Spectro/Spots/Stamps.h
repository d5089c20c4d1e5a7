#pragma once

#include "Plugins/Spectro/Spots/Spots.h"

namespace penstock::spectro {

// The images of all spots of a few fibres. Those of a whole frame would take about 1.8 GB.
class Stamps {
 public:
  void render(const Spots& spots, int firstFibre, int fibres);

  // Row by row, from the spot's corner.
  const double* operator[](int spot) const { return &values_[(spot - firstSpot_) * pixels_]; }

 private:
  std::vector<double> values_;
  std::size_t pixels_ = 0;
  int firstSpot_ = 0;
};

}  // namespace penstock::spectro
