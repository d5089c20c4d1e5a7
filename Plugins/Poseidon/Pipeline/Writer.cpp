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
    run.sector->attempt(run.firstColumn, [&] {
      if (SectorOutputs* const outputs = run.sector->outputs()) write(event, run.firstColumn, *outputs);
    });
    event.put(written_, {Moment::clock::now() - began});
  }

 private:
  void write(const Event& event, std::uint64_t first, SectorOutputs& outputs) const {
    const RunLayout& layout = event.get(layout_).front();
    outputs.writeReplica(first, nodesOf(event.get(replica_)));
    outputs.writeRow(Tree::C, 0, first, nodesOf(event.get(columnHashes_)));
    for (const Tree tree : bothTrees) {
      const std::span<const Node> rows = nodesOf(event.get(tree == Tree::C ? treeC_ : treeRLast_));
      for (unsigned row = 1; row <= layout.topRow(); ++row) {
        outputs.writeRow(tree, row, rowNodes(first, row), layout.row(rows, row));
      }
    }
  }

  Input<ColumnRun> run_{this, "run", "From the source"};
  Input<TreeLeaves> columnHashes_{this, "columns", "The leaves of tree_c"};
  Input<TreeLeaves> replica_{this, "replica", "The leaves of tree_r_last"};
  Input<TreeRows> treeC_{this, "tree_c", "The rows above the columns' hashes"};
  Input<TreeRows> treeRLast_{this, "tree_r_last", "The rows above the replica"};
  Conditions<RunLayout> layout_{this, "layout", "The sectors' shape and the length of a run"};
  Output<RunWritten> written_{this, "written", "How long that took"};
};
PENSTOCK_REGISTER(PoseidonWriter, "Writes a run's part of the replica and the trees, for PoseidonSealer to finish");

}  // namespace
}  // namespace penstock::poseidon
