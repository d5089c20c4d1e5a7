#include "Framework/Module.h"
#include "Framework/Parallel.h"
#include "Plugins/Poseidon/Pipeline/Products.h"

namespace penstock::poseidon {
namespace {

std::shared_ptr<std::vector<Node>> roomForRun(std::size_t nodes, const JobInfo& job) {
  struct Room {
    std::shared_ptr<void> reservation;
    std::vector<Node> nodes;
  };
  const auto room = std::make_shared<Room>();
  room->reservation = job.reserveMemory(nodes * sizeof(Node), "the runs that wait to be written");
  room->nodes.reserve(nodes);
  preferHugePages(room->nodes.data(), nodes * sizeof(Node));
  return {room, &room->nodes};
}

// The copy frees the slot for its next run while this one waits for the disk. A module makes it, since runs are then
// copied side by side, and the sealer only hands them on.
class PoseidonWriter : public Module {
 public:
  void prepare(Setup& setup) override { job_ = &setup.job(); }

  void produce(Event& event) const {
    const Moment began = Moment::clock::now();
    const auto trees = roomForRun(event.get(layout_).front().packedNodes(), *job_);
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

  const JobInfo* job_ = nullptr;
};
PENSTOCK_REGISTER(PoseidonWriter, "Packs a run's part of the replica and the trees, for PoseidonSealer to write");

}  // namespace
}  // namespace penstock::poseidon
