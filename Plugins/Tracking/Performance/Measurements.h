#pragma once

#include <array>

#include "Plugins/Tracking/Performance/Histograms.h"
#include "Plugins/Tracking/Performance/JudgedEvent.h"
#include "Plugins/Tracking/Performance/Sheet.h"

namespace penstock::tracking::performance {

// Everything that is gathered over events.
class Measurements {
 public:
  Measurements();

  void add(const JudgedEvent& event);
  Sheet sheet(std::string finder) const;

  // For adding up the measurements of several ranks.
  std::vector<std::string> exportSums() const;
  void addSums(const std::vector<std::string>& sums);

 private:
  struct TrackRate {
    TrackRate();
    Rate byPt;
    Rate byEta;
  };
  struct FitParameter {
    FitParameter();
    Spread central;
    Spread forward;
    Pulls pulls;
  };

  template <class Visit>
  void forEachSum(Visit visit);
  void addTracks(const JudgedEvent& event);
  void addFit(const JudgedEvent& event, const JudgedTrack& track);
  void addVertices(const JudgedEvent& event);
  // With no events, every figure is listed, as "none".
  bool isOfPixels() const { return digis_.value() > 0 || hits_.count() == 0; }
  bool hasVertices() const { return vertices_.count() > 0 || hits_.count() == 0; }
  Section trackSection() const;
  Section vertexSection() const;
  Section sizeSection() const;
  Section resolutionSection() const;
  Section pullSection() const;

  Counts digis_;
  Counts hits_;
  Counts tuplets_;
  Counts tracks_;
  Counts vertices_;
  TrackRate fourLayerEfficiency_;
  TrackRate threeLayerEfficiency_;
  TrackRate fakes_;
  TrackRate duplicates_;
  std::array<FitParameter, 5> parameters_;  // in the order of the covariance
  Pulls hitXPulls_;
  Pulls hitYPulls_;
  Pulls vertexPulls_;
  Rate vertexEfficiency_;
  Spread vertexResolution_;
  Rate::Fraction longFakes_;
  Rate::Fraction findableVertices_;
  Rate::Fraction fakeVertices_;
  Rate::Fraction duplicateVertices_;
  Rate::Fraction primaryVertices_;
};

// A particle is fast above this pT, in GeV. A collision is findable with so many fast primaries through four layers.
inline constexpr double fastPt = 1;
inline constexpr int findableParticles = 3;
inline constexpr double centralEta = 1.4;

}  // namespace penstock::tracking::performance
