#include "Plugins/Poseidon/Sector/Outputs.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "Framework/Error.h"

namespace penstock::poseidon {
namespace {

Descriptor folderOf(const std::filesystem::path& file) { return {file.parent_path(), O_RDONLY | O_DIRECTORY}; }

// Once it returns, a power cut cannot undo it.
void renameDurably(const std::filesystem::path& from, const std::filesystem::path& to) {
  const Descriptor folder = folderOf(to);
  if (std::rename(from.c_str(), to.c_str()) != 0) folder.fail(fmt::format("make '{}' in", to.filename().string()));
  folder.flushToDisk();
}

}  // namespace

void claimSpace(const SectorPaths& paths, SpaceClaims& claims) {
  constexpr std::uint64_t statBlockBytes = 512;
  struct Need {
    std::filesystem::path folder;
    std::uint64_t freeBytes = 0;
    std::uint64_t bytes = 0;
  };
  std::map<std::uint64_t, Need> needs;
  for (const SectorPaths::Output& output : paths.outputs()) {
    const Descriptor folder = folderOf(output.path);
    struct stat status {};
    struct statvfs volume {};
    if (fstat(folder.number(), &status) != 0 || fstatvfs(folder.number(), &volume) != 0) folder.fail("examine");
    if (volume.f_blocks == 0) continue;  // it does not know its size
    Need& need = needs.insert({status.st_dev, {folder.path(), volume.f_bavail * volume.f_frsize}}).first->second;
    const std::uint64_t bytes = (output.nodes * sizeof(Node) + volume.f_frsize - 1) / volume.f_frsize * volume.f_frsize;
    // What a killed run left is removed first.
    const bool leftOver = lstat(partialPath(output.path).c_str(), &status) == 0;
    need.bytes += bytes - std::min(bytes, leftOver ? static_cast<std::uint64_t>(status.st_blocks) * statBlockBytes : 0);
  }
  for (const auto& [device, need] : needs) {
    const std::uint64_t earlier = claims[device];
    if (earlier + need.bytes <= need.freeBytes) continue;
    throw Error(fmt::format("not enough free space in '{}': the sector needs {} bytes there, and {} are free{}",
                            need.folder.string(), need.bytes, need.freeBytes,
                            earlier == 0 ? "" : fmt::format(", of which earlier sectors need {}", earlier)));
  }
  for (const auto& [device, need] : needs) claims[device] += need.bytes;
}

SectorOutputs::SectorOutputs(SectorPaths paths) : paths_(std::move(paths)), cache_(folderOf(paths_.pAux())) {
  // A file system without locks gives another error, and is used without.
  if (flock(cache_.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw Error("another job is writing to this cache; wait for it to end");
  }
  if (access(paths_.pAux().c_str(), F_OK) == 0) renameDurably(paths_.pAux(), paths_.previousPAux());
  const std::vector<SectorPaths::Output> outputs = paths_.outputs();
  files_ = std::vector<File>(outputs.size());
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    static_cast<SectorPaths::Output&>(files_[index]) = outputs[index];
    unlink(partialPath(outputs[index].path).c_str());
  }
}

SectorOutputs::~SectorOutputs() {
  for (const File& file : files_) {
    if (file.writer && file.writer->hasItsName()) unlink(partialPath(file.path).c_str());
  }
}

const NodeWriter& SectorOutputs::opened(File& file) {
  const std::scoped_lock lock(file.creation);
  if (!file.writer) file.writer.emplace(partialPath(file.path), file.nodes);
  return *file.writer;
}

void SectorOutputs::writeRow(Tree tree, unsigned row, std::uint64_t first, std::span<const Node> nodes) {
  const Shape& shape = paths_.shape;
  if (row < shape.firstStoredRow(tree)) return;
  const std::uint64_t length = rowNodes(shape.baseLeaves, row);
  File& file = files_[(tree == Tree::C ? 0 : shape.baseTrees()) + first / length];
  treeWrites_.write(opened(file), shape.placeInFile(tree, row) + first % length, nodes);
}

void SectorOutputs::writeReplica(std::uint64_t first, std::span<const Node> nodes) {
  replicaWrites_.write(opened(files_[files_.size() - 2]), first, nodes);
}

void SectorOutputs::commit(const Commitments& commitments) {
  treeWrites_.wait();
  replicaWrites_.wait();
  opened(files_.back()).write(0, std::array{commitments.commC, commitments.commRLast});
  for (File& file : files_) opened(file).flushToDisk();
  for (File& file : files_) {
    // The cache is locked, but another sector's job may have been given the same replica.
    if (!opened(file).hasItsName()) throw Error(fmt::format("another job is writing '{}' too", file.path.string()));
  }
  // From the first rename on, it would no longer describe the files.
  unlink(paths_.previousPAux().c_str());
  for (const File& file : files_) {
    struct stat replaced {};
    if (stat(file.path.c_str(), &replaced) == 0) chmod(partialPath(file.path).c_str(), replaced.st_mode & ACCESSPERMS);
    renameDurably(partialPath(file.path), file.path);
  }
}

}  // namespace penstock::poseidon
