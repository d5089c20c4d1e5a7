#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "Framework/Module.h"
#include "Framework/OutputFile.h"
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

void requireSameJob(const std::filesystem::path& path, const std::string& stored, const std::string& wanted) {
  if (stored == wanted) return;
  throw UsageError(fmt::format("cannot resume '{}', which is from other parameters or another input:{}{}",
                               path.string(), firstDifferentLine(stored, "it had", wanted, "now"),
                               "Restore those, or start again with --overwrite in place of --resume"));
}

// How and when the data reach the disk does not change them.
std::string withoutWritingKeys(const std::string& identity) {
  std::istringstream lines(identity);
  std::string kept;
  for (std::string line; std::getline(lines, line);) {
    const std::string key = line.substr(0, line.rfind(" = "));
    const bool isAboutWriting = key.ends_with(".checkpoint_seconds") || key.ends_with(".direct_io");
    if (!key.starts_with("outputs.") || !isAboutWriting) kept += line + '\n';
  }
  return kept;
}

class Hdf5Output : public Sink {
 public:
  bool blocks() const override { return true; }
  bool allowsRanks() const override { return true; }

  void prepare(Setup& setup) override {
    job_ = &setup.job();
    identity_ = withoutWritingKeys(job_->identity());
    std::vector<Product> products;
    for (const AnyInputs::Product& product : keep_.products) products.push_back({product.name, product.schema});
    layout_.emplace(products);
    folder_.emplace(shardPath(*path_, job_->shard, job_->shards),
                    job_->rank == 0 ? WorkFolder::Role::Owner : WorkFolder::Role::OtherRank);
    if (job_->rank != 0) return;
    if (job_->resume) findEarlierWork();
    makeWay();
  }

  std::vector<EventRange> stored() const override {
    return isComplete_ ? std::vector<EventRange>{{0, Source::endless}} : stored_;
  }

  void consume(const Event& event) override { partFor(event.number()).keep(event, keep_.products); }
  void skip(const SkippedEvent& event) override { partFor(event.number).skip(event); }
  void reject(std::uint64_t number, std::string_view filter) override { partFor(number).reject(number, filter); }

  void suspend() override {
    if (const std::unique_ptr<Part> part = std::move(part_)) part->close();
  }

  std::string exportPart() const override { return std::to_string(newEvents_); }
  void mergePart(std::string_view part) override { newEvents_ += std::stoull(std::string(part)); }

  void finish(Results& results) override {
    if (!isComplete_) {
      if (stored_.empty() && newEvents_ == 0) openPart(0);
      suspend();
      folder_->commit(sealParts());
    }
    const bool isNew = folder_->whole().has_value();
    if (isNew) folder_->publish();
    const Reader file(folder_->output());
    folder_.reset();
    results.add(isNew ? "written" : "already complete", file.describeEvents());
  }

 private:
  // Unfinished work also depends on the program, since its chunks are bare bytes.
  std::string partIdentity() const {
    return fmt::format("Penstock {}\n{}\n{}", job_->version, identity_, layout_->describe());
  }

  void findEarlierWork() {
    const std::optional<std::filesystem::path> whole = folder_->whole();
    isComplete_ = whole || (!folder_->holdsWork() && std::filesystem::exists(folder_->output()));
    if (isComplete_) {
      const Reader file(whole.value_or(folder_->output()));
      const auto ofShard = [](std::uint64_t shard, std::uint64_t shards, const std::string& identity) {
        return fmt::format("shard {}/{}\n{}", shard, shards, identity);
      };
      const Provenance& found = file.provenance();
      return requireSameJob(file.path(), ofShard(found.shard, found.shards, found.identity),
                            ofShard(job_->shard, job_->shards, identity_));
    }
    for (const std::filesystem::path& part : folder_->parts()) {
      const Journal journal = Journal::read(part);
      requireSameJob(folder_->output(), journal.identity, partIdentity());
      stored_.insert(stored_.end(), journal.events.begin(), journal.events.end());
      partsByEnd_[journal.events.empty() ? 0 : journal.events.back().end] = part;
    }
    std::ranges::sort(stored_, {}, &EventRange::first);
  }

