#include "Framework/Module.h"
#include "Plugins/Poseidon/Pipeline/Products.h"
#include "Plugins/Poseidon/Pipeline/Sector.h"

namespace penstock::poseidon {
namespace {

// A module, so that runs are written side by side. Each has its own place in the files, so writing twice does no harm.
class PoseidonWriter : public Module {
 public:
  bool blocks() const override { return true; }

  void produce(Event& event) const {
    const Moment began = Moment::clock::now();
    const ColumnRun& run = event.get(run_);
    const RunLayout& layout = event.get(layout_).front();
    RunWritten written{run, event.get(hashed_)};
    run.sector->attempt(run.firstColumn, [&] {
      for (const Tree tree : bothTrees) {
        const std::span<const Node> top = layout.row(rowsOf(event, tree), layout.topRow());
        written.topRows[static_cast<std::size_t>(tree)].assign(top.begin(), top.end());
      }
      if (SectorOutputs* const outputs = run.sector->outputs()) write(event, layout, run.firstColumn, *outputs);
    });
    written.took = Moment::clock::now() - began;
    event.put(written_, std::move(written));
  }

 private:
  std::span<const Node> rowsOf(const Event& event, Tree tree) const {
    return nodesOf(event.get(tree == Tree::C ? treeC_ : treeRLast_));
  }

  void write(const Event& event, const RunLayout& layout, std::uint64_t first, SectorOutputs& outputs) const {
    outputs.writeReplica(first, nodesOf(event.get(replica_)));
    outputs.writeRow(Tree::C, 0, first, nodesOf(event.get(columnHashes_)));
    for (const Tree tree : bothTrees) {
      for (unsigned row = 1; row <= layout.topRow(); ++row) {
        outputs.writeRow(tree, row, rowNodes(first, row), layout.row(rowsOf(event, tree), row));
      }
    }
  }

  Input<ColumnRun> run_{this, "run", "From the source"};
  Input<TreeLeaves> columnHashes_{this, "columns", "The leaves of tree_c"};
  Input<TreeLeaves> replica_{this, "replica", "The leaves of tree_r_last"};
  Input<TreeRows> treeC_{this, "tree_c", "The rows above the columns' hashes"};
  Input<RunHashed> hashed_{this, "tree_c", "When they were ready"};
  Input<TreeRows> treeRLast_{this, "tree_r_last", "The rows above the replica"};
  Conditions<RunLayout> layout_{this, "layout", "The sectors' shape and the length of a run"};
  Output<RunWritten> written_{this, "written", "The run's highest rows, and its times"};
};
PENSTOCK_REGISTER(PoseidonWriter, "Writes a run's part of the replica and the trees, for PoseidonSealer to finish");

}  // namespace
}  // namespace penstock::poseidon
