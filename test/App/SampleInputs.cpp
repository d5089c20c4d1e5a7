#include "test/App/SampleInputs.h"

#include <fmt/format.h>

#include <fstream>

#include "test/Support/Environment.h"

namespace penstock::test {
namespace {

void writeNpy(const std::filesystem::path& path, const std::string& shape, const std::vector<double>& values) {
  using namespace std::string_view_literals;
  std::ofstream file(path, std::ios::binary);
  file << "\x93NUMPY\x01\x00\x76\x00"sv
       << fmt::format("{:117}\n", "{'descr': '<f8', 'fortran_order': False, 'shape': (" + shape + "), }");
  file.write(reinterpret_cast<const char*>(values.data()),
             static_cast<std::streamsize>(values.size() * sizeof(double)));
}

void mustRun(const std::vector<std::string>& arguments) {
  const ProgramRun run = runPenstock(arguments);
  ASSERT_EQ(run.status, 0) << run.err;
}

}  // namespace

void writeArrays(const std::filesystem::path& folder) {
  writeNpy(folder / "matrix.npy", "2, 2", {4, 2, 2, 5});
  std::vector<double> bands(24, 1);
  std::fill_n(bands.begin() + 8, 8, 4);
  writeNpy(folder / "bands.npy", "3, 4, 2", bands);
  writeNpy(folder / "sides.npy", "4, 2", {1, 2, 3, 4, 5, 6, 7, 8});
}

void writeSpectroImage(const std::filesystem::path& folder) {
  mustRun({"simulate-spectro", folder, "--nspec=25", "--wavelength=6230,6250,0.8"});
}

void writePixelFolder(const std::filesystem::path& folder) {
  mustRun({"simulate-pixel", folder / "data", "--events=2", "--pileup=2", "--backend=cpu"});
}

}  // namespace penstock::test
