#include <fmt/format.h>

#include <algorithm>

#include "Framework/Error.h"
#include "Framework/Job.h"
#include "Plugins/Poseidon/Batch/BatchHasher.h"
#include "Plugins/Poseidon/Batch/GpuBatch.h"
#include "Plugins/Poseidon/Hash/Arity.h"
#include "Plugins/Poseidon/Pipeline/SealingJob.h"
#include "Plugins/Poseidon/Sector/Commitments.h"
#include "Plugins/Poseidon/penstock_poseidon.h"

namespace penstock::poseidon {
namespace {

static_assert(sizeof(penstock_poseidon_node) == sizeof(Node));

thread_local std::string lastError;

template <class Work>
int statusOf(Work work) noexcept {
  try {
    lastError.clear();
    work();
    return PENSTOCK_POSEIDON_OK;
  } catch (const std::exception& error) {
    lastError = error.what();
    return PENSTOCK_POSEIDON_FAILED;
  }
}

Backend backendOf(int code) {
  if (code == PENSTOCK_POSEIDON_AUTO) return Backend::Auto;
  if (code == PENSTOCK_POSEIDON_CPU) return Backend::Cpu;
  if (code == PENSTOCK_POSEIDON_CUDA) return Backend::Cuda;
  throw Error(fmt::format("there is no back end {}; use PENSTOCK_POSEIDON_AUTO, _CPU or _CUDA", code));
}

template <class T>
T* nonNull(T* pointer, std::string_view name) {
  if (pointer == nullptr) throw Error(fmt::format("{} is NULL", name));
  return pointer;
}

std::span<Node> outputNodes(penstock_poseidon_node* nodes, std::size_t count, std::string_view name) {
  return {reinterpret_cast<Node*>(nonNull(nodes, name)), count};
}

std::span<const Node> inputNodes(const penstock_poseidon_node* nodes, std::size_t count, std::string_view name) {
  const std::span inputs(reinterpret_cast<const Node*>(nonNull(nodes, name)), count);
  if (const auto index = firstNonCanonical(inputs)) throw Error(fmt::format("{}[{}] is not canonical", name, *index));
  return inputs;
}

void requireWholeTree(std::size_t leaves) {
  if (leaves >= treeArity && leaves == std::size_t{1} << 3 * rowsAbove(leaves)) return;
  throw Error(fmt::format("a tree has 8, 64, 512, ... leaves, not {}", leaves));
}

}  // namespace

extern "C" {

const char* penstock_poseidon_last_error() { return lastError.c_str(); }

int penstock_poseidon_hash(int backend, size_t arity, const penstock_poseidon_node* inputs, size_t count,
                           penstock_poseidon_node* digests) {
  return statusOf([&] {
    const BatchHasher hasher(backendOf(backend));
    indexOfArity(arity);
    if (count > SIZE_MAX / sizeof(Node) / arity) throw Error(fmt::format("no memory holds {} groups", count));
    if (count > 0)
      hasher.hashGroups(inputNodes(inputs, arity * count, "inputs"), outputNodes(digests, count, "digests"));
  });
}

size_t penstock_poseidon_nodes_above(size_t leafCount) {
  return leafCount == 0 ? 0 : (leafCount - 1) / (treeArity - 1);
}

int penstock_poseidon_build_tree(int backend, const penstock_poseidon_node* leaves, size_t leafCount,
                                 penstock_poseidon_node* rows) {
  return statusOf([&] {
    requireWholeTree(leafCount);
    BatchHasher(backendOf(backend))
        .buildRows(inputNodes(leaves, leafCount, "leaves"),
                   outputNodes(rows, penstock_poseidon_nodes_above(leafCount), "rows"));
  });
}

int penstock_poseidon_build_column_tree(int backend, const penstock_poseidon_node* const* layers, size_t layerCount,
                                        size_t columnCount, penstock_poseidon_node* tree) {
  return statusOf([&] {
    const BatchHasher hasher(backendOf(backend));
    indexOfArity(layerCount);
    requireWholeTree(columnCount);
    std::vector<const Node*> starts;
    for (const penstock_poseidon_node* layer : std::span(nonNull(layers, "layers"), layerCount)) {
      starts.push_back(inputNodes(layer, columnCount, fmt::format("layers[{}]", starts.size())).data());
    }
    const std::span<Node> nodes = outputNodes(tree, columnCount + penstock_poseidon_nodes_above(columnCount), "tree");
    hasher.hashColumns(starts, nodes.first(columnCount));
    hasher.buildRows(nodes.first(columnCount), nodes.subspan(columnCount));
  });
}

int penstock_poseidon_precommit2(int backend, const char* cache, const char* data, const char* replica,
                                 uint64_t sectorBytes, size_t layerCount, unsigned flags,
                                 penstock_poseidon_node commitments[3]) {
  return statusOf([&] {
    const std::span<Node> results = outputNodes(commitments, 3, "commitments");
    if (flags > (PENSTOCK_POSEIDON_DIRECT_IO | PENSTOCK_POSEIDON_OVERWRITE | PENSTOCK_POSEIDON_IN_PLACE))
      throw Error(fmt::format("flags is {}, which has unknown bits", flags));
    if (layerCount != 0) indexOfArity(layerCount);
    if (data != nullptr && *data == '\0') throw Error("data is empty; give a path, or NULL for zeros");
    const SectorPaths paths{shapeOfSector(sectorBytes, static_cast<std::int64_t>(layerCount)), nonNull(cache, "cache"),
                            data == nullptr ? "" : data, nonNull(replica, "replica")};
    const bool onGpu = BatchHasher(backendOf(backend)).isOnGpu();
    const bool inPlace = (flags & PENSTOCK_POSEIDON_IN_PLACE) != 0;
    JobFile job = sealingJob(paths, "penstock_poseidon_precommit2", data != nullptr || !inPlace);
    job.set("source.in_place", inPlace, job.name);
    job.set("source.direct_io", (flags & PENSTOCK_POSEIDON_DIRECT_IO) != 0, job.name);
    job.set("process.overwrite", (flags & PENSTOCK_POSEIDON_OVERWRITE) != 0, job.name);
    job.set("process.backend", std::string(onGpu ? "cuda" : "cpu"), job.name);
#if PENSTOCK_WITH_CUDA
    if (onGpu) job.set("process.devices", Value::List{std::int64_t{currentGpu()}}, job.name);
#endif
    job.set("process.quiet", true, job.name);
    runJob(job);
    const Commitments sealed = readCommitments(paths);
    std::ranges::copy(std::array{sealed.commC, sealed.commRLast, sealed.commR()}, results.begin());
  });
}

}  // extern "C"

}  // namespace penstock::poseidon
