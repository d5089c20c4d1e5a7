#include "Framework/Setup.h"

#include <fmt/format.h>

#include "Framework/Error.h"
#include "Framework/Memory/HeldRows.h"

namespace penstock {

void JobInfo::refuseToReplace(const std::filesystem::path& output) const {
  if (!output.empty()) OutputClaim::check(output);
}

std::string Results::Count::toText() const {
  return unit.empty() ? fmt::format("{:016x}", value) : fmt::format("{} {}", value, unit);
}

detail::UntypedView Setup::allocateHeld(const detail::Port& port, std::size_t rows) const {
  const Schema& schema = *port.type.schema;
  detail::UntypedView view;
  view.resize(schema, rows);
  detail::pointAtColumns(schema, job_->whole().heldRows->allocate(port.id, detail::layoutBytes(schema, rows)), rows,
                         view.data());
  return view;
}

std::span<const std::byte> Setup::constantTable(const detail::Port& port) const {
  port.requireConnected();
  const detail::HostTable& table = (*tables_)[port.id];
  if (table.storage) return table.bytes;
  throw Error(fmt::format("it reads '{}' once for the whole job, so that table cannot have versions", port.name));
}

}  // namespace penstock
