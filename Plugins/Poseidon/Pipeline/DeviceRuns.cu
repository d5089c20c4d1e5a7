#include "Plugins/Poseidon/Cuda/Arithmetic.h"
#include "Plugins/Poseidon/Cuda/Kernels.h"
#include "Plugins/Poseidon/Pipeline/DeviceRuns.h"

namespace penstock::poseidon {
namespace {

// An event has a whole run or nothing, so the runs of a batch lie at equal distances in every collection.
struct RunRows {
  DeviceRows input;
  std::uint32_t inputRows;
  std::uint32_t* outputOffsets;
  std::uint32_t outputRows;

  __device__ void writeOffsets() const {
    for (std::uint32_t event = cuda::firstItem(); event <= input.events(); event += cuda::itemStep()) {
      outputOffsets[event] = input.begin(event) / inputRows * outputRows;
    }
  }
};

__global__ void layOutRuns(RunRows rows, DeviceHash hash, WorkHeader* header) {
  rows.writeOffsets();
  if (cuda::firstItem() == 0) *header = {&hash.constants[hash.place.first].node, rows.input.size() / rows.inputRows};
}

const WorkHeader* startHashing(Stream& stream, const RunRows& rows, const DeviceHash& hash) {
  WorkHeader* const header = stream.scratch<WorkHeader>(1);
  cuda::launch(stream, {1, 32}, layOutRuns, rows, hash, header);
  return header;
}

__global__ void addKeyToData(RunRows rows, ConstDeviceView<LayerNodes> layers, ConstDeviceView<DataNodes> data,
                             DeviceView<TreeLeaves> replica) {
  using kernel::Number;
  const std::uint32_t event = blockIdx.y;
  if (event == 0) rows.writeOffsets();
  const std::uint32_t columns = rows.outputRows;
  const std::uint32_t column = cuda::firstItem();
  if (event >= layers.events() || column >= columns || layers.event(event).size == 0) return;
  Number sum = reinterpret_cast<const Number*>(layers.node)[layers.end(event) - columns + column];
  if (data.event(event).size != 0)
    sum = kernel::add(sum, reinterpret_cast<const Number*>(data.event(event).node)[column]);
  reinterpret_cast<Number*>(replica.node)[layers.begin(event) / rows.inputRows * columns + column] = sum;
}

}  // namespace

void hashColumns(Stream& stream, const RunLayout& layout, const DeviceHash& hash,
                 const ConstDeviceView<LayerNodes>& layers, const DeviceView<TreeLeaves>& leaves) {
  const std::uint32_t inputRows = layout.columns * layout.shape.layers;
  const WorkHeader* const header = startHashing(stream, {layers, inputRows, leaves.offsets, layout.columns}, hash);
  const RunNodes<const Node> inputs{reinterpret_cast<const Node*>(layers.node), inputRows};
  const RunNodes<Node> digests{reinterpret_cast<Node*>(leaves.node), layout.columns};
  launchHashes(cuda::streamOf(stream), {hash.place.layout, header, Gather::Columns, layout.columns, inputs, digests},
               stream.maxEvents());
}

void encodeReplica(Stream& stream, const RunLayout& layout, const ConstDeviceView<LayerNodes>& layers,
                   const ConstDeviceView<DataNodes>& data, const DeviceView<TreeLeaves>& replica) {
  constexpr unsigned threads = 256;
  const RunRows rows{layers, layout.columns * layout.shape.layers, replica.offsets, layout.columns};
  const dim3 blocks(cuda::blocksFor(layout.columns, threads), stream.maxEvents());
  cuda::launch(stream, {blocks, threads}, addKeyToData, rows, layers, data, replica);
}

void buildRows(Stream& stream, const RunLayout& layout, const DeviceHash& hash,
               const ConstDeviceView<TreeLeaves>& leaves, const DeviceView<TreeRows>& rows) {
  const auto outputRows = static_cast<std::uint32_t>(layout.rowStart(layout.topRow() + 1));
  const WorkHeader* const header = startHashing(stream, {leaves, layout.columns, rows.offsets, outputRows}, hash);
  RunNodes<const Node> children{reinterpret_cast<const Node*>(leaves.node), layout.columns};
  for (unsigned row = 1; row <= layout.topRow(); ++row) {
    const RunNodes<Node> parents{reinterpret_cast<Node*>(rows.node) + layout.rowStart(row), outputRows};
    const auto hashes = static_cast<std::uint32_t>(rowNodes(layout.columns, row));
    launchHashes(cuda::streamOf(stream), {hash.place.layout, header, Gather::Groups, hashes, children, parents},
                 stream.maxEvents());
    children = {parents.first, parents.stride};
  }
}

}  // namespace penstock::poseidon
