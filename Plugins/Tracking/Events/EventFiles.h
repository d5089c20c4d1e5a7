#pragma once

// Events as tables, in TrackML's layout: NAME-hits.csv, and perhaps NAME-truth.csv and NAME-particles.csv.

#include "Framework/FileList.h"
#include "Plugins/Tracking/Detector/Detector.h"
#include "Plugins/Tracking/Events/EventData.h"

namespace penstock::tracking {

struct EventFiles {
  std::uint64_t id;  // the number that NAME ends in, or else its place among the names
  std::filesystem::path hits;
  std::filesystem::path truth;  // these two are empty unless the truth is wanted
  std::filesystem::path particles;
};

// The events of folders and of hits files, by id. Entries may be patterns. With `withTruth`, only those that have it.
// Never empty. Throws Error for an event that lacks a table; other files that look like events go to `passedOver`.
std::vector<EventFiles> listEvents(const Paths& entries, bool withTruth, Paths* passedOver = nullptr);

// Throws Error for a hit that is not on its module. Without truth, no hit's origin is known.
EventData readHits(const std::filesystem::path& path, const Detector& detector);
void readTruth(const EventFiles& files, const Detector& detector, EventData& event);

}  // namespace penstock::tracking
