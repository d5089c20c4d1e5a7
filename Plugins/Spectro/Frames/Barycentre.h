#pragma once

#include <filesystem>

#include "Framework/Setup.h"

namespace penstock::spectro {

// What takes a wavelength that was seen from Kitt Peak in mid-exposure to the solar system's barycentre. The pointing
// and the time come from the image's header, or else from that of the fibre map, which may be in the same file.
double barycentricFactorOf(const std::filesystem::path& image, const std::filesystem::path& fibermap,
                           const JobInfo* job);

}  // namespace penstock::spectro
