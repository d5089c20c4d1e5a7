#include "Framework/Module.h"
#include "Framework/SpareBuffers.h"
#include "Plugins/Poseidon/Pipeline/Products.h"

namespace penstock::poseidon {
namespace {

// The copy frees the slot for its next run while this one waits for the disk. A module makes it, since runs are then
// copied side by side, and the sealer only hands them on.
class PoseidonWriter : public Module {
 public:
  void prepare(Setup& setup) override {
    buffers_.emplace(setup.job(), setup.get(layout_).front().packedNodes(), "the runs that wait to be written");
  }

  void produce(Event& event) const {
    const Moment began = Moment::clock::now();
    const auto trees = buffers_->take();
    for (const std::span<const Node> nodes : {nodesOf(event.get(columnHashes_)), nodesOf(event.get(treeC_)),
                                              nodesOf(event.get(replica_)), nodesOf(event.get(treeRLast_))}) {
      trees->insert(trees->end(), nodes.begin(), nodes.end());
    }
    event.put(packed_, {event.get(run_), event.get(hashed_), Moment::clock::now() - began, trees});
  }

 private:
  Input<ColumnRun> run_{this, "run", "From the source"};
  Input<TreeLeaves> columnHashes_{this, "columns", "The leaves of tree_c"};
  Input<TreeLeaves> replica_{this, "replica", "The leaves of tree_r_last"};
  Input<TreeRows> treeC_{this, "tree_c", "The rows above the columns' hashes"};
  Input<RunHashed> hashed_{this, "tree_c", "When they were ready"};
  Input<TreeRows> treeRLast_{this, "tree_r_last", "The rows above the replica"};
  Conditions<RunLayout> layout_{this, "layout", "The sectors' shape and the length of a run"};
  Output<PackedRun> packed_{this, "written", "What is to be written of the run, and its times"};

  std::optional<SpareBuffers<Node>> buffers_;
};
PENSTOCK_REGISTER(PoseidonWriter, "Packs a run's part of the replica and the trees, for PoseidonSealer to write");

}  // namespace
}  // namespace penstock::poseidon
