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

  __device__ std::uint32_t runs() const { return input.size() / inputRows; }

  __device__ void writeOffsets() const {
    for (std::uint32_t event = gpu::firstItem(); event <= input.events(); event += gpu::itemStep()) {
      outputOffsets[event] = input.begin(event) / inputRows * outputRows;
    }
  }
};

__global__ void layOutRuns(RunRows rows, DeviceHash hash, WorkHeader* header) {
  rows.writeOffsets();
  if (gpu::firstItem() == 0) *header = {&hash.constants[hash.place.first].node, rows.runs()};
}

const WorkHeader* startHashing(Stream& stream, const RunRows& rows, const DeviceHash& hash) {
  WorkHeader* const header = stream.scratch<WorkHeader>(1);
  gpu::launch(stream, {1, 32}, layOutRuns, rows, hash, header);
  return header;
}

// The key is the last layer, so it lies just before the data.
__global__ void addKeyToData(RunRows rows, const kernel::Number* nodes, kernel::Number* replica) {
  rows.writeOffsets();
  const std::uint32_t columns = rows.outputRows;
  const std::uint32_t run = gpu::firstItem() / columns;
  if (run >= rows.runs()) return;
  const std::uint32_t data = (run + 1) * rows.inputRows - columns + gpu::firstItem() % columns;
  replica[gpu::firstItem()] = kernel::add(nodes[data], nodes[data - columns]);
}

}  // namespace

void hashColumns(Stream& stream, const RunLayout& layout, const DeviceHash& hash,
                 const ConstDeviceView<SectorNodes>& nodes, const DeviceView<TreeLeaves>& leaves) {
  const WorkHeader* const header =
      startHashing(stream, {nodes, layout.inputNodes(), leaves.offsets, layout.columns}, hash);
  const RunNodes<const Node> inputs{reinterpret_cast<const Node*>(nodes.node), layout.inputNodes()};
  const RunNodes<Node> digests{reinterpret_cast<Node*>(leaves.node), layout.columns};
  launchHashes(gpu::streamOf(stream), {hash.place.layout, header, Gather::Columns, layout.columns, inputs, digests},
               stream.maxEvents());
}

void encodeReplica(Stream& stream, const RunLayout& layout, const ConstDeviceView<SectorNodes>& nodes,
                   const DeviceView<TreeLeaves>& replica) {
  constexpr unsigned threads = 256;
  gpu::launch(stream, {gpu::blocksFor(replica.room, threads), threads}, addKeyToData,
              RunRows{nodes, layout.inputNodes(), replica.offsets, layout.columns},
              reinterpret_cast<const kernel::Number*>(nodes.node), reinterpret_cast<kernel::Number*>(replica.node));
}

void buildRows(Stream& stream, const RunLayout& layout, const DeviceHash& hash,
               const ConstDeviceView<TreeLeaves>& leaves, const DeviceView<TreeRows>& rows) {
  const auto outputRows = static_cast<std::uint32_t>(layout.rowStart(layout.topRow() + 1));
  const WorkHeader* const header = startHashing(stream, {leaves, layout.columns, rows.offsets, outputRows}, hash);
  RunNodes<const Node> children{reinterpret_cast<const Node*>(leaves.node), layout.columns};
  for (unsigned row = 1; row <= layout.topRow(); ++row) {
    const RunNodes<Node> parents{reinterpret_cast<Node*>(rows.node) + layout.rowStart(row), outputRows};
    const auto hashes = static_cast<std::uint32_t>(rowNodes(layout.columns, row));
    launchHashes(gpu::streamOf(stream), {hash.place.layout, header, Gather::Groups, hashes, children, parents},
                 stream.maxEvents());
    children = {parents.first, parents.stride};
  }
}

}  // namespace penstock::poseidon
