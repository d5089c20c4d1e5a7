#include "Plugins/Tracking/Detector/Field.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "Framework/Error.h"
#include "Plugins/Tracking/Tables/CsvTable.h"

namespace penstock::tracking {
namespace {

// The interval of `points` that `value` is in, and how far along it.
std::pair<std::size_t, double> locate(const std::vector<double>& points, double value) {
  const std::size_t upper = std::upper_bound(points.begin() + 1, points.end() - 1, value) - points.begin();
  return {upper - 1, std::clamp((value - points[upper - 1]) / (points[upper] - points[upper - 1]), 0.0, 1.0)};
}

}  // namespace

FieldMap::Value FieldSeries::at(double r, double z) const {
  double bz = 0;
  double brOverR = 0;
  double radial = 1;
  for (std::size_t i = 0; i < factors.size(); ++i, radial *= r * r / (scale * scale)) {
    double power = 1;
    double derivative = 0;
    for (const double factor : factors[i]) {
      bz += factor * radial * power;
      brOverR -= factor * radial * derivative / static_cast<double>(2 * i + 2);
      derivative = (derivative * z + power) / scale;
      power *= z / scale;
    }
  }
  const auto sumOf = [&](const std::vector<double>& terms) {
    return std::accumulate(terms.rbegin(), terms.rend(), 0.0,
                           [&](double sum, double term) { return sum * z / scale + term; });
  };
  return {static_cast<float>(bz), static_cast<float>(brOverR), static_cast<float>(sumOf(x)),
          static_cast<float>(sumOf(y))};
}

FieldGrid::FieldGrid(const std::filesystem::path& path, double unit) : path_(path) {
  const CsvTable table(path, {"r", "z", "br", "bz"});
  const CsvTable::Column r = table.column("r"), z = table.column("z"), br = table.column("br"), bz = table.column("bz");
  std::map<std::pair<double, double>, Components> points;
  std::set<double> radii;
  table.forEachRow([&](const CsvTable::Row& row) {
    if (row.real(r) < 0) row.fail("r is negative");
    if (std::hypot(row.real(br), row.real(bz)) > 100) row.fail("the field is above 100; give it in tesla");
    const bool isNew = points.insert({{row.real(z) * unit, row.real(r) * unit}, {row.real(br), row.real(bz)}}).second;
    if (!isNew) row.fail("an earlier row has the same r and z");
    radii.insert(row.real(r) * unit);
  });
  radii_.assign(radii.begin(), radii.end());
  for (const auto& [place, value] : points) {
    if (zs_.empty() || zs_.back() != place.first) zs_.push_back(place.first);
    values_.push_back(value);
  }
  if (radii_.size() < 2 || zs_.size() < 2 || values_.size() != radii_.size() * zs_.size()) {
    throw Error(
        fmt::format("{} has {} points at {} radii and {} values of z; a field map needs every combination of at "
                    "least two of each",
                    path.string(), values_.size(), radii_.size(), zs_.size()));
  }
}

void FieldGrid::requireCovers(double r, double z) const {
  if (radii_.back() >= r && zs_.back() >= z && (zs_.front() == 0 || zs_.front() <= -z)) return;
  throw Error(
      fmt::format("{} reaches r = {:g} cm and z = {:g} to {:g} cm, but the detector reaches r = {:.1f} cm and "
                  "|z| = {:.1f} cm; check the unit, or extend the map",
                  path_.string(), radii_.back(), zs_.front(), zs_.back(), r, z));
}

FieldMap::Value FieldGrid::at(double r, double z) const {
  const double side = zs_.front() == 0 && z < 0 ? -1 : 1;
  r = std::max(r, 1e-3 * radii_[1]);
  const auto [column, acrossR] = locate(radii_, r);
  const auto [row, acrossZ] = locate(zs_, side * z);
  const auto blend = [&, column = column, row = row, acrossR = acrossR, acrossZ = acrossZ](double Components::*part) {
    const auto inRow = [&](std::size_t which) {
      const Components* pair = &values_[which * radii_.size() + column];
      return std::lerp(pair[0].*part, pair[1].*part, acrossR);
    };
    return std::lerp(inRow(row), inRow(row + 1), acrossZ);
  };
  // Br is zero on the axis, whatever the rounding of a measured map.
  const double brOverR = r < radii_[1] ? at(radii_[1], z).rOverR : side * blend(&Components::r) / r;
  return {static_cast<float>(blend(&Components::z)), static_cast<float>(brOverR), 0, 0};
}

FieldMap sample(const Field& field, double mostR, double mostZ) {
  if (const auto* grid = std::get_if<FieldGrid>(&field)) grid->requireCovers(mostR, mostZ);
  constexpr int middle = FieldMap::pointsInZ / 2;
  FieldMap map{static_cast<float>((FieldMap::pointsInR - 1) / mostR), static_cast<float>(middle / mostZ), {}};
  for (int row = 0; row < static_cast<int>(FieldMap::pointsInZ); ++row) {
    for (std::uint32_t column = 0; column < FieldMap::pointsInR; ++column) {
      const auto at = [&](const auto& form) {
        return form.at(column / double{map.stepsPerR}, (row - middle) / double{map.stepsPerZ});
      };
      map.values[row][column] = std::visit(at, field);
    }
  }
  return map;
}

}  // namespace penstock::tracking
