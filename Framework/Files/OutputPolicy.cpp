#include "Framework/Files/OutputPolicy.h"

#include <fmt/format.h>

#include <utility>

#include "Framework/Error.h"

namespace penstock {
namespace detail {
namespace {

thread_local const std::shared_ptr<Writer>* writerOfThread = nullptr;

}  // namespace

void OutputPolicy::refuseToSpoil(const std::filesystem::path& path, bool worksInPlace) const {
  if (isFollowed && isFollowed(path)) {
    throw UsageError(fmt::format("the job would read '{}' as its own input; choose another folder", path.string()));
  }
  if (!inputs.isProtected(path) && (worksInPlace || !inputs.isWatched(path))) return;
  throw UsageError(fmt::format("the job reads '{}', so it cannot also write it; choose another path", path.string()));
}

void OutputPolicy::reserve(const std::filesystem::path& path, const Writer& writer,
                           const std::filesystem::path& shown) {
  const std::scoped_lock lock(mutex_);
  for (std::filesystem::path above = path; above.has_relative_path(); above = above.parent_path()) {
    if (above.extension() != ".partial" || !writers_.contains(above.parent_path() / above.stem())) continue;
    throw UsageError(fmt::format("'{}' is for another output's partial files; choose another path", above.string()));
  }
  if (writers_.emplace(path, &writer).first->second == &writer) return;
  throw UsageError(fmt::format("two outputs would both be written to '{}'; give each its own path", shown.string()));
}

void OutputPolicy::verifyInputs() const {
  if (const std::optional<std::string> change = inputs.findChange()) throw Error(*change);
}

WriterScope::WriterScope(const std::shared_ptr<Writer>& writer) : outer_(std::exchange(writerOfThread, &writer)) {}

WriterScope::~WriterScope() { writerOfThread = outer_; }

std::shared_ptr<Writer> currentWriter() {
  return writerOfThread != nullptr ? *writerOfThread : std::make_shared<Writer>(std::make_shared<OutputPolicy>(), "");
}

}  // namespace detail

void noteInput(const std::filesystem::path& path) { detail::currentWriter()->policy->inputs.watch(path); }

}  // namespace penstock
