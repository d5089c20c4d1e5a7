#include <fmt/format.h>

#include <cmath>
#include <set>

#include "Plugins/Tracking/Detector/Description.h"
#include "Plugins/Tracking/Detector/ModuleColumns.h"

namespace penstock::tracking {
namespace {

using Row = CsvTable::Row;
using Column = CsvTable::Column;

// TrackML gives a trapezoid's three half lengths. ACTS gives a kind of shape, and parameters that depend on it.
class ShapeColumns {
 public:
  explicit ShapeColumns(const CsvTable& table) : kind_(table.find("bounds_type")) {
    const auto names = kind_ ? std::vector{"bound_param0", "bound_param1", "bound_param2", "bound_param3"}
                             : std::vector{"module_minhu", "module_maxhu", "module_hv"};
    for (const char* name : names) values_.push_back(table.column(name));
  }

  void read(const Row& row, double unit, DescribedModule& module) const {
    constexpr std::uint64_t rectangle = 6;
    constexpr std::uint64_t trapezoid = 7;
    const auto length = [&](std::size_t index) { return static_cast<float>(row.real(values_[index]) * unit); };
    const std::uint64_t kind = kind_ ? row.whole(*kind_) : trapezoid;
    if (kind == rectangle) {
      module.halfWidths[0] = module.halfWidths[1] = (length(2) - length(0)) / 2;
      module.halfLength = (length(3) - length(1)) / 2;
      module.frame.centre = module.frame.at((length(0) + length(2)) / 2, (length(1) + length(3)) / 2);
    } else if (kind == trapezoid && (!kind_ || length(3) == 0)) {
      module.halfWidths[0] = length(0);
      module.halfWidths[1] = length(1);
      module.halfLength = length(2);
    } else {
      row.fail(fmt::format("bounds_type is {}; only rectangles (6) and trapezoids that are not turned (7) can be read",
                           kind));
    }
    if (std::min(module.halfWidths[0], module.halfWidths[1]) < 0 || module.halfWidths[0] + module.halfWidths[1] == 0 ||
        module.halfLength <= 0) {
      row.fail("the module has no area; its half lengths must be positive");
    }
  }

 private:
  std::optional<Column> kind_;
  std::vector<Column> values_;
};

class VectorColumns {
 public:
  VectorColumns(const CsvTable& table, const char* x, const char* y, const char* z)
      : x_(table.column(x)), y_(table.column(y)), z_(table.column(z)) {}

  Vector read(const Row& row, double factor) const {
    return {static_cast<float>(row.real(x_) * factor), static_cast<float>(row.real(y_) * factor),
            static_cast<float>(row.real(z_) * factor)};
  }

 private:
  Column x_;
  Column y_;
  Column z_;
};

// Makes up for the rounding of a file's numbers.
void straighten(ModuleFrame& frame, const Row& row) {
  constexpr float tolerance = 0.01F;
  const bool isRotation = std::abs(frame.u.dot(frame.u) - 1) < tolerance &&
                          std::abs(frame.v.dot(frame.v) - 1) < tolerance && std::abs(frame.u.dot(frame.v)) < tolerance;
  if (!isRotation) row.fail("rot_xu to rot_zv must be two unit vectors at right angles");
  frame.u = frame.u * (1 / std::sqrt(frame.u.dot(frame.u)));
  frame.v = frame.v - frame.u * frame.u.dot(frame.v);
  frame.v = frame.v * (1 / std::sqrt(frame.v.dot(frame.v)));
}

// The first row of a table that stands alone sets the detector's unit. All others must agree with it.
void takeUnit(const Row& row, Column column, Description& description) {
  const double inMm = row.real(column);
  const auto isIt = [&](std::string_view name) { return std::abs(inMm * lengthOf("mm") / lengthOf(name) - 1) < 1e-6; };
  for (const char* name : {"mm", "cm", "m"}) {
    if (!description.files.empty() || !description.modules.empty() || !isIt(name)) continue;
    description.unitName = name;
    description.unit = lengthOf(name);
  }
  if (isIt(description.unitName)) return;
  row.fail(fmt::format("unit_in_mm is {}, but the detector is in {}; give one unit throughout, of 1, 10 or 1000 mm",
                       inMm, description.unitName));
}

}  // namespace

void addModulesOfTable(const std::filesystem::path& path, Description& description) {
  const CsvTable table(path, {"volume_id", "layer_id", "module_id", "cx", "cy", "cz"});
  table.column("layer_id");
  const ModuleColumns names(table);
  const VectorColumns centre(table, "cx", "cy", "cz");
  const VectorColumns u(table, "rot_xu", "rot_yu", "rot_zu");
  const VectorColumns v(table, "rot_xv", "rot_yv", "rot_zv");
  const ShapeColumns shape(table);
  const std::optional<Column> thickness = table.find("module_t");
  const std::optional<Column> pitches[] = {table.find("pitch_u"), table.find("pitch_v")};
  // ACTS may list surfaces that are no modules, and gives the whole thickness where TrackML gives half.
  const bool isFromActs = table.find("boundary_id").has_value();
  const std::optional<Column> statedUnit = table.find("unit_in_mm");

  std::set<ModuleName> seen;
  table.forEachRow([&](const Row& row) {
    const ModuleName name = names.read(row);
    if (isFromActs && name.module == 0) return;
    if (statedUnit) takeUnit(row, *statedUnit, description);
    const double unit = description.unit;
    if (!seen.insert(name).second) row.fail(fmt::format("an earlier row is also {}", name.text()));
    if (seen.size() > mostModules) row.fail(fmt::format("a detector may have at most {} modules", mostModules));
    // ACTS writes -1 for what it does not know.
    const auto optionalLength = [&](std::optional<Column> column) {
      return column && !row.isEmpty(*column) ? static_cast<float>(std::max(row.real(*column), 0.0) * unit) : 0;
    };
    DescribedModule module{name.layer,
                           name.module,
                           {centre.read(row, unit), u.read(row, 1), v.read(row, 1)},
                           {},
                           0,
                           (isFromActs ? 1 : 2) * optionalLength(thickness),
                           {optionalLength(pitches[0]), optionalLength(pitches[1])}};
    straighten(module.frame, row);
    shape.read(row, unit, module);
    description.modules.push_back(module);
  });
  description.files.push_back(path);
}

}  // namespace penstock::tracking
