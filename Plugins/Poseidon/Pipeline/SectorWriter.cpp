#include "Plugins/Poseidon/Pipeline/SectorWriter.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "Framework/Error.h"

namespace penstock::poseidon {
namespace {

File createWithRoom(const OutputClaim& claim, std::uint64_t bytes) {
  File file(claim.newScratch(), O_WRONLY | O_CREAT | O_EXCL);
  struct statfs volume {};
  fstatfs(file.descriptor(), &volume);
  // A file system in memory would stop to allocate every page.
  if (volume.f_type != TMPFS_MAGIC && fallocate(file.descriptor(), 0, 0, static_cast<off_t>(bytes)) != 0 &&
      errno != EOPNOTSUPP) {
    throwFileError("write", claim.path());
  }
  return file;
}

}  // namespace

SectorWriter::SectorWriter(std::unique_ptr<const SectorClaim> claim, const RunLayout& layout, unsigned mostRunsWaiting)
    : claim_(std::move(claim)), layout_(layout), treeWrites_(1, mostRunsWaiting), replicaWrites_(1, mostRunsWaiting) {
  for (const OutputClaim& output : claim_->nodeFiles()) {
    files_.push_back(createWithRoom(output, claim_->paths().bytesOfNodeFile(files_.size())));
  }
}

void SectorWriter::writeRun(const PackedRun& run) {
  const std::uint64_t first = run.read.firstColumn;
  replicaWrites_.submit(
      [this, first, trees = run.trees] { write(files_.back(), first, layout_.packedRow(*trees, Tree::RLast, 0)); });
  treeWrites_.submit([this, first, trees = run.trees] {
    for (const Tree tree : bothTrees) {
      for (unsigned row = 0; row <= layout_.topRow(); ++row) {
        writeRow(tree, row, rowNodes(first, row), layout_.packedRow(*trees, tree, row));
      }
    }
  });
}

void SectorWriter::writeNode(Tree tree, unsigned row, std::uint64_t index, const Node& node) {
  treeWrites_.submit([=, this] { writeRow(tree, row, index, {&node, 1}); });
}

void SectorWriter::writeRow(Tree tree, unsigned row, std::uint64_t first, std::span<const Node> nodes) {
  const Shape& shape = layout_.shape;
  if (row < shape.firstStoredRow(tree)) return;
  const std::uint64_t length = rowNodes(shape.baseLeaves, row);
  const File& file = files_[(tree == Tree::C ? 0 : shape.baseTrees()) + first / length];
  write(file, shape.placeInFile(tree, row) + first % length, nodes);
}

void SectorWriter::write(const File& file, std::uint64_t first, std::span<const Node> nodes) {
  constexpr std::size_t largePieceNodes = 8192;
  file.writeAt(first * sizeof(Node), std::as_bytes(nodes));
  if (nodes.size() < largePieceNodes) return;
  // The disk starts on these at once, which leaves little for the flush. It is the flush that reports any fault.
  sendingToDisk_.submit([&file, offset = first * sizeof(Node), bytes = nodes.size_bytes()] {
    sync_file_range(file.descriptor(), static_cast<off_t>(offset), static_cast<off_t>(bytes), SYNC_FILE_RANGE_WRITE);
  });
}

void SectorWriter::commit(const Commitments& commitments) {
  treeWrites_.wait();
  replicaWrites_.wait();
  for (const File& file : files_) file.sync();
  claim_->publish(files_, commitments);
}

}  // namespace penstock::poseidon
