#pragma once

#include "Framework/Module.h"
#include "Plugins/Spectro/Frames/ImageFile.h"

namespace penstock::spectro {

// An image's name, in a constant table with a row for each event. Outputs name their files after it.
struct ImageName {
  char text[256];

  // No file has a longer one.
  static ImageName of(std::string_view name) {
    ImageName result{};
    name.copy(result.text, sizeof result.text - 1);
    return result;
  }
};

// What every source of images makes.
struct ImageOutput {
  Component* owner;
  Output<Pixels> pixels{owner, "pixels", "The image and its weights"};
  Output<PixelRemainders> remainders{owner, "remainders", "What single precision leaves out of them"};
  Output<ImageHeader> header{owner, "header", "Its size, keywords and fibre map"};
  ConditionsOutput<ImageName> names{owner, "names", "Of all images"};
};

}  // namespace penstock::spectro
