#include "Framework/Setup.h"

#include <fmt/format.h>
#include <oneapi/tbb/parallel_for.h>

#include "Framework/Error.h"

namespace penstock {

void JobInfo::refuseToReplace(const std::filesystem::path& output) const {
  std::error_code unknown;  // then writing fails, with the cause
  if (overwrite || output.string().starts_with("/dev/std") || !std::filesystem::is_regular_file(output, unknown))
    return;
  throw UsageError(fmt::format("'{}' exists; choose another path, or replace it with --overwrite", output.string()));
}

void Setup::parallelFor(std::size_t count, const std::function<void(std::size_t)>& work) {
  tbb::parallel_for(std::size_t{0}, count, work);
}

std::span<const std::byte> Setup::constantTable(const detail::Port& port) const {
  const detail::HostTable& table = (*tables_)[port.id];
  if (table.storage) return table.bytes;
  throw Error(fmt::format("it reads '{}' once for the whole job, so that table cannot have versions", port.name));
}

}  // namespace penstock
