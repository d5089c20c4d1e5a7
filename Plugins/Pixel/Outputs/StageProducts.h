#pragma once

#include <optional>

#include "DataFormats/Clusters.h"
#include "DataFormats/Digis.h"
#include "DataFormats/Tracks.h"
#include "DataFormats/Vertices.h"
#include "Framework/Module.h"

namespace penstock::pixel {

// One event of a reconstruction that goes at least as far as the hits.
struct Reconstruction {
  ConstView<Digis> digis;
  ConstView<DigiLinks> digiLinks;
  ConstView<Hits> hits;
  std::optional<ConstView<Tracks>> tracks;
  std::optional<ConstView<Vertices>> vertices;  // only with tracks
  std::optional<ConstView<TrackLinks>> trackLinks;

  // Modules with a valid digi, whether or not it is in a cluster.
  std::size_t activeModules() const;
};

// The inputs of a sink that reads whichever stages the job runs.
class StageProducts {
 public:
  explicit StageProducts(Component* owner)
      : inputs_(owner, "keep", "The labels of the digis, clusters and hits, then of any tracks and vertices") {}

  // Call it in prepare. Throws UsageError if a stage is missing or is there twice.
  void resolve();
  bool hasTracks() const { return tracks_ != nullptr; }
  bool hasVertices() const { return vertices_ != nullptr; }
  Reconstruction get(const Event& event) const;

 private:
  AnyInputs inputs_;
  const AnyInputs::Product* digis_ = nullptr;
  const AnyInputs::Product* digiLinks_ = nullptr;
  const AnyInputs::Product* hits_ = nullptr;
  const AnyInputs::Product* tracks_ = nullptr;
  const AnyInputs::Product* vertices_ = nullptr;
  const AnyInputs::Product* trackLinks_ = nullptr;
};

}  // namespace penstock::pixel
