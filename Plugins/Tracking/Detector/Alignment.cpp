#include "Plugins/Tracking/Detector/Alignment.h"

#include <fmt/core.h>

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

std::vector<ModulePlacement> placementsOf(std::span<const DetectorLayer> layers,
                                          std::span<const DetectorModule> modules, const std::filesystem::path& path,
                                          double unit) {
  std::vector<ModulePlacement> placements;
  std::vector<ModuleName> names;
  for (const DetectorModule& module : modules) {
    placements.push_back({module.frame, true});
    names.push_back({nameOf(layers[module.layer]), module.id});
  }
  if (path.empty()) return placements;

  constexpr float mostShift = 0.5F;
  constexpr float mostTurn = 0.1F;
  const CsvTable table(path, {"volume_id", "layer_id", "module_id"});
  const ModuleFinder finder(table, names);
  const std::array columns{table.find("dx"), table.find("dy"), table.find("dz"),  table.find("rx"),
                           table.find("ry"), table.find("rz"), table.find("live")};
  if (std::ranges::none_of(columns, &std::optional<CsvTable::Column>::has_value)) {
    throw Error(fmt::format("{} has none of the columns dx, dy, dz, rx, ry, rz and live", path.string()));
  }
  std::vector<bool> isListed(names.size());
  table.forEachRow([&](const CsvTable::Row& row) {
    if (!finder.hasVolumeOf(row)) return;
    const std::uint32_t index = finder.find(row);
    if (isListed[index]) row.fail(fmt::format("an earlier row is also {}", names[index].text()));
    isListed[index] = true;
    const auto at = [&](std::size_t which) {
      return columns[which] ? static_cast<float>(row.real(*columns[which])) : 0;
    };
    const Vector shift = Vector{at(0), at(1), at(2)} * static_cast<float>(unit);
    const Vector turn{at(3), at(4), at(5)};
    if (shift.dot(shift) > mostShift * mostShift || turn.dot(turn) > mostTurn * mostTurn) {
      row.fail(
          fmt::format("the module moves by more than {} cm or turns by more than {} rad; check the unit, or change "
                      "the detector file",
                      mostShift, mostTurn));
    }
    const ModuleFrame frame = placements[index].frame;
    placements[index] = {{frame.centre + shift, rotated(frame.u, turn), rotated(frame.v, turn)},
                         !columns[6] || row.whole(*columns[6], 1) == 1};
  });
  return placements;
}

}  // namespace penstock::tracking
