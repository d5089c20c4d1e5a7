#pragma once

// The simulated detector's cabling and gains, and the FED words that they make of its pixels.

#include <span>
#include <vector>

#include "DataFormats/RawData.h"
#include "DataFormats/Truth.h"
#include "Framework/Buffer.h"
#include "Plugins/Pixel/Conditions/DetectorConditions.h"
#include "Plugins/Pixel/Simulation/IdealGeometry.h"

namespace penstock::pixel::simulation {

struct PixelCharge {
  std::uint16_t module;
  std::uint16_t row;
  std::uint16_t column;
  float electrons;
  std::int32_t crossing;  // or `noRow`
};

struct RawEvent {
  Buffer<RawWords> words;
  Buffer<Fragments> fragments;
  Buffer<DigiOrigins> origins;
};

class Readout {
 public:
  explicit Readout(const IdealGeometry& geometry);

  const DetectorConditions& conditions() const { return conditions_; }
  // Each pixel must occur once. Every FED sends a fragment, in which a module's words lie together.
  RawEvent pack(std::span<const PixelCharge> pixels, std::uint64_t eventNumber) const;

 private:
  struct Connection {
    std::uint32_t fed;  // from 0
    std::uint32_t firstLink;
    std::uint32_t rocsOnLink;
    bool firstLayer;
    bool mirrored;  // chip 0 reads the first rows and last columns, not the last rows and first columns
  };

  void connectModules(const IdealGeometry& geometry);
  void drawGains();
  std::uint32_t encodeAddress(const PixelCharge& pixel) const;
  std::uint32_t encodeCharge(const PixelCharge& pixel) const;

  std::vector<Connection> connections_;
  DetectorConditions conditions_;
};

}  // namespace penstock::pixel::simulation
