#include <fmt/compile.h>
#include <fmt/format.h>

#include "DataFormats/WholeTracks.h"
#include "Framework/Module.h"
#include "Framework/OutputFile.h"
#include "Plugins/Tracking/Truth/Matching.h"

namespace penstock::tracking {
namespace {

class TrackingAnswer : public Sink {
 public:
  bool blocks() const override { return true; }

  void prepare(Setup& /*setup*/) override {
    file_.emplace(*path_);
    file_->write("event_id,hit_id,track_id\n");
  }

  void consume(const Event& event) override {
    const auto hits = event.get(hits_);
    const auto ignored = event.get(ignored_);
    const auto links = event.get(links_);
    const std::size_t tracks = event.get(tracks_).size;
    if (links.size != hits.size)
      throw Error("the tracks are not made of these hits; name the hits that the finder reads");
    fmt::memory_buffer text;
    const auto add = [&, id = event.id().event](std::uint64_t hit, std::int32_t track) {
      fmt::format_to(fmt::appender(text), FMT_COMPILE("{},{},{}\n"), id, hit, track + 1);
    };
    for (std::size_t hit = 0; hit < hits.size; ++hit) add(hits.id[hit], checkedRowOrNone(links.track[hit], tracks));
    for (std::size_t hit = 0; hit < ignored.size; ++hit) add(ignored.id[hit], noRow);
    file_->write(std::string_view(text.data(), text.size()));
    hitCount_ += hits.size + ignored.size;
    trackCount_ += tracks;
  }

  void finish(Results& results) override {
    file_->commit();
    results.addCount("hits", hitCount_, "hits");
    results.addCount("tracks", trackCount_, "tracks");
    results.add("wrote", file_->path().string());
  }

 private:
  Parameter<std::filesystem::path> path_{this, "path", required, "The CSV file to write"};
  Input<LocalHits> hits_{this, "hits", "The hits to list"};
  Input<IgnoredHits> ignored_{this, "hits", "Those of other volumes, which are on no track"};
  Input<WholeTracks> tracks_{this, "tracks", "To count"};
  Input<HitLinks> links_{this, "tracks", "The track of each hit"};
  std::optional<OutputFile> file_;
  std::uint64_t hitCount_ = 0;
  std::uint64_t trackCount_ = 0;
};

PENSTOCK_REGISTER(TrackingAnswer, "Writes event_id, hit_id and track_id for every hit, as TrackML asks; 0 is no track");

}  // namespace
}  // namespace penstock::tracking
