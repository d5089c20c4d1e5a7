#pragma once

// Runs the track finder on hits that a test makes, on the CPU and, in the "cuda" run of a test, on the GPU too.

#include <string>
#include <vector>

#include "DataFormats/Tracks.h"
#include "Framework/Testing.h"
#include "test/Plugins/Pixel/EachBackend.h"

namespace penstock::test::tracks {

struct ListedHit {
  std::uint32_t module;
  float x;
  float y;
  float z;
  std::int16_t size = 0;
  std::int16_t phiError = 0;  // added to its iphi
};
using HitList = std::vector<ListedHit>;
using Settings = std::vector<std::string>;

struct TrueTrack {
  double phi = 1;
  double radius = 150;  // positive for a clockwise turn
  double cotTheta = 0.5;
  double zip = 0;

  // On the layer's first module, at `r` from the beam.
  ListedHit hitAt(std::uint32_t layer, double r) const;
  ListedHit barrelHit(std::uint32_t layer) const;
};

HitList sortedByModule(HitList hits);

// Joins only neighbouring barrel layers, and starts tracks only on the first.
std::string barrelLadder(int window = 522);

// The CPU's tracks. The test fails unless the GPU gives the same bytes, also when it starts with no room.
Collected tracksOf(const JobFile& job, const Settings& settings);
Collected tracksOf(std::vector<HitList> events, const Settings& settings = {});

// The CPU's error. The test fails unless the GPU fails one event with the same words.
std::string trackFailureOf(std::vector<HitList> events, const Settings& settings = {});

std::vector<std::int32_t> hitsOf(const ConstView<pixel::Tracks>& tracks, std::size_t track);
std::size_t looseCount(const ConstView<pixel::Tracks>& tracks);

}  // namespace penstock::test::tracks
