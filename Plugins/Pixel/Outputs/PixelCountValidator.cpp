#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cstdlib>

#include "Framework/GatheringSink.h"
#include "Plugins/Pixel/InputFile.h"
#include "Plugins/Pixel/Outputs/StageProducts.h"

namespace penstock::pixel {
namespace {

// A record of little-endian 32-bit counts for each event of raw.bin.
class CountFile {
 public:
  CountFile() = default;

  CountFile(std::filesystem::path path, std::size_t countsPerEvent)
      : path_(std::move(path)), countsPerEvent_(countsPerEvent) {
    const InputFile file(path_);
    const std::size_t recordBytes = countsPerEvent * sizeof(std::uint32_t);
    const std::uint64_t leftOver = file.size() % recordBytes;
    if (leftOver != 0) file.require(file.size() - leftOver, recordBytes, "an event's reference counts");
    counts_ = file.readArray<std::uint32_t>(0, file.size() / sizeof(std::uint32_t), "the reference counts");
  }

  std::int64_t count(std::uint64_t event, std::size_t field = 0) const {
    const std::size_t events = counts_.size() / countsPerEvent_;
    if (event < events) return counts_[event * countsPerEvent_ + field];
    throw Error(fmt::format("{} has counts for only {} events: use the file that was made for this raw.bin",
                            path_.string(), events));
  }

 private:
  std::filesystem::path path_;
  std::size_t countsPerEvent_ = 1;
  std::vector<std::uint32_t> counts_;
};

class PixelCountValidator : public GatheringSink {
 public:
  std::vector<std::filesystem::path> inputFiles() const override {
    return {*directory_ / "digicluster.bin", *directory_ / "tracks.bin", *directory_ / "vertices.bin"};
  }

  void prepare(Setup& setup) override {
    job_ = &setup.job();
    products_.resolve();
    localCounts_ = CountFile(*directory_ / "digicluster.bin", 3);
    if (products_.hasTracks()) trackCounts_ = CountFile(*directory_ / "tracks.bin", 1);
    if (products_.hasVertices()) vertexCounts_ = CountFile(*directory_ / "vertices.bin", 1);
  }

  void consume(const Event& event) override {
    const Reconstruction found = products_.get(event);
    const std::uint64_t position = event.id().event;
    std::vector<std::string> faults;
    const auto compare = [&](const char* what, std::size_t count, std::int64_t expected, auto tolerates) {
      const std::int64_t difference = std::abs(static_cast<std::int64_t>(count) - expected);
      if (difference == 0 || tolerates(difference, expected)) return;
      faults.push_back(fmt::format("{} {}, expected {}", count, what, expected));
    };
    const auto nothing = [](std::int64_t /*difference*/, std::int64_t /*expected*/) { return false; };

    compare("modules", found.activeModules(), localCounts_.count(position, 0), nothing);
    compare("digis", found.digis.size, localCounts_.count(position, 1), nothing);
    compare("clusters", found.hits.size, localCounts_.count(position, 2), nothing);
    if (found.tracks) {
      compare("tracks", found.tracks->size, trackCounts_.count(position),
              [](std::int64_t difference, std::int64_t expected) {
                return 1000 * difference < trackTolerancePerMille * expected;
              });
    }
    if (found.vertices) {
      compare("vertices", found.vertices->size, vertexCounts_.count(position),
              [](std::int64_t difference, std::int64_t /*expected*/) { return difference <= vertexTolerance; });
    }

    ++events_;
    if (faults.empty()) return;
    ++failedEvents_;
    const std::string repeated = position == event.number() ? "" : fmt::format(" (event {} of the file)", position);
    job_->log(fmt::format("Event {}{} fails validation: {}", event.number(), repeated, fmt::join(faults, "; ")));
  }

  void finish(Results& results) override {
    if (skipped() > 0) {
      throw Error(fmt::format("{} of the events could not be validated, since a module failed them", skipped()));
    }
    if (events_ == 0) throw Error("there was no event to validate: run at least one");
    if (failedEvents_ > 0) {
      throw Error(fmt::format("{} of {} events differ from the reference counts in {}", failedEvents_, events_,
                              directory_->string()));
    }
    results.add("result", fmt::format("all {} events passed", events_));
    reportLeftOut(results);
  }

 private:
  std::string exportSums() const override { return encode(std::array{events_, failedEvents_}); }

  void addSums(std::string_view bytes) override {
    const auto [events, failedEvents] = decode<std::array<std::uint64_t, 2>>(bytes);
    events_ += events;
    failedEvents_ += failedEvents;
  }

  static constexpr std::int64_t trackTolerancePerMille = 12;
  static constexpr std::int64_t vertexTolerance = 1;

  StageProducts products_{this};
  Parameter<std::filesystem::path> directory_{this, "directory", required,
                                              "The folder with digicluster.bin, tracks.bin and vertices.bin"};
  const JobInfo* job_ = nullptr;
  CountFile localCounts_;
  CountFile trackCounts_;
  CountFile vertexCounts_;
  std::uint64_t events_ = 0;
  std::uint64_t failedEvents_ = 0;
};

PENSTOCK_REGISTER(PixelCountValidator, "Compares each event's counts with those of a Patatrack data folder");

}  // namespace
}  // namespace penstock::pixel
