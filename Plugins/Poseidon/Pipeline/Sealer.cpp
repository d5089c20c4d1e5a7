#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <set>

#include "Framework/Fold.h"
#include "Framework/WorkQueue.h"
#include "Plugins/Poseidon/Pipeline/Pace.h"
#include "Plugins/Poseidon/Pipeline/SectorWriter.h"
#include "Plugins/Poseidon/Sector/TreeTop.h"

namespace penstock::poseidon {
namespace {

struct Sealing {
  std::shared_ptr<SectorWriter> writer;  // null for a sector without files
  std::map<Tree, TreeTop> tops;
};

class PoseidonSealer : public Fold<Sealing> {
 public:
  bool blocks() const override { return true; }

  void prepare(Setup& setup) override {
    layout_ = setup.get(layoutTable_).front();
    isSharded_ = setup.job().shards > 1;
    constexpr std::size_t mostWaitingBytes = 256 << 20;
    const std::size_t share = chosenDevices(setup, *this).memoryCap.value_or(SIZE_MAX) / 8;
    mostRunsWaiting_ += std::min(mostWaitingBytes, share) / (layout_.packedNodes() * sizeof(Node));
    for (const QueuedSector& queued : setup.get(queueTable_)) entries_.push_back({queued.inputs});
    if (!entries_.front().hasFiles()) return;
    refuseSharedPaths();
    for (std::size_t index = 0; index < entries_.size(); ++index) {
      if (setup.job().selects(index * layout_.runsPerSector())) judge(entries_[index]);
    }
  }

  std::vector<EventRange> stored() const override {
    std::vector<EventRange> ranges;
    const std::uint64_t runs = layout_.runsPerSector();
    for (std::size_t index = 0; index < entries_.size(); ++index) {
      if (entries_[index].isKept) ranges.push_back({index * runs, (index + 1) * runs});
    }
    return ranges;
  }

  void suspend() override { committing_.wait(); }

 private:
  struct Entry {
    const SectorInputs* sector;
    std::unique_ptr<const SectorClaim> claim{};
    bool isKept = false;  // from an earlier run
    std::optional<Commitments> commitments{};
    std::optional<std::string> failure{};

    bool hasFiles() const { return !sector->paths.cache.empty(); }
    std::string place() const { return hasFiles() ? fmt::format(" ({})", sector->paths.cache.string()) : ""; }
  };

  // The framework would see this only of sectors that are claimed at the same time.
  void refuseSharedPaths() const {
    std::set<std::filesystem::path> taken;
    for (const Entry& entry : entries_) {
      for (const std::filesystem::path& file : entry.sector->paths.outputs()) {
        if (taken.insert(resolvedPath(file)).second) continue;
        throw UsageError(fmt::format("'{}' would be written twice; each replica and each cache needs a path of its own",
                                     file.string()));
      }
    }
  }

  // What is refused is refused now. Each claim holds descriptors, so all but the first are made again in their turn.
  void judge(Entry& entry) {
    try {
      // The claim would make a cache that is missing.
      if (std::error_code unknown; !std::filesystem::exists(entry.sector->paths.cache, unknown))
        entry.sector->checkFiles();
      auto claim = std::make_unique<const SectorClaim>(*entry.sector);
      entry.isKept = claim->isSealed();
      if (entry.isKept) {
        entry.commitments = readCommitments(entry.sector->paths);
      } else if (!std::exchange(holdsClaim_, true)) {
        entry.claim = std::move(claim);
      }
    } catch (const Error& error) {
      if (entries_.size() == 1) throw;
      entry.failure = error.what();
    }
  }

  Entry& entryOf(EventRange group) { return entries_[group.first / layout_.runsPerSector()]; }

  Sealing begin(EventRange group, const Event& /*first*/) override {
    Sealing sealing;
    Entry& entry = entryOf(group);
    if (entry.failure) throw Error(*entry.failure);
    if (entry.hasFiles()) {
      if (!entry.claim) entry.claim = std::make_unique<const SectorClaim>(*entry.sector);
      if (entry.claim->isSealed()) throw Error("another job has sealed it meanwhile");
      sealing.writer = std::make_shared<SectorWriter>(std::move(entry.claim), layout_, mostRunsWaiting_);
    }
    for (const Tree tree : bothTrees) {
      const auto store = [tree, writer = sealing.writer.get()](unsigned row, std::uint64_t index, const Node& node) {
        if (writer != nullptr) writer->writeNode(tree, row, index, node);
      };
      sealing.tops.try_emplace(tree, layout_.shape, store);
    }
    return sealing;
  }

