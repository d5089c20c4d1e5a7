#include <fmt/format.h>

#include <algorithm>

#include "Framework/Encoding.h"
#include "Plugins/Hdf5/File/Reader.h"
#include "Plugins/Hdf5/Store/Join.h"
#include "Plugins/Hdf5/Store/Part.h"
#include "Plugins/Hdf5/Store/Seal.h"

namespace penstock::hdf5 {
namespace {

std::uint64_t countEvents(const std::vector<EventRange>& ranges) {
  std::uint64_t events = 0;
  for (const EventRange& range : ranges) events += range.end - range.first;
  return events;
}

class Hdf5Output : public BatchSink {
 public:
  bool blocks() const override { return true; }
  bool takesParts() const override { return true; }
  bool allowsRanks() const override { return true; }
  std::vector<std::string> incidentalKeys() const override { return {"checkpoint_seconds", "direct_io"}; }

  void prepare(Setup& setup) override {
    job_ = &setup.job();
    claim_.emplace(*path_, OutputRules{.whyNotFinished = std::bind_front(&Hdf5Output::whyNotFinished, this),
                                       .isSharedByRanks = true});
    if (claim_->isFinished()) return;
    layout_.emplace(storedProducts(*job_, keep_));
    chunkBytes_ = ChunkStore::chunkBytesWithin(*layout_, job_->unreservedMemory() / 4);
    memory_ = job_->reserveMemory(ChunkStore::memoryFor(*layout_, chunkBytes_), "its chunks");
    if (job_->rank != 0) return;
    // With a checkpoint from the start, --resume still knows that it may replace the old file.
    if (std::filesystem::exists(claim_->path()) && parts().empty()) openPart(0)->close();
    for (const std::filesystem::path& part : parts()) {
      const Journal journal = Journal::read(part, *layout_);
      stored_.insert(stored_.end(), journal.events.begin(), journal.events.end());
      const std::uint64_t end = journal.events.empty() ? 0 : journal.events.back().end;
      if (journal.store.chunkBytes <= chunkBytes_) partsByEnd_[end] = part;
    }
    std::ranges::sort(stored_, {}, &EventRange::first);
  }

  std::vector<EventRange> stored() const override { return stored_; }

  void consumeBatch(const EventBatch& batch) override {
    const std::vector<std::uint64_t> numbers = Part::allNumbersOf(batch);
    if (!part_) part_ = openPart(numbers.front());
    newEvents_ += numbers.size();
    part_->add(batch, numbers, keep_.products);
  }

  void suspend() override {
    if (const std::unique_ptr<Part> part = std::move(part_)) part->close();
  }

  std::string exportPart() const override { return encode(newEvents_); }
  void mergePart(std::string_view part) override { newEvents_ += decode<std::uint64_t>(part); }

  void finish(Results& results) override {
    suspend();
    if (parts().empty()) openPart(0)->close();
    const std::vector<std::filesystem::path> sealed = sealParts();
    const std::filesystem::path whole = sealed.size() == 1 ? sealed.front() : claim_->newScratch();
    if (sealed.size() > 1) join({{sealed}, whole, job_->provenance(), {0}}, chunkBytes_);
    claim_->publish(whole);
    results.add("written", Reader(claim_->path()).describeEvents());
  }

 private:
  std::optional<std::string> whyNotFinished(const std::filesystem::path& path) const {
    try {
      const Reader file(path);
      std::optional<std::string> difference = file.description().provenance.differenceFrom(job_->provenance());
      if (!difference) file.verifyChunks();
      return difference;
    } catch (const Error& error) {
      return error.what();
    }
  }

  std::vector<std::filesystem::path> parts() const { return Journal::partsIn(claim_->keepWork()); }

  // Going on in an earlier part saves a single process the copy at the end.
  std::unique_ptr<Part> openPart(std::uint64_t firstNumber) const {
    const auto later = partsByEnd_.upper_bound(firstNumber);
    const std::filesystem::path path = later != partsByEnd_.begin() ? std::prev(later)->second : "";
    Journal journal = path.empty() ? Journal{{}, {}, {chunkBytes_}} : Journal::read(path, *layout_);
    journal.totals.add({{job_->hardware()}, {}, std::vector(layout_->links.size(), Indices::InRange)});
    const Part::Settings settings{*compression_, std::chrono::duration<double>(*checkpoint_), *direct_};
    return std::make_unique<Part>(*claim_, *layout_, settings, path, std::move(journal));
  }

  std::vector<std::filesystem::path> sealParts() const {
    std::vector<std::filesystem::path> all = parts();
    std::vector<SkippedEvent> earlier = job_->skippedEarlier();
    std::uint64_t found = 0;
    for (const std::filesystem::path& part : all) {
      Journal journal = Journal::read(part, *layout_);
      found += countEvents(journal.events);
      ChunkStore store(part, *layout_, *compression_, journal.store);
      for (const SkippedEvent& event : std::exchange(earlier, {})) store.appendSkipped(layout_->skippedEarlier, event);
      seal(store, {job_->version, job_->resolved(), job_->provenance(), *compression_, journal.totals});
    }
    if (const std::uint64_t expected = countEvents(stored_) + newEvents_; found != expected) {
      throw Error(fmt::format("'{}' holds {} events, not the {} that were written to it; run the job with --resume",
                              claim_->keepWork().string(), found, expected));
    }
    return all;
  }

  AnyInputs keep_{this, "keep", "The collections to store"};
  Parameter<std::filesystem::path> path_{this, "path", "events.h5", "The file; a shard adds its number to the name"};
  Parameter<unsigned> compression_{this, "compression", 0, "The level of gzip compression; 0 is none", Range{0, 9}};
  Parameter<double> checkpoint_{this, "checkpoint_seconds", 10,
                                "Time between the checkpoints that --resume starts from", Range{0, 1e9}};
  Parameter<bool> direct_{this, "direct_io", false, "Write past the page cache, for a disk that is faster than it"};

  const JobInfo* job_ = nullptr;
  std::optional<OutputClaim> claim_;
  std::optional<Layout> layout_;
  std::uint64_t chunkBytes_ = 0;
  std::shared_ptr<void> memory_;

  // What earlier runs left, as rank 0 knows it.
  std::vector<EventRange> stored_;
  std::map<std::uint64_t, std::filesystem::path> partsByEnd_;  // those that this run can go on in

  std::unique_ptr<Part> part_;  // from the first event
  std::uint64_t newEvents_ = 0;
};
PENSTOCK_REGISTER(Hdf5Output, "Writes collections to an HDF5 file, in event order; an interrupted job can resume");

}  // namespace
}  // namespace penstock::hdf5
