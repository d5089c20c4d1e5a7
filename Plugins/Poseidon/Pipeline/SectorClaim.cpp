#include "Plugins/Poseidon/Pipeline/SectorClaim.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <map>

#include "Framework/Error.h"
#include "Plugins/Poseidon/Sector/Check.h"
#include "Plugins/Poseidon/Sector/TAux.h"

namespace penstock::poseidon {
namespace {

namespace fs = std::filesystem;

OutputRules rulesOfCacheFile(std::function<bool()> isFinished) {
  return {.isOfItsKind = [](const fs::path& /*file*/) { return true; },
          .whyNotFinished =
              [isFinished = std::move(isFinished)](const fs::path& /*file*/) {
                return isFinished() ? std::nullopt : std::optional<std::string>("it is no seal of these inputs");
              },
          .isOfOneGroup = true};
}

OutputRules rulesOfReplica(const SectorInputs& sector, OutputRules rules) {
  if (sector.isInPlace) {
    rules.replacesInput = !resolvedPath(sector.paths.replica).filename().string().starts_with("sc-02-data-layer-");
    return rules;
  }
  // It is asked again before the file is replaced, and comparing takes long.
  rules.isOfItsKind = [&sector, isSame = false](const fs::path& file) mutable {
    isSame = isSame || holdsItsReplica(sector);
    if (isSame) return true;
    throw UsageError(
        fmt::format("'{}' exists, and is no replica of these layers and {}. If it holds the data, seal it with "
                    "--in-place. Otherwise give the replica another path, or replace the file with --overwrite",
                    file.string(), sector.hasData() ? "this data" : "data that is all zeros"));
  };
  return rules;
}

// Not even --overwrite stands for a word on the data, since the replica's file may be what holds it.
void refuseUnstatedData(const SectorInputs& sector) {
  if (sector.dataIsKnown) return;
  if (sector.hasTreeOfZeros() && (!fs::exists(sector.paths.replica) || holdsItsReplica(sector))) return;
  throw UsageError(
      fmt::format("nothing says what the data of '{}' is. Give --data FILE, --zero-data, or --in-place if the "
                  "replica's file holds it; in a job file, source.data or source.in_place",
                  sector.paths.cache.string()));
}

bool holds(const fs::path& file, std::string_view bytes) {
  std::error_code absent;
  return fs::file_size(file, absent) == bytes.size() && File(file, O_RDONLY).readAll(bytes.size()) == bytes;
}

fs::path writeScratch(const OutputClaim& claim, std::string_view bytes) {
  const File file(claim.newScratch(), O_WRONLY | O_CREAT | O_EXCL);
  file.writeAt(0, std::as_bytes(std::span(bytes)));
  file.sync();
  return file.path();
}

}  // namespace

SectorClaim::SectorClaim(const SectorInputs& sector)
    : paths_(sector.paths),
      isEncoded_(sector.isEncoded),
      cache_(sector.paths.cache / ".sealing", rulesOfCacheFile([] { return false; })),
      pAux_(sector.paths.pAux(), rulesOfCacheFile([&sector] { return looksSealed(sector); })),
      tAux_(sector.paths.tAux(), rulesOfCacheFile([this] { return isSealed(); })) {
  if (!isSealed()) {
    sector.checkFiles();
    refuseUnstatedData(sector);
  }
  const OutputRules rules = rulesOfCacheFile([this] { return isSealed(); });
  for (const fs::path& file : sector.paths.nodeFiles()) {
    nodeFiles_.emplace_back(file, file == sector.paths.replica ? rulesOfReplica(sector, rules) : rules);
  }
  if (!isSealed()) requireFreeSpace();
}

void SectorClaim::requireFreeSpace() const {
  std::map<dev_t, std::uint64_t> neededByVolume;
  for (std::size_t index = 0; index < nodeFiles_.size(); ++index) {
    const fs::path folder = nodeFiles_[index].path().parent_path();
    struct stat status {};
    if (stat(folder.c_str(), &status) != 0) throwFileError("read", folder);
    const std::uint64_t needed = neededByVolume[status.st_dev] += paths_.bytesOfNodeFile(index);
    std::error_code unknown;  // then all is available
    if (const fs::space_info space = fs::space(folder, unknown); space.capacity > 0 && space.available < needed) {
      throw Error(
          fmt::format("not enough free space in '{}': the sector needs at least {} bytes there, and {} are free",
                      folder.string(), needed, space.available));
    }
  }
}

void SectorClaim::publish(std::span<const File> files, const Commitments& commitments) const {
  const std::array roots{commitments.commC, commitments.commRLast};
  const std::string_view pAuxBytes(reinterpret_cast<const char*>(&roots), sizeof roots);
  const fs::path newPAux = writeScratch(pAux_, pAuxBytes);
  const fs::path newTAux = writeScratch(tAux_, tAuxOf(paths_));
  pAux_.verifyInputs();
  if (!holds(pAux_.path(), pAuxBytes)) {
    if (isEncoded_) requireUndamagedReplica(commitments.commRLast);
    withdrawOtherSeal();
  }
  tAux_.publish(newTAux);
  // The replica comes after the trees, on which beginsAsTheCachesReplica relies.
  for (std::size_t index = 0; index < files.size(); ++index) nodeFiles_[index].publish(files[index].path());
  pAux_.publish(newPAux);
}

// Its data came from decoding it, so sealing that would make the damage good. Not even --overwrite allows it.
void SectorClaim::requireUndamagedReplica(const Node& commRLast) const {
  if (levelsAboveBase(paths_.shape, readBaseRoots(paths_, Tree::RLast)).back().front() == commRLast) return;
  throw Error(
      fmt::format("the replica is damaged: '{}' no longer hashes to the root of the cache's tree_r_last. Put "
                  "the sector's data back in that file, and seal it again",
                  paths_.replica.string()));
}

void SectorClaim::withdrawOtherSeal() const {
  const fs::path& path = pAux_.path();
  if (!fs::exists(path) || fs::is_empty(path)) return;
  if (!pAux_.mayReplace()) {
    throw Error(fmt::format(
        "'{}' is the seal of other layers or data; check the inputs, or replace it with --overwrite", path.string()));
  }
  if (std::remove(path.c_str()) != 0) throwFileError("remove", path);
  syncFolder(path.parent_path());
}

}  // namespace penstock::poseidon
