#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "Plugins/Tracking/Events/EventFiles.h"

namespace penstock::tracking {
namespace {

// A measured position can be a little beyond its module's edge, and a file rounds it.
bool liesOn(const DescribedModule& module, Vector position) {
  constexpr float edgeMargin = 0.25F;
  const Vector apart = position - module.frame.centre;
  const float halfWidth = std::max(module.halfWidths[0], module.halfWidths[1]);
  const float depth = module.thickness + 0.01F + 2e-5F * std::sqrt(position.dot(position));
  return std::abs(apart.dot(module.frame.u.cross(module.frame.v))) <= depth &&
         std::abs(apart.dot(module.frame.u)) <= halfWidth * (1 + edgeMargin) + module.pitches[0] &&
         std::abs(apart.dot(module.frame.v)) <= module.halfLength * (1 + edgeMargin) + module.pitches[1];
}

[[noreturn]] void refuseOffModule(const CsvTable::Row& row, const DescribedModule& module, Vector position,
                                  const Description& description) {
  const double unit = description.unit;
  const char* likely = nullptr;
  for (const char* name : {"um", "mm", "cm", "m"}) {
    if (liesOn(module, position * static_cast<float>(lengthOf(name) / unit))) likely = name;
  }
  const Vector centre = module.frame.centre * static_cast<float>(1 / unit);
  row.fail(fmt::format("the hit is not on {}, whose centre is at ({:.5g}, {:.5g}, {:.5g}) {}; {}",
                       ModuleName{module.layer, module.id}.text(), centre.x, centre.y, centre.z, description.unitName,
                       likely != nullptr
                           ? fmt::format("it seems to be in {}, but must be in the detector's unit", likely)
                           : "check that this file is for this detector, and in its unit"));
}

void requireDistinctIds(const std::filesystem::path& path, const EventData& event) {
  std::vector<std::uint64_t> ids(event.hits.id, event.hits.id + event.hits.size);
  ids.insert(ids.end(), event.ignored.id, event.ignored.id + event.ignored.size);
  if (!std::ranges::is_sorted(ids)) std::ranges::sort(ids);
  if (const auto twin = std::ranges::adjacent_find(ids); twin != ids.end()) {
    throw Error(fmt::format("{} has two hits with hit_id {}; a file must hold one event", path.string(), *twin));
  }
}

}  // namespace

EventData readHits(const std::filesystem::path& path, const Detector& detector) {
  const CsvTable table(path, {"hit_id", "x", "y", "z", "volume_id", "layer_id", "module_id"});
  const CsvTable::Column x = table.column("x"), y = table.column("y"), z = table.column("z");
  const ModuleFinder finder(table, detector.moduleNames());
  const auto id = table.find("hit_id"), uError = table.find("u_error"), vError = table.find("v_error");
  const double unit = detector.description().unit;

  EventData event;
  Buffer<LocalHits>& hits = event.hits;
  table.forEachRow([&](const CsvTable::Row& row) {
    const auto length = [&](CsvTable::Column column) { return static_cast<float>(row.real(column) * unit); };
    const std::uint64_t count = hits.size + event.ignored.size;
    if (count == mostEventHits) row.fail(fmt::format("an event may have at most {} hits", mostEventHits));
    const std::uint32_t described = finder.find(row);
    const DescribedModule& module = detector.description().modules[described];
    const Vector position{length(x), length(y), length(z)};
    if (!liesOn(module, position)) refuseOffModule(row, module, position, detector.description());
    const std::uint64_t name = id ? row.whole(*id) : count + 1;
    if (detector.rowOf(described) == Detector::leftOut) {
      const std::size_t ignored = event.ignored.append();
      event.ignored.id[ignored] = name;
      return;
    }
    const auto error = [&](std::optional<CsvTable::Column> column) {
      const float value = column && !row.isEmpty(*column) ? length(*column) : 0;
      if (value < 0 || value > 2 * (module.halfLength + module.halfWidths[1]))
        row.fail("an error is negative, or larger than the module");
      return value;
    };
    const std::size_t hit = hits.append();
    hits.id[hit] = name;
    hits.module[hit] = detector.rowOf(described);
    hits.u[hit] = (position - module.frame.centre).dot(module.frame.u);
    hits.v[hit] = (position - module.frame.centre).dot(module.frame.v);
    hits.u_error[hit] = error(uError);
    hits.v_error[hit] = error(vError);
  });
  requireDistinctIds(path, event);
  event.origins.resize(hits.size);
  std::fill_n(event.origins.particle, hits.size, noRow);
  std::fill_n(event.origins.known, hits.size, 0);
  return event;
}

}  // namespace penstock::tracking
