#include <fmt/format.h>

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
      // Filecoin's own tools expect a copy of the data at the replica's path.
      std::error_code absent;
      const bool holdsSomething = std::filesystem::file_size(paths.replica, absent) > 0 && !absent;
      if (holdsSomething && !paths.hasEarlierOutputs()) setup.job().refuseToReplace(paths.replica);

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
    const ColumnRun& run = event.get(run_);
    Entry& entry = begin(event.number());
    run.sector->attempt(run.firstColumn, [&] {
      if (run.firstColumn != entry.columnsDone) throw Error(leftOut(entry));
      for (const Tree tree : bothTrees) {
        const std::span<const Node> rows = nodesOf(event.get(tree == Tree::C ? treeC_ : treeRLast_));
        for (const Node& node : layout_.row(rows, layout_.topRow())) topOf(tree).append(layout_.topRow(), node);
      }
      entry.columnsDone += layout_.columns;
      pace_.addRun(run, event.get(hashed_), event.get(written_), layout_.columns);
    });
    if (run.firstColumn + layout_.columns == layout_.shape.columns()) endSector();
  }

  void skip(const SkippedEvent& event) override {
    begin(event.number).sector->fail(event.id.event * layout_.columns, event.cause);
  }

  void finish(Results& results) override {
    endSector();
    std::vector<std::string> lines;
    std::size_t failures = 0;
    for (std::size_t index = 0; index < entries_.size(); ++index) {
      const Entry& entry = entries_[index];
      const std::string& cache = pathsOf(entry).cache.native();
      const std::string name = fmt::format("sector {}{}", index, cache.empty() ? "" : " (" + cache + ")");
      if (entry.sealedEarlier) results.add(name, "kept from an earlier run, after checking ten proofs");
      if (!entry.commitments && !entry.begun && !sharded_)
        results.add(name, "NOT SEALED: the job ran none of its events");
      if (entry.commitments) {
        for (const auto& [key, value] : entry.commitments->named()) results.add(name + " " + key, value);
        lines.push_back(fmt::format("{} is sealed: comm_r {}", name, toText(entry.commitments->commR())));
      } else if (entry.begun) {
        lines.push_back(fmt::format("{} failed: {}{}", name, entry.sector->failure().value_or(""),
                                    pathsOf(entry).adviceOnPreviousPAux()));
        ++failures;
      }
    }
    if (failures > 0 && lines.size() == 1) throw Error(lines.front());
    if (failures > 0)
      throw Error(fmt::format("{} of {} sectors failed\n  {}", failures, lines.size(), fmt::join(lines, "\n  ")));
    if (pace_.isEmpty()) return;
    results.add("rate", pace_.describeRate());
    results.add("pace set by", pace_.describeLimit(entries_.front().sector->inputs().generator.has_value()));
  }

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
    const Moment began = Moment::clock::now();
    try {
      // Even a sector that failed at once opens its outputs, so that it is left with no p_aux.
      SectorOutputs* const outputs = entry->sector->outputs();
      if (entry->columnsDone != layout_.shape.columns()) throw Error(leftOut(*entry));
      const Commitments commitments{topOf(Tree::C).root().value(), topOf(Tree::RLast).root().value()};
      if (outputs != nullptr) outputs->commit(commitments);
      entry->commitments = commitments;
    } catch (const Error& error) {
      entry->sector->fail(layout_.shape.columns(), error.what());
    }
    entry->sector->dropOutputs();
    pace_.addFlush(Moment::clock::now() - began);
  }

  Input<ColumnRun> run_{this, "run", "From the source"};
  Input<TreeRows> treeC_{this, "tree_c", "The rows above the columns' hashes"};
  Input<RunHashed> hashed_{this, "tree_c", "When they were ready"};
  Input<TreeRows> treeRLast_{this, "tree_r_last", "The rows above the replica"};
  Input<RunWritten> written_{this, "written", "From PoseidonWriter"};
  Conditions<RunLayout> layoutTable_{this, "layout", "The sectors' shape and the length of a run"};
  Conditions<QueuedSector> queueTable_{this, "sectors", "The queue"};

  RunLayout layout_{};
  bool sharded_ = false;
  std::vector<Entry> entries_;
  Entry* current_ = nullptr;
  std::vector<TreeTop> tops_;  // of the current sector
  Pace pace_;
};
PENSTOCK_REGISTER(PoseidonSealer, "Finishes each sector's trees and files, writes p_aux and prints the commitments");

}  // namespace
}  // namespace penstock::poseidon
