#pragma once

#include <sys/stat.h>

#include "Framework/Module.h"
#include "Plugins/Spectro/Frames/ImageFile.h"

namespace penstock::spectro {

// Tells whether two paths lead to one file. It is all zero if there is none.
struct FileIdentity {
  std::uint64_t device;
  std::uint64_t inode;

  auto operator<=>(const FileIdentity&) const = default;
  static FileIdentity of(const std::filesystem::path& path) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 ? FileIdentity{status.st_dev, status.st_ino} : FileIdentity{};
  }
};

// A constant table has a row for each event. Outputs name their files after it, and keep off its inputs.
struct ImageName {
  char text[256];
  FileIdentity image;
  FileIdentity psf;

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