  void add(Sealing& sealing, const Event& event) override {
    const Moment began = Moment::clock::now();
    const PackedRun& run = event.get(packed_);
    if (sealing.writer) sealing.writer->writeRun(run);
    const unsigned row = layout_.topRow();
    for (auto& [tree, top] : sealing.tops) {
      for (const Node& node : layout_.packedRow(*run.trees, tree, row)) top.append(row, node);
    }
    pace_.addRun(run.read, run.hashed, run.took + (Moment::clock::now() - began), layout_.columns);
  }

  void end(Sealing& sealing, EventRange group) override {
    const Commitments commitments{sealing.tops.at(Tree::C).root().value(), sealing.tops.at(Tree::RLast).root().value()};
    auto commit = [&entry = entryOf(group), writer = std::move(sealing.writer), commitments]() mutable {
      try {
        if (const auto own = std::move(writer)) own->commit(commitments);
        entry.commitments = commitments;
      } catch (const Error& error) {
        entry.failure = error.what();
      }
    };
    waitForDisk([&] { committing_.submit(std::move(commit)); });
  }

  void abandon(EventRange group, const std::string& cause) override {
    if (entries_.size() == 1) throw Error(cause);
    entryOf(group).claim.reset();
    entryOf(group).failure = cause;
  }

  void conclude(Results& results) override {
    waitForDisk([&] { committing_.wait(); });
    // With results, the job has a summary even though it fails.
    if (const auto& failure = entries_.front().failure; failure && entries_.size() == 1) throw Error(*failure);
    std::vector<std::string> failures;
    for (const Entry& entry : entries_) {
      const std::string name = fmt::format("sector {}", &entry - entries_.data());
      report(entry, name, results);
      if (entry.failure) failures.push_back(fmt::format("{}{} failed: {}", name, entry.place(), *entry.failure));
    }
    if (!pace_.isEmpty()) {
      results.add("rate", pace_.describeRate());
      results.add("pace set by", pace_.describeLimit(entries_.front().sector->generator.has_value()));
    }
    if (failures.empty()) return;
    throw Error(
        fmt::format("{} of {} sectors failed\n  {}", failures.size(), entries_.size(), fmt::join(failures, "\n  ")));
  }

  void waitForDisk(const std::function<void()>& wait) {
    const Moment began = Moment::clock::now();
    wait();
    pace_.addFlush(Moment::clock::now() - began);
  }

  void report(const Entry& entry, const std::string& name, Results& results) const {
    if (entry.commitments) {
      results.add(name, fmt::format("sealed{}{}", entry.place(), entry.isKept ? ": kept from an earlier run" : ""));
      for (const auto& [key, value] : entry.commitments->named()) results.add(fmt::format("{} {}", name, key), value);
    } else if (entry.failure || !isSharded_) {
      const std::string cause = entry.failure.value_or("the job ran none of its events");
      results.add(name, fmt::format("NOT SEALED{}: {}", entry.place(), cause));
    }
  }

  Input<PackedRun> packed_{this, "written", "From PoseidonWriter"};
  Conditions<RunLayout> layoutTable_{this, "layout", "The sectors' shape and the length of a run"};
  Conditions<QueuedSector> queueTable_{this, "sectors", "The queue"};

  RunLayout layout_{};
  bool isSharded_ = false;
  bool holdsClaim_ = false;
  unsigned mostRunsWaiting_ = 1;
  std::vector<Entry> entries_;
  Pace pace_;
  BackgroundWork committing_{1, 1};  // so that the next sector need not wait for this one to reach the disk
};
PENSTOCK_REGISTER(PoseidonSealer, "Writes each sector's replica, trees, t_aux and p_aux, and prints the commitments");

}  // namespace
}  // namespace penstock::poseidon
