#include "Framework/Run/LiveFile.h"

#include <fcntl.h>
#include <fmt/format.h>

#include "Framework/Error.h"
#include "Framework/File.h"
#include "Framework/Files/OutputPolicy.h"

namespace penstock::detail {
namespace {

namespace fs = std::filesystem;

// An empty file is what mktemp makes.
void refuseAnotherKind(const fs::path& path, const LiveFile::KindTest& isOfItsKind) {
  std::error_code unknown;
  if (!fs::exists(path, unknown)) return;
  if (fs::is_regular_file(path, unknown) && (fs::is_empty(path, unknown) || isOfItsKind(path))) return;
  throw UsageError(
      fmt::format("'{}' exists and holds something else; choose another path, or remove it", path.string()));
}

// Before the claim, which would advise --overwrite.
const fs::path& checked(const fs::path& path, const LiveFile::KindTest& isOfItsKind) {
  const std::shared_ptr<OutputPolicy> policy = currentWriter()->policy;
  refuseAnotherKind(shardPath(path, policy->shard, policy->shards), isOfItsKind);
  return path;
}

}  // namespace

LiveFile::LiveFile(const fs::path& path, KindTest isOfItsKind)
    : isOfItsKind_(std::move(isOfItsKind)), claim_(checked(path, isOfItsKind_), OutputRules::ofReport(isOfItsKind_)) {}

// It is not flushed: it would be out of date by the time that a machine is up again.
void LiveFile::replace(std::string_view text) const {
  refuseAnotherKind(path(), isOfItsKind_);
  const fs::path scratch = claim_.newScratch();
  std::error_code absent;
  try {
    File(scratch, O_WRONLY | O_CREAT | O_EXCL).writeAt(0, std::as_bytes(std::span(text)));
    if (const fs::file_status old = fs::status(path(), absent); !absent)
      fs::permissions(scratch, old.permissions(), absent);
    if (std::rename(scratch.c_str(), path().c_str()) != 0) throwFileError("create", path());
  } catch (const Error&) {
    fs::remove(scratch, absent);
    throw;
  }
}

}  // namespace penstock::detail
