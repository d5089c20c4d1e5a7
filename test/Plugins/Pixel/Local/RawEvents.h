#pragma once

// Hand-made raw events, run from raw data to hits on the simulated detector.

#include <map>
#include <vector>

#include "Framework/Testing.h"
#include "Plugins/Pixel/Conditions/DetectorConditions.h"
#include "test/Plugins/Pixel/EachBackend.h"

namespace penstock::test::local {

using Words = std::vector<std::uint32_t>;

struct Fragment {
  std::uint32_t fed;
  Words words;  // headers and trailers included
};
using RawEvent = std::vector<Fragment>;

struct Pixel {
  std::uint32_t module;
  std::uint32_t row;
  std::uint32_t column;
  std::uint32_t adc = 100;
};

// The simulated detector, with a gain of 2 and no pedestal: an ADC count gives 100 or 94 electrons.
pixel::DetectorConditions plainConditions();
std::uint32_t plainCharge(const Pixel& pixel);

std::uint32_t fedOf(std::uint32_t module);
std::uint32_t wordOf(const Pixel& pixel);
// Between one header and one trailer.
Fragment framed(std::uint32_t fed, const Words& payload);
// Each FED sends its pixels in the order given.
RawEvent eventOf(const std::vector<Pixel>& pixels);

// How often the summary has each warning.
std::map<std::string, std::uint64_t> warningsOf(const Collected& run);

// On the CPU. The "cuda" run of a test also fails unless the GPU gives the same bytes under several settings.
Collected reconstruct(const std::vector<RawEvent>& events,
                      const pixel::DetectorConditions& conditions = plainConditions());

}  // namespace penstock::test::local