  void makeWay() {
    if (!job_->resume && folder_->holdsWork()) {
      if (!job_->overwrite) {
        throw UsageError(
            fmt::format("'{}' holds the work of an unfinished job; go on with --resume, or drop it with "
                        "--overwrite",
                        folder_->path().string()));
      }
      folder_->discardWork();
    }
    if (job_->overwrite && std::filesystem::exists(folder_->output())) {
      // With a checkpoint from the start, --resume never takes the old file for this job's result.
      folder_->allowReplacing();
      partsByEnd_[0] = openPart(0);
      suspend();
    }
    const bool willWrite = !isComplete_ || folder_->whole();
    if (willWrite && !folder_->mayReplace()) job_->refuseToReplace(folder_->output());
  }

  Part& partFor(std::uint64_t number) {
    if (!part_) openPart(number);
    ++newEvents_;
    return *part_;
  }

  // Going on in an earlier part saves a single process the copy at the end.
  std::filesystem::path openPart(std::uint64_t firstNumber) {
    const auto later = partsByEnd_.upper_bound(firstNumber);
    const bool goesOn = later != partsByEnd_.begin();
    const std::filesystem::path path = goesOn ? std::prev(later)->second : folder_->newPart();
    Journal journal = goesOn ? Journal::read(path) : Journal{};
    journal.identity = partIdentity();
    const std::string hardware = job_->hardware();
    if (std::ranges::count(journal.hardware, hardware) == 0) journal.hardware.push_back(hardware);
    const Part::Settings settings{*compression_, std::chrono::duration<double>(*checkpoint_), *direct_};
    part_ = std::make_unique<Part>(path, *layout_, settings, std::move(journal));
    return path;
  }

  // Returns a file with the events of them all.
  std::filesystem::path sealParts() const {
    const std::vector<std::filesystem::path> parts = folder_->parts();
    std::uint64_t found = 0;
    for (const std::filesystem::path& part : parts) {
      Journal journal = Journal::read(part);
      found += countEvents(journal.events);
      const std::set hardware(journal.hardware.begin(), journal.hardware.end());
      ChunkStore store(part, *layout_, *compression_, std::move(journal.store));
      seal(store, {job_->version, job_->resolved(), identity_, hardware, job_->shard, job_->shards, journal.rejected});
    }
    if (const std::uint64_t expected = countEvents(stored_) + newEvents_; found != expected || parts.empty()) {
      throw Error(fmt::format("'{}' holds {} events, not the {} that were written to it; run the job with --resume",
                              folder_->path().string(), found, expected));
    }
    if (parts.size() == 1) return parts.front();
    const std::deque<Reader> sealed(parts.begin(), parts.end());
    return join(sealed, *folder_, sealed.front().provenance());
  }

  AnyInputs keep_{this, "keep", "The collections to store"};
  Parameter<std::filesystem::path> path_{this, "path", "events.h5", "The file; a shard adds its number to the name"};
  Parameter<unsigned> compression_{this, "compression", 0, "The level of gzip compression; 0 is none", Range{0, 9}};
  Parameter<double> checkpoint_{this, "checkpoint_seconds", 10,
                                "Time between the checkpoints that --resume starts from", Range{0, 1e9}};
  Parameter<bool> direct_{this, "direct_io", false, "Write past the page cache, for a disk that is faster than it"};

  const JobInfo* job_ = nullptr;
  std::string identity_;
  std::optional<Layout> layout_;
  std::optional<WorkFolder> folder_;

  // What earlier runs left, as rank 0 knows it.
  bool isComplete_ = false;
  std::vector<EventRange> stored_;
  std::map<std::uint64_t, std::filesystem::path> partsByEnd_;

  std::unique_ptr<Part> part_;  // from the first event
  std::uint64_t newEvents_ = 0;
};
PENSTOCK_REGISTER(Hdf5Output, "Writes collections to an HDF5 file, in event order; an interrupted job can resume");

}  // namespace
}  // namespace penstock::hdf5
