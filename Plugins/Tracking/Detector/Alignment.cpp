#include "Plugins/Tracking/Detector/Alignment.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "Framework/Error.h"
#include "Plugins/Tracking/Detector/ModuleColumns.h"

namespace penstock::tracking {
namespace {

// About the axis `turn`, by its length.
Vector rotated(Vector vector, Vector turn) {
  const float angle = std::sqrt(turn.dot(turn));
  if (angle == 0) return vector;
  const Vector axis = turn * (1 / angle);
  const Vector across = axis.cross(vector);
  return vector + across * std::sin(angle) + axis.cross(across) * (2 * std::pow(std::sin(angle / 2), 2.0F));
}

}  // namespace

std::vector<NamedModule> namedModulesOf(const Detector& detector) {
  std::vector<NamedModule> named;
  for (const ModuleName& name : detector.moduleNames()) named.push_back({name, detector.rowOf(named.size())});
  return named;
}

std::vector<ModulePlacement> placementsOf(std::span<const DetectorModule> modules, std::span<const NamedModule> named,
                                          const std::filesystem::path& path, FileUnit unit) {
  std::vector<ModulePlacement> placements;
  for (const DetectorModule& module : modules) placements.push_back({module.frame, true});
  if (path.empty()) return placements;

  constexpr float mostShift = 0.5F;
  constexpr float mostTurn = 0.1F;
  const CsvTable table(path, {"volume_id", "layer_id", "module_id"});
  std::vector<ModuleName> names;
  for (const NamedModule& module : named) names.push_back(module.name);
  const ModuleFinder finder(table, names);
  const std::array columns{table.find("dx"), table.find("dy"), table.find("dz"),  table.find("rx"),
                           table.find("ry"), table.find("rz"), table.find("live")};
  if (std::ranges::none_of(columns, &std::optional<CsvTable::Column>::has_value)) {
    throw Error(fmt::format("{} has none of the columns dx, dy, dz, rx, ry, rz and live", path.string()));
  }
  std::vector<bool> isListed(names.size());
  table.forEachRow([&](const CsvTable::Row& row) {
    const std::uint32_t index = finder.find(row);
    if (isListed[index]) row.fail(fmt::format("an earlier row is also {}", names[index].text()));
    isListed[index] = true;
    if (named[index].row == Detector::leftOut) return;
    const auto at = [&](std::size_t which) {
      return columns[which] ? static_cast<float>(row.real(*columns[which])) : 0;
    };
    const Vector shift = Vector{at(0), at(1), at(2)} * static_cast<float>(unit.inCm);
    const Vector turn{at(3), at(4), at(5)};
    if (shift.dot(shift) > mostShift * mostShift || turn.dot(turn) > mostTurn * mostTurn) {
      row.fail(fmt::format(
          "the module moves by more than {} cm or turns by more than {} rad; check that the table is in the "
          "detector's unit, or change the detector file",
          mostShift, mostTurn));
    }
    ModulePlacement& placement = placements[named[index].row];
    const ModuleFrame frame = placement.frame;
    placement = {{frame.centre + shift, rotated(frame.u, turn), rotated(frame.v, turn)},
                 !columns[6] || row.whole(*columns[6], 1) == 1};
  });
  return placements;
}

}  // namespace penstock::tracking
