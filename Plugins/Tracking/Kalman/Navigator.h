#pragma once

#include "Plugins/Tracking/Kalman/Helix.h"

namespace penstock::tracking {

// Goes through the layers that a track meets, outwards or inwards. The table lists barrels and each side's disks from
// the inside out, so the next layer is the nearer of the next barrel and the next disk.
class Navigator {
 public:
  static constexpr std::uint32_t noLayer = ~0U;
  struct Crossing {
    std::uint32_t layer;
    float step;
  };

  // `sense` is 1 or -1. The track is on layer `from`, which does not come again, or on `noLayer`.
  PENSTOCK_HOST_DEVICE Navigator(const Geometry& geometry, const Helix& helix, std::uint32_t from, int sense)
      : layers_(geometry.layers), sense_(sense), barrelEnd_(static_cast<int>(geometry.setting->barrels)) {
    const int backwardDisks = barrelEnd_ + static_cast<int>(geometry.setting->forwardDisks);
    const bool isOnDisk = from != noLayer && static_cast<int>(from) >= barrelEnd_;
    const bool isForward = isOnDisk ? static_cast<int>(from) < backwardDisks : helix.cotTheta > 0;
    diskBegin_ = isForward ? barrelEnd_ : backwardDisks;
    diskEnd_ = isForward ? backwardDisks : static_cast<int>(geometry.setting->layers);
    const float side = isForward ? 1 : -1;
    const float r = helix.radius();
    for (barrel_ = 0; barrel_ < barrelEnd_ && layers_[barrel_].position < r;) ++barrel_;
    for (disk_ = diskBegin_; disk_ < diskEnd_ && side * layers_[disk_].position < side * helix.at.z;) ++disk_;
    if (sense < 0) --barrel_, --disk_;
    if (from != noLayer) leave(from);
  }

  // The track has passed this layer.
  PENSTOCK_HOST_DEVICE void leave(std::uint32_t layer) {
    (static_cast<int>(layer) < barrelEnd_ ? barrel_ : disk_) = static_cast<int>(layer) + sense_;
  }

  // The same layer comes again until `leave`. It gives up on a track that turns back, or nearly.
  PENSTOCK_HOST_DEVICE Crossing next(const Helix& helix) {
    float toBarrel = stepToBarrel(helix);
    float toDisk = stepToDisk(helix);
    for (;;) {
      const bool isBarrel = fabsf(toBarrel) <= fabsf(toDisk);
      const float step = isBarrel ? toBarrel : toDisk;
      if (!(fabsf(step) < Helix::noStep && fabsf(step * helix.curvature()) < mostTangentTurn)) return {noLayer, 0};
      const auto index = static_cast<std::uint32_t>(isBarrel ? barrel_ : disk_);
      if (meets(layers_[index], helix, step)) return {index, step};
      leave(index);
      if (isBarrel) {
        toBarrel = stepToBarrel(helix);
      } else {
        toDisk = stepToDisk(helix);
      }
    }
  }

 private:
  static constexpr float mostTangentTurn = 3;  // two radians
  static constexpr float edgeMargin = 0.02F;   // of a layer's length, for the error of a prediction

  PENSTOCK_HOST_DEVICE float stepToBarrel(const Helix& helix) const {
    return barrel_ >= 0 && barrel_ < barrelEnd_ ? helix.stepToRadius(layers_[barrel_].position) : Helix::noStep;
  }

  PENSTOCK_HOST_DEVICE float stepToDisk(const Helix& helix) const {
    return disk_ >= diskBegin_ && disk_ < diskEnd_ ? helix.stepToZ(layers_[disk_].position) : Helix::noStep;
  }

  PENSTOCK_HOST_DEVICE bool meets(const DetectorLayer& layer, Helix helix, float step) const {
    helix.glide(step);
    const float margin = edgeMargin * (layer.most - layer.least);
    const float along = layer.isBarrel ? helix.at.z : helix.radius();
    return along > layer.least - margin && along < layer.most + margin && helix.forwardPart(helix.at) > 0;
  }

  const DetectorLayer* layers_;
  int sense_;
  int barrelEnd_;
  int diskBegin_;
  int diskEnd_;
  int barrel_;
  int disk_;
};

// Takes the filter towards a hit, or towards the beam with `noLayer`. If another layer lies between, it only crosses
// that one and returns it; else it arrives and returns `noLayer`. The hit's own layer is left to the caller.
template <class Filter>
PENSTOCK_HOST_DEVICE std::uint32_t approach(const Geometry& geometry, Navigator& navigator, Filter& filter,
                                            Vector target, std::uint32_t targetLayer, float sense) {
  const Navigator::Crossing crossing = navigator.next(filter.helix);
  const float direct = filter.helix.stepTowards(target);
  const bool isBetween =
      crossing.layer != Navigator::noLayer && crossing.layer != targetLayer && sense * crossing.step < sense * direct;
  filter.advance(*geometry.field, isBetween ? crossing.step : direct);
  if (isBetween) filter.cross(geometry, crossing.layer, sense);
  if (isBetween || targetLayer != Navigator::noLayer) navigator.leave(isBetween ? crossing.layer : targetLayer);
  return isBetween ? crossing.layer : Navigator::noLayer;
}

// All the way there. It tells `onCrossing(layer)` of each layer between.
template <class Filter, class OnCrossing>
PENSTOCK_HOST_DEVICE void travel(const Geometry& geometry, Navigator& navigator, Filter& filter, Vector target,
                                 std::uint32_t targetLayer, float sense, const OnCrossing& onCrossing) {
  for (;;) {
    const std::uint32_t crossed = approach(geometry, navigator, filter, target, targetLayer, sense);
    if (crossed == Navigator::noLayer) return;
    onCrossing(crossed);
  }
}

}  // namespace penstock::tracking
