#include "Plugins/Poseidon/Pipeline/Pace.h"

#include <fmt/format.h>

namespace penstock::poseidon {
namespace {

double secondsOf(Pace::Duration duration) { return std::chrono::duration<double>(duration).count(); }

}  // namespace

void Pace::addRun(const ColumnRun& run, const RunHashed& hashed, Duration writing, std::uint64_t columns) {
  began_ = std::min(began_, run.began);
  ended_ = Moment::clock::now();
  columns_ += columns;
  reading_ += run.readEnded - run.readBegan;
  writing_ += writing;
  // The runs of a batch are read and written in turn, but wait together, which must count only once.
  if (hashed.slot == lastHashed_.slot && run.readEnded < lastHashed_.at) {
    hashing_ -= lastHashing_;
    afterHashing_ -= lastAfterHashing_;
  }
  lastHashed_ = hashed;
  hashing_ += lastHashing_ = hashed.at - run.readEnded;
  afterHashing_ += lastAfterHashing_ = ended_ - hashed.at;
}

void Pace::addFlush(Duration took) {
  flushing_ += took;
  ended_ = Moment::clock::now();
}

std::string Pace::describeRate() const {
  const double seconds = secondsOf(ended_ - began_);
  return fmt::format(
      "{:.4g} million columns/s ({} in {:.3f} s, of which {:.3f} s waiting for the outputs to reach the disk)",
      static_cast<double>(columns_) / seconds / 1e6, columns_, seconds, secondsOf(flushing_));
}

std::string Pace::describeLimit(bool generated) const {
  const double flushing = secondsOf(flushing_) / secondsOf(ended_ - began_);
  const double percentPerSecond = 100 * (1 - flushing) / secondsOf(reading_ + hashing_ + afterHashing_);
  // Runs are hashed in order, so it is file access that makes one wait for another.
  const double withWaiting = secondsOf(reading_ + afterHashing_) / secondsOf(reading_ + writing_);
  const double reading = percentPerSecond * secondsOf(reading_) * withWaiting;
  const double hashing = percentPerSecond * secondsOf(hashing_);
  const double writing = 100 - reading - hashing;
  // A run spends a third of its time on even an idle GPU, so only half or more shows a queue there.
  const bool hashingKeptUp = hashing < 50 * (1 - flushing);
  // The disk writes all along, so a wait that is more than a flush's own delay means that it could not keep up.
  const bool diskFellBehind = flushing > 0.15 && flushing_ > std::chrono::milliseconds(50);
  const char* limit = lastHashed_.onGpu ? "the GPU" : "the CPU";
  if (hashingKeptUp) limit = generated ? "the generator" : "the disk, reading";
  if (diskFellBehind || (hashingKeptUp && writing > reading)) limit = "the disk, writing";
  return fmt::format("{} (of the runs' time, {:.0f}% went to {}, {:.0f}% to hashing and {:.0f}% to writing)", limit,
                     reading, generated ? "generating" : "reading", hashing, writing);
}

}  // namespace penstock::poseidon
