#pragma once

// The table that says which fibre each spectrum is.

#include "Plugins/Spectro/Fits/FitsReader.h"

namespace penstock::spectro {

struct Fibermap {
  std::string hdu;  // header and data
  int leastFibre = 0;
};

// With only the column FIBER.
Fibermap numberedFibres(int first, int count);

// These rows of the file's FIBERMAP. If it has none, the fibres get the numbers that DESI gives those of the camera.
Fibermap readFibermap(FitsReader& file, const std::string& camera, int firstRow, int rows);

}  // namespace penstock::spectro
