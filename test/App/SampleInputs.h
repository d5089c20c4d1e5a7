#pragma once

// Small input files for the plugins' jobs. Each function writes into the given folder.

#include <filesystem>

namespace penstock::test {

// matrix.npy, which is positive definite; and bands.npy and sides.npy, four tridiagonal systems.
void writeArrays(const std::filesystem::path& folder);
// preproc-sim.fits and psf-sim.fits, of 25 fibres from 6230 to 6250 Angstrom.
void writeSpectroImage(const std::filesystem::path& folder);
// The Patatrack data folder "data", with two events.
void writePixelFolder(const std::filesystem::path& folder);

}  // namespace penstock::test
