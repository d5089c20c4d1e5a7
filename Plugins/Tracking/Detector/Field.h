#pragma once

// The forms in which a field can be given.

#include <filesystem>
#include <variant>
#include <vector>

#include "DataFormats/Detector.h"

namespace penstock::tracking {

// Bz is the sum of factors[i][j] (r / scale)^2i (z / scale)^j. Br follows, since the field has no divergence. A magnet
// that is tilted or off centre adds Bx and By, which are series in z / scale alone.
struct FieldSeries {
  double scale;
  std::vector<std::vector<double>> factors;
  std::vector<double> x{};
  std::vector<double> y{};

  FieldMap::Value at(double r, double z) const;
};

// Values at all crossings of some radii and some z. A grid that starts at z = 0 is mirrored there.
class FieldGrid {
 public:
  // `unit` is the file's length in cm.
  FieldGrid(const std::filesystem::path& path, double unit);

  const std::filesystem::path& path() const { return path_; }
  void requireCovers(double r, double z) const;
  FieldMap::Value at(double r, double z) const;

 private:
  struct Components {
    double r;
    double z;
  };

  std::filesystem::path path_;
  std::vector<double> radii_;
  std::vector<double> zs_;
  std::vector<Components> values_;  // by z, then by r
};

using Field = std::variant<FieldSeries, FieldGrid>;

// On a grid that reaches to this radius and this |z|.
FieldMap sample(const Field& field, double mostR, double mostZ);

}  // namespace penstock::tracking
