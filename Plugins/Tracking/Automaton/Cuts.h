#pragma once

// What the seeding automaton is told: which layers pair, and within which windows. Lengths are in cm, and count from
// the beam spot.

#include <cstdint>
#include <span>
#include <vector>

namespace penstock::tracking {

// Cluster sizes are in eighths of a pitch, and 32768 in phi is pi.
struct alignas(16) LayerPair {
  static constexpr std::int32_t widestWindow = 16384;  // a quarter turn, so that a window never meets itself

  float leastZ;  // of the inner hit
  float mostZ;
  float maxDeltaR;
  float leastSize;      // of the inner cluster, if it was measured
  float sizeTolerance;  // infinite between two disks
  std::int32_t maxDeltaPhi;
  float maxBeamDistance;  // of the circle through three hits that begin with this pair
  bool barrelToDisk;
  bool starts;  // may begin an n-tuplet
  std::uint16_t inner;
  std::uint16_t outer;
  std::uint32_t number;  // its place in the list
};

// A layer that is the outer one of some pairs and the inner one of others. They lie together in a table.
struct alignas(16) MiddleLayer {
  static constexpr std::uint32_t mostPairs = 256;

  std::uint32_t layer;
  std::uint32_t firstInward;
  std::uint32_t firstOutward;
  std::uint32_t end;
  float maxKink;
};

struct AutomatonCuts {
  float maxZ0;
  float leastDiameterSquared;  // of a track's circle
  float sizePerSlope;
  float kinkPt;
  float maxCurvature;
  // An event beyond any of these fails. Each bounds a count that does not depend on the order of the work.
  std::uint32_t maxConnections;
  std::uint32_t maxPerHit;
  std::uint64_t maxCombinations;
};

enum class Outcome : std::uint8_t { Done, BadHits, TooBusy };

// The tables for one or more runs of the automaton.
struct PairTables {
  std::vector<MiddleLayer> middles;
  std::vector<LayerPair> pairs;

  // Appends the middle layers of `listed`; `maxKinks` has an entry for each layer. Throws UsageError past `mostPairs`.
  void add(std::span<const LayerPair> listed, std::span<const float> maxKinks);
};

}  // namespace penstock::tracking
