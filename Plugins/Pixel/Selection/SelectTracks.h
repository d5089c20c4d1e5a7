#pragma once

#include "DataFormats/Tracks.h"
#include "Framework/Batch.h"

namespace penstock::pixel {

// Calls `copy(from, to)` for each column.
template <class Copy>
PENSTOCK_HOST_DEVICE void forEachTrackColumn(const Tracks::Columns<true>& from, const Tracks::Columns<false>& to,
                                             Copy copy) {
  static_assert(sizeof from == 11 * sizeof(void*), "list the new column here");
  copy(from.hits, to.hits);
  copy(from.quality, to.quality);
  copy(from.phi, to.phi);
  copy(from.tip, to.tip);
  copy(from.q_over_pt, to.q_over_pt);
  copy(from.cot_theta, to.cot_theta);
  copy(from.zip, to.zip);
  copy(from.pt, to.pt);
  copy(from.eta, to.eta);
  copy(from.chi2, to.chi2);
  copy(from.covariance, to.covariance);
}

struct DeviceTrackSelection {
  ConstDeviceView<Tracks> tracks;
  std::uint8_t leastQuality;
  DeviceView<Tracks> selected;  // with the rows of `room`
  DeviceRoom room;
};

void selectTracks(Stream& stream, const DeviceTrackSelection& task);

}  // namespace penstock::pixel
