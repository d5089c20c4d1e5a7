// The modules that compute, and the kernels' constants.

#include <algorithm>

#include "Framework/Module.h"
#include "Plugins/Poseidon/Batch/BatchHasher.h"
#include "Plugins/Poseidon/Field/Element.h"
#include "Plugins/Poseidon/Pipeline/DeviceRuns.h"

namespace penstock::poseidon {
namespace {

class PoseidonConstants : public ConditionsSource {
 public:
  void prepare(Setup& setup) override {
    std::vector<KernelConstant> constants;
    std::vector<KernelTablePlace> places;
    for (const unsigned arity : {setup.get(layout_).front().shape.layers, treeArity}) {
      for (const Variant variant : bothVariants) {
        const KernelTable& table = kernelTableFor(arity, variant);
        places.push_back({table.layout, constants.size()});
        for (const Node& node : table.nodes) constants.push_back({node});
      }
    }
    setup.publish(constants_, std::move(constants));
    setup.publish(places_, std::move(places));
  }

 private:
  Conditions<RunLayout> layout_{this, "layout", "The sectors' shape"};
  ConditionsOutput<KernelConstant> constants_{this, "constants", "Of the hashes of columns and of trees"};
  ConditionsOutput<KernelTablePlace> places_{this, "places", "Where those of each arity and variant are"};
};
PENSTOCK_REGISTER(PoseidonConstants, "Generates the constants of the Poseidon kernels");

class RunModule : public Module {
 public:
  void prepare(Setup& setup) override { layout_ = setup.get(layoutTable_).front(); }

 protected:
  const RunLayout& layout() const { return layout_; }

 private:
  Conditions<RunLayout> layoutTable_{this, "layout", "The sectors' shape and the length of a run"};
  RunLayout layout_{};
};

class HashingModule : public RunModule {
 public:
  void prepare(Setup& setup) override {
    RunModule::prepare(setup);
    const Variant variant = *variant_ == "sparse" ? Variant::Sparse : Variant::Recurrence;
    for (const KernelTablePlace& place : setup.get(places_)) {
      if (place.layout.width == arity() + 1 && place.layout.variant == variant) place_ = place;
    }
  }

 protected:
  virtual unsigned arity() const = 0;
  DeviceHash deviceHash(const Batch& batch) const { return {batch.get(constants_), place_}; }

 private:
  Parameter<std::string> variant_{this, "variant", "recurrence", "How the kernel computes the partial rounds",
                                  Choices{"recurrence", "sparse"}};
  Conditions<KernelConstant> constants_{this, "constants", "From PoseidonConstants"};
  Conditions<KernelTablePlace> places_{this, "places", "From PoseidonConstants"};
  KernelTablePlace place_{};
};

class PoseidonColumnHasher : public HashingModule {
 public:
  void produce(Event& event) const {
    const std::span<const Node> nodes = nodesOf(event.get(nodes_));
    const std::size_t columns = layout().columns;
    BatchHasher().hashColumns(nodes.first(nodes.size() - columns), nodesOf(event.create(leaves_, columns)));
  }

#if PENSTOCK_WITH_CUDA
  void acquire(Batch& batch) const override {
    const auto leaves = batch.create(leaves_, std::size_t{batch.maxEvents()} * layout().columns);
    hashColumns(batch, layout(), deviceHash(batch), batch.get(nodes_), leaves);
  }
#endif

 private:
  unsigned arity() const override { return layout().shape.layers; }

  Input<SectorNodes> nodes_{this, "nodes", "From the source"};
  Output<TreeLeaves> leaves_{this, "leaves", "Their hashes, the leaves of tree_c"};
};
PENSTOCK_REGISTER(PoseidonColumnHasher, "Hashes each column of a sector's layers");

class PoseidonEncoder : public RunModule {
 public:
  void produce(Event& event) const {
    const std::span<const Node> nodes = nodesOf(event.get(nodes_));
    const std::size_t columns = layout().columns;
    const std::span<const Node> key = nodes.last(2 * columns).first(columns);
    std::ranges::transform(nodes.last(columns), key, nodesOf(event.create(replica_, columns)).begin(), addModulo);
  }

#if PENSTOCK_WITH_CUDA
  void acquire(Batch& batch) const override {
    const auto replica = batch.create(replica_, std::size_t{batch.maxEvents()} * layout().columns);
    encodeReplica(batch, layout(), batch.get(nodes_), replica);
  }
#endif

 private:
  Input<SectorNodes> nodes_{this, "nodes", "From the source; the last layer is the key"};
  Output<TreeLeaves> replica_{this, "replica", "The data plus the key, the leaves of tree_r_last"};
};
PENSTOCK_REGISTER(PoseidonEncoder, "Adds a sector's last layer to its data, which gives the replica");

class PoseidonTreeBuilder : public HashingModule {
 public:
  void produce(Event& event) const {
    const std::span<const Node> leaves = nodesOf(event.get(leaves_));
    BatchHasher().buildRows(leaves, nodesOf(event.create(rows_, nodesPerRun())));
    stamp(event, false);
  }

#if PENSTOCK_WITH_CUDA
  void acquire(Batch& batch) const override {
    const auto rows = batch.create(rows_, batch.maxEvents() * nodesPerRun());
    buildRows(batch, layout(), deviceHash(batch), batch.get(leaves_), rows);
  }

  void produce(CompletedEvent& event) const { stamp(event, true); }
#endif

 private:
  unsigned arity() const override { return treeArity; }
  void stamp(Event& event, bool onGpu) const { event.put(hashed_, {Moment::clock::now(), onGpu, &event.get(slot_)}); }
  std::size_t nodesPerRun() const { return layout().rowStart(layout().topRow() + 1); }

  Input<TreeLeaves> leaves_{this, "leaves", "Hashes of columns, or the replica"};
  Output<TreeRows> rows_{this, "rows", "The rows above them that lie within the run"};
  HostOutput<RunHashed> hashed_{this, "hashed", "When they were ready"};
  SlotState<SlotMark> slot_{this};
};
PENSTOCK_REGISTER(PoseidonTreeBuilder, "Builds the part of an 8-ary tree that stands on one run of leaves");

}  // namespace
}  // namespace penstock::poseidon
