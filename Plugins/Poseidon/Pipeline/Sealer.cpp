#include <fmt/format.h>
#include <fmt/ranges.h>

#include "Framework/BackgroundWork.h"
#include "Framework/Module.h"
#include "Plugins/Poseidon/Pipeline/Pace.h"
#include "Plugins/Poseidon/Pipeline/Sector.h"
#include "Plugins/Poseidon/Sector/Check.h"
#include "Plugins/Poseidon/Sector/TreeTop.h"

namespace penstock::poseidon {
namespace {

class PoseidonSealer : public Sink {
 public:
  bool blocks() const override { return true; }

  void prepare(Setup& setup) override {
    layout_ = setup.get(layoutTable_).front();
    sharded_ = setup.job().shards > 1;
    std::vector<SectorPaths> written;
    for (const QueuedSector& queued : setup.get(queueTable_)) {
      entries_.push_back({queued.sector});
      if (!pathsOf(entries_.back()).cache.empty()) written.push_back(pathsOf(entries_.back()));
    }
    refuseClashes(written);
    if (written.empty()) return;

    SpaceClaims claims;
    for (Entry& entry : entries_) {
      const SectorPaths& paths = pathsOf(entry);
      entry.sealedEarlier = setup.job().resume && looksSealed(entry.sector->inputs());
      if (entry.sealedEarlier) {
        entry.commitments = readCommitments(paths);
        continue;
      }
      if (!setup.job().overwrite) refuseForeignReplica(entry.sector->inputs());

      // Bad inputs take an earlier p_aux away. A lack of space does not, nor does a cache whose layers were deleted.
      if (sharded_) claims.clear();  // the other sectors may be on other machines
      const bool hasBadInputs = entry.sector->failure() && paths.hasAnyLayer();
      if (hasBadInputs || entry.sector->attempt(0, [&] { claimSpace(paths, claims); })) entry.sector->wantOutputs();
    }
  }

  std::vector<EventRange> stored() const override {
    std::vector<EventRange> ranges;
    const std::uint64_t runs = layout_.runsPerSector();
    for (std::size_t index = 0; index < entries_.size(); ++index) {
      if (entries_[index].sealedEarlier) ranges.push_back({index * runs, (index + 1) * runs});
    }
    return ranges;
  }

  void consume(const Event& event) override {
    const RunWritten& written = event.get(written_);
    const ColumnRun& run = written.run;
    Entry& entry = begin(event.number());
    run.sector->attempt(run.firstColumn, [&] {
      if (run.firstColumn != entry.columnsDone) throw Error(leftOut(entry));
      for (const Tree tree : bothTrees) {
        for (const Node& node : written.topRows[static_cast<std::size_t>(tree)])
          topOf(tree).append(layout_.topRow(), node);
      }
      entry.columnsDone += layout_.columns;
      pace_.addRun(written, layout_.columns);
    });
    if (run.firstColumn + layout_.columns == layout_.shape.columns()) endSector();
  }

  void skip(const SkippedEvent& event) override {
    begin(event.number).sector->fail(event.id.event * layout_.columns, event.cause);
  }

  void finish(Results& results) override {
    endSector();
    waitForDisk([&] { committing_.wait(); });
    std::vector<std::string> failures;
    for (const Entry& entry : entries_) {
      if (!entry.begun || entry.commitments) continue;
      failures.push_back(fmt::format("{}{} failed: {}", nameOf(entry), placeOf(entry), causeOfFailure(entry)));
    }
    // With results, the job has a summary even though it fails.
    if (entries_.size() == 1 && !failures.empty()) throw Error(failures.front());
    for (const Entry& entry : entries_) report(entry, results);
    if (!pace_.isEmpty()) {
      results.add("rate", pace_.describeRate());
      results.add("pace set by", pace_.describeLimit(entries_.front().sector->inputs().generator.has_value()));
    }
    if (failures.empty()) return;
    throw Error(
        fmt::format("{} of {} sectors failed\n  {}", failures.size(), entries_.size(), fmt::join(failures, "\n  ")));
  }

  void suspend() override { committing_.wait(); }

