#pragma once

// Finds the field, the material and the errors under which true particles are most likely to leave their hits.

#include "Plugins/Tracking/Tuning/Sample.h"

namespace penstock::tracking {

// The unknowns are departures from a first guess, each in units of how far it may plausibly be off.
class LikelihoodFit {
 public:
  // What the detector states stays as it is. `guess` has everything else.
  LikelihoodFit(const Detector& detector, Properties guess);

  // Goes on from the values so far.
  void improve(const Sample& sample, int mostIterations);
  Properties properties() const { return propertiesAt(values_); }

 private:
  struct Unknown {
    enum Kind : std::uint8_t { FieldTerm, FieldX, FieldY, EnergyLoss, Material, ErrorU, ErrorV, ErrorW } kind;
    double scale;
    std::vector<std::uint32_t> layers{};  // those that it bears on; none means all
    std::size_t row = 0;                  // of a field term
    std::size_t column = 0;

    bool isOfField() const { return kind < EnergyLoss; }
  };
  struct Track;

  std::vector<Track> tracksOf(const Sample& sample) const;
  Properties propertiesAt(const std::vector<double>& values) const;
  // For each track; zero for one that crosses none of `layers`, if there are any.
  std::vector<double> logLikelihoods(std::span<const Track> tracks, const std::vector<double>& values,
                                     std::span<const std::uint32_t> layers) const;
  double merit(std::span<const Track> tracks, const std::vector<double>& values) const;
  std::vector<double> newtonStep(std::span<const Track> tracks) const;

  Detector guessed_;
  Properties guess_;
  std::vector<Unknown> unknowns_;
  std::vector<double> values_;
};

}  // namespace penstock::tracking
