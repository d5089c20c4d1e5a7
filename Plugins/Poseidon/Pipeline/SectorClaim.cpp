#include "Plugins/Poseidon/Pipeline/SectorClaim.h"

#include <fcntl.h>
#include <fmt/format.h>

#include "Framework/Error.h"
#include "Plugins/Poseidon/Sector/Check.h"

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
  // It is asked again before the file is replaced, and comparing takes long.
  rules.isOfItsKind = [&sector, isSame = false](const fs::path& file) mutable {
    isSame = isSame || holdsItsReplica(sector);
    if (isSame) return true;
    throw UsageError(
        fmt::format("'{}' exists, and is no replica of these layers and {}. Give the replica another path, or replace "
                    "the file with --overwrite",
                    file.string(), sector.hasData() ? "this data" : "data that is all zeros"));
  };
  return rules;
}

void publishBytes(const OutputClaim& claim, std::string_view bytes) {
  const fs::path scratch = claim.newScratch();
  {
    const File file(scratch, O_WRONLY | O_CREAT | O_EXCL);
    file.writeAt(0, std::as_bytes(std::span(bytes)));
    file.sync();
  }
  claim.publish(scratch);
}

}  // namespace

SectorClaim::SectorClaim(const SectorInputs& sector)
    : pAux_(sector.paths.pAux(), rulesOfCacheFile([&sector] { return looksSealed(sector); })) {
  if (!isSealed()) sector.checkFiles();
  const OutputRules rules = rulesOfCacheFile([this] { return isSealed(); });
  for (const fs::path& file : sector.paths.nodeFiles()) {
    nodeFiles_.emplace_back(file, file == sector.paths.replica ? rulesOfReplica(sector, rules) : rules);
  }
}

void SectorClaim::publish(std::span<const File> files, const Commitments& commitments) const {
  const std::array roots{commitments.commC, commitments.commRLast};
  const std::string_view pAux(reinterpret_cast<const char*>(&roots), sizeof roots);
  pAux_.verifyInputs();
  withdrawOtherSeal(pAux);
  for (std::size_t index = 0; index < files.size(); ++index) nodeFiles_[index].publish(files[index].path());
  publishBytes(pAux_, pAux);
}

void SectorClaim::withdrawOtherSeal(std::string_view newPAux) const {
  const fs::path& path = pAux_.path();
  if (!fs::exists(path) || fs::is_empty(path)) return;
  if (const File old(path, O_RDONLY); old.size() == newPAux.size() && old.readAll(old.size()) == newPAux) return;
  if (!pAux_.mayReplace()) {
    throw Error(fmt::format(
        "'{}' is the seal of other layers or data; check the inputs, or replace it with --overwrite", path.string()));
  }
  if (std::remove(path.c_str()) != 0) throwFileError("remove", path);
  syncFolder(path.parent_path());
}

}  // namespace penstock::poseidon