 private:
  struct Entry {
    Sector* sector;
    bool sealedEarlier = false;
    bool begun = false;
    std::uint64_t columnsDone = 0;
    std::optional<Commitments> commitments{};
  };

  static const SectorPaths& pathsOf(const Entry& entry) { return entry.sector->inputs().paths; }
  static std::string leftOut(const Entry& entry) {
    return fmt::format("the job left out column {}; a sector needs all its events", entry.columnsDone);
  }
  static std::string causeOfFailure(const Entry& entry) {
    return entry.sector->failure().value_or("") + pathsOf(entry).adviceOnPreviousPAux();
  }
  static std::string placeOf(const Entry& entry) {
    return pathsOf(entry).cache.empty() ? "" : fmt::format(" ({})", pathsOf(entry).cache.string());
  }
  std::string nameOf(const Entry& entry) const { return fmt::format("sector {}", &entry - entries_.data()); }
  TreeTop& topOf(Tree tree) { return tops_[static_cast<std::size_t>(tree)]; }

  Entry& begin(std::uint64_t eventNumber) {
    Entry& entry = entries_[eventNumber / layout_.runsPerSector()];
    if (entry.begun) return entry;
    endSector();
    current_ = &entry;
    entry.begun = true;
    tops_.clear();
    for (const Tree tree : bothTrees) {
      tops_.emplace_back(layout_.shape,
                         [tree, sector = entry.sector](unsigned row, std::uint64_t index, const Node& node) {
                           if (SectorOutputs* const outputs = sector->outputs())
                             outputs->writeRow(tree, row, index, {&node, 1});
                         });
    }
    return entry;
  }

  void endSector() {
    Entry* const entry = std::exchange(current_, nullptr);
    if (entry == nullptr) return;
    std::optional<Commitments> commitments;
    if (entry->columnsDone == layout_.shape.columns()) {
      commitments = {topOf(Tree::C).root().value(), topOf(Tree::RLast).root().value()};
    }
    waitForDisk([&] { committing_.submit([entry, commitments] { commit(*entry, commitments); }); });
  }

  static void commit(Entry& entry, const std::optional<Commitments>& commitments) {
    try {
      // Even a sector that failed at once opens its outputs, so that it is left with no p_aux.
      SectorOutputs* const outputs = entry.sector->outputs();
      if (!commitments) throw Error(leftOut(entry));
      if (outputs != nullptr) outputs->commit(*commitments);
      entry.commitments = commitments;
    } catch (const Error& error) {
      entry.sector->fail(pathsOf(entry).shape.columns(), error.what());
    }
    entry.sector->dropOutputs();
  }

  void waitForDisk(const std::function<void()>& wait) {
    const Moment began = Moment::clock::now();
    wait();
    pace_.addFlush(Moment::clock::now() - began);
  }

  void report(const Entry& entry, Results& results) const {
    const std::string name = nameOf(entry);
    if (entry.commitments) {
      const char* const how = entry.sealedEarlier ? ": kept from an earlier run, after checking ten proofs" : "";
      results.add(name, fmt::format("sealed{}{}", placeOf(entry), how));
      for (const auto& [key, value] : entry.commitments->named()) results.add(fmt::format("{} {}", name, key), value);
    } else if (entry.begun || !sharded_) {
      const std::string cause = entry.begun ? causeOfFailure(entry) : "the job ran none of its events";
      results.add(name, fmt::format("NOT SEALED{}: {}", placeOf(entry), cause));
    }
  }

  Input<RunWritten> written_{this, "written", "From PoseidonWriter"};
  Conditions<RunLayout> layoutTable_{this, "layout", "The sectors' shape and the length of a run"};
  Conditions<QueuedSector> queueTable_{this, "sectors", "The queue"};

  RunLayout layout_{};
  bool sharded_ = false;
  std::vector<Entry> entries_;
  Entry* current_ = nullptr;
  std::vector<TreeTop> tops_;  // of the current sector
  Pace pace_;
  BackgroundWork committing_{1, 1};  // so that the next sector need not wait for this one to reach the disk
};
PENSTOCK_REGISTER(PoseidonSealer, "Finishes each sector's trees and files, writes p_aux and prints the commitments");

}  // namespace
}  // namespace penstock::poseidon
