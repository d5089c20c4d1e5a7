#pragma once

// DESI's Gauss-Hermite PSF files.

#include <filesystem>

#include "Plugins/Spectro/Fits/FitsWriter.h"
#include "Plugins/Spectro/Spots/Psf.h"

namespace penstock::spectro {

Psf readPsf(const std::filesystem::path& path);
FitsFile encodePsf(const Psf& psf);

}  // namespace penstock::spectro
