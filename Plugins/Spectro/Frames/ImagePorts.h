#pragma once

#include "Framework/Module.h"
#include "Plugins/Spectro/Frames/ImageFile.h"
#include "Plugins/Spectro/Frames/Origin.h"

namespace penstock::spectro {

// What every source of images makes.
struct ImageOutput {
  Component* owner;
  Output<Pixels> pixels{owner, "pixels", "The image and its weights"};
  Output<PixelRemainders> remainders{owner, "remainders", "What single precision leaves out of them"};
  Output<ImageHeader> header{owner, "header", "Its size, keywords and fibre map"};
  ConditionsOutput<char> origins{owner, "origins", "Each image's name, files and keys"};
};

}  // namespace penstock::spectro
