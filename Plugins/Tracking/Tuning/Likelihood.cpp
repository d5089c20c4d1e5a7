#include "Plugins/Tracking/Tuning/Likelihood.h"

#include <algorithm>
#include <numeric>

#include "Framework/Parallel.h"
#include "Plugins/Tracking/Detector/DetectorPorts.h"
#include "Plugins/Tracking/Kalman/Filter.h"
#include "Plugins/Tracking/Kalman/Navigator.h"

namespace penstock::tracking {

struct LikelihoodFit::Track {
  struct Hit {
    Point point;
    bool hasOwnError[2];
  };
  const Path* path;
  std::vector<Hit> hits;
};

namespace {

using ErrorFactors = std::array<float, 3>;

// A Gaussian, with a wide tail for hard scatters and wrong hits.
float logDensity(Residual residual) {
  constexpr float tailShare = 0.03F;
  constexpr float tailScale = 8;
  const float chi2 = clamped(residual.chi2, 0, 1e6F);
  const float mixture =
      (1 - tailShare) * std::exp(-chi2 / 2) + tailShare / (tailScale * squared(1 + chi2 / (2 * tailScale)));
  return std::log(mixture / std::sqrt(clamped(residual.determinant, 1e-30F, 1e30F)));
}

// Until `use(residual)` returns false.
template <class Track, class Use>
void forEachResidual(const Geometry& geometry, const Track& track, const ErrorFactors* factors, const Use& use) {
  Filter<double> filter(track.path->startIn(*geometry.field));
  Navigator navigator(geometry, filter.helix, Navigator::noLayer, 1);
  for (auto [point, hasOwnError] : track.hits) {
    if (!hasOwnError[0]) point.errorU = point.errorU * factors[point.layer][0];
    if (!hasOwnError[1]) point.errorV = point.errorV * factors[point.layer][1];
    point.errorW = point.errorW * factors[point.layer][2];
    travel(geometry, navigator, filter, point.at, point.layer, 1, [](std::uint32_t /*layer*/) {});
    const Offset offset = filter.helix.offsetOf(point);
    const Residual residual = filter.compare(offset);
    if (!use(residual)) return;
    filter.include(offset);
    filter.cross(geometry, point.layer, 1);
  }
}

// For a positive definite matrix, which needs no pivoting.
std::vector<double> solve(std::vector<std::vector<double>> matrix, std::vector<double> right) {
  for (std::size_t pivot = 0; pivot < right.size(); ++pivot) {
    for (std::size_t row = 0; row < right.size(); ++row) {
      const double factor = row == pivot ? 0 : matrix[row][pivot] / matrix[pivot][pivot];
      for (std::size_t column = pivot; column < right.size(); ++column)
        matrix[row][column] -= factor * matrix[pivot][column];
      right[row] -= factor * right[pivot];
    }
  }
  for (std::size_t row = 0; row < right.size(); ++row) right[row] /= matrix[row][row];
  return right;
}

}  // namespace

LikelihoodFit::LikelihoodFit(const Detector& detector, Properties guess)
    : guessed_(detector), guess_(std::move(guess)) {
  guessed_.complete(guess_);
  if (guess_.field) {
    auto& series = std::get<FieldSeries>(*guess_.field);
    const double strength = std::abs(series.factors[0][0]);
    series.factors = {{series.factors[0][0], 0, 0, 0, 0, 0, 0, 0, 0}, std::vector<double>(7), std::vector<double>(5)};
    for (std::size_t row = 0; row < series.factors.size(); ++row) {
      const double atEdge = std::pow(detector.mostR() / series.scale, 2.0 * static_cast<double>(row));
      for (std::size_t column = 0; column < series.factors[row].size(); column += row == 0 && column < 2 ? 1 : 2) {
        unknowns_.push_back({Unknown::FieldTerm, 0.25 * strength / atEdge, {}, row, column});
      }
    }
    series.x = series.y = std::vector<double>(4);
    for (std::size_t column = 0; column < series.x.size(); ++column) {
      for (const auto kind : {Unknown::FieldX, Unknown::FieldY})
        unknowns_.push_back({kind, 0.03 * strength, {}, 0, column});
    }
  }
  if (guess_.energyLoss) unknowns_.push_back({Unknown::EnergyLoss, 0.7});

  // Layers of one build share their errors, and most of their material.
  std::map<std::tuple<std::uint32_t, bool, std::array<float, 2>>, std::array<std::vector<std::uint32_t>, 2>> builds;
  for (std::uint32_t index = 0; index < detector.layers.size(); ++index) {
    const DetectorLayer& layer = detector.layers[index];
    auto& [withMaterial, withErrors] = builds[{layer.volume, layer.isBarrel, detector.pitchesOf(index)}];
    if (guess_.layers[nameOf(layer)].errors) withErrors.push_back(index);
    if (!guess_.layers[nameOf(layer)].radiationLengths) continue;
    withMaterial.push_back(index);
    unknowns_.push_back({Unknown::Material, 0.3, {index}});
  }
  for (const auto& [build, layers] : builds) {
    if (!layers[0].empty()) unknowns_.push_back({Unknown::Material, 1, layers[0]});
    if (layers[1].empty()) continue;
    const double scale = std::get<2>(build)[0] > 0 ? 0.5 : 2;
    for (const auto kind : {Unknown::ErrorU, Unknown::ErrorV}) unknowns_.push_back({kind, scale, layers[1]});
    unknowns_.push_back({Unknown::ErrorW, 1, layers[1]});
  }
  values_.resize(unknowns_.size());
}

Properties LikelihoodFit::propertiesAt(const std::vector<double>& values) const {
  Properties properties = guess_;
  for (std::size_t index = 0; index < unknowns_.size(); ++index) {
    const Unknown& unknown = unknowns_[index];
    const double change = values[index] * unknown.scale;
    const auto times = [factor = static_cast<float>(std::exp(change))](float& value) {
      value = std::clamp(value * factor, 1e-6F, 1.0F);
    };
    if (unknown.kind == Unknown::FieldTerm)
      std::get<FieldSeries>(*properties.field).factors[unknown.row][unknown.column] += change;
    if (unknown.kind == Unknown::FieldX) std::get<FieldSeries>(*properties.field).x[unknown.column] += change;
    if (unknown.kind == Unknown::FieldY) std::get<FieldSeries>(*properties.field).y[unknown.column] += change;
    if (unknown.kind == Unknown::EnergyLoss) times(*properties.energyLoss);
    for (const std::uint32_t layer : unknown.layers) {
      LayerProperties& its = properties.layers[nameOf(guessed_.layers[layer])];
      times(unknown.kind == Unknown::Material ? *its.radiationLengths : (*its.errors)[unknown.kind - Unknown::ErrorU]);
    }
  }
  return properties;
}

std::vector<double> LikelihoodFit::logLikelihoods(std::span<const Track> tracks, const std::vector<double>& values,
                                                  std::span<const std::uint32_t> wanted) const {
  Properties properties = propertiesAt(values);
  std::vector<DetectorLayer> layers = guessed_.layers;
  std::vector<ErrorFactors> factors(layers.size(), {1, 1, 1});
  for (std::size_t index = 0; index < layers.size(); ++index) {
    const LayerProperties& its = properties.layers[nameOf(layers[index])];
    layers[index].radiationLengths = its.radiationLengths.value_or(layers[index].radiationLengths);
    if (!its.errors) continue;
    for (const int axis : {0, 1, 2})
      factors[index][axis] = (*its.errors)[axis] / (*guess_.layers.at(nameOf(layers[index])).errors)[axis];
  }
  DetectorSetting setting = guessed_.setting;
  setting.energyLoss = properties.energyLoss.value_or(setting.energyLoss);
  const std::vector<FieldMap> field{properties.field ? sample(*properties.field, guessed_.mostR(), guessed_.mostZ())
                                                     : guessed_.field[0]};
  const Geometry geometry{layers.data(), nullptr, nullptr, nullptr, field.data(), &setting, 0};

  std::vector<bool> isWanted(layers.size(), wanted.empty());
  for (const std::uint32_t layer : wanted) isWanted[layer] = true;
  std::vector<double> results(tracks.size());
  for (std::size_t index = 0; index < tracks.size(); ++index) {
    if (std::ranges::none_of(tracks[index].hits, [&](const Track::Hit& hit) { return isWanted[hit.point.layer]; }))
      continue;
    forEachResidual(geometry, tracks[index], factors.data(), [&](Residual residual) {
      results[index] += logDensity(residual);
      return true;
    });
  }
  return results;
}

double LikelihoodFit::merit(std::span<const Track> tracks, const std::vector<double>& values) const {
  const std::vector<double> each = logLikelihoods(tracks, values, {});
  return std::accumulate(each.begin(), each.end(), 0.0) -
         std::inner_product(values.begin(), values.end(), values.begin(), 0.0) / 2;
}

// The covariance of the tracks' gradients stands in for the second derivatives.
std::vector<double> LikelihoodFit::newtonStep(std::span<const Track> tracks) const {
  const std::size_t count = unknowns_.size();
  std::vector<std::vector<double>> gradients(count);
  parallelFor(count, [&](std::size_t index) {
    const Unknown& unknown = unknowns_[index];
    const double step = unknown.isOfField() ? 0.01 : 0.1 / unknown.scale;
    std::vector<double> values = values_;
    values[index] += step;
    gradients[index] = logLikelihoods(tracks, values, unknown.layers);
    values[index] -= 2 * step;
    const std::vector<double> below = logLikelihoods(tracks, values, unknown.layers);
    for (std::size_t track = 0; track < tracks.size(); ++track)
      gradients[index][track] = (gradients[index][track] - below[track]) / (2 * step);
  });
  std::vector<double> slope(count);
  for (std::size_t index = 0; index < count; ++index) {
    const double sum = std::accumulate(gradients[index].begin(), gradients[index].end(), 0.0);
    slope[index] = sum - values_[index];
    for (double& gradient : gradients[index]) gradient -= sum / static_cast<double>(tracks.size());
  }
  std::vector<std::vector<double>> curvature(count, std::vector<double>(count));
  parallelFor(count, [&](std::size_t row) {
    for (std::size_t column = 0; column <= row; ++column) {
      const double product =
          std::inner_product(gradients[row].begin(), gradients[row].end(), gradients[column].begin(), 0.0);
      curvature[row][column] = curvature[column][row] = product + (row == column ? 1 : 0);
    }
  });
  return solve(std::move(curvature), std::move(slope));
}

// A track ends where it meets a nucleus or a wrong hit, which would otherwise pass for a great deal of material.
std::vector<LikelihoodFit::Track> LikelihoodFit::tracksOf(const Sample& sample) const {
  constexpr std::size_t mostTracks = 10'000;
  constexpr float mostChi2 = 200;
  Detector current = guessed_;
  current.complete(properties());
  const std::vector<ErrorFactors> unchanged(current.layers.size(), {1, 1, 1});
  std::vector<Track> tracks;
  for (std::size_t index = 0; index < sample.paths.size(); index += 1 + sample.paths.size() / mostTracks) {
    const Path& path = sample.paths[index];
    if (!path.isPrimary) continue;
    const auto trackIn = [&](const Detector& detector, std::size_t length) {
      const ConstView<LocalHits> hits = sample.events[path.event].hits;
      Track track{&path, {}};
      for (const std::uint32_t hit : std::span(path.hits).first(length)) {
        track.hits.push_back(
            {pointOf(geometryOf(detector), hits, hit), {hits.u_error[hit] > 0, hits.v_error[hit] > 0}});
      }
      return track;
    };
    std::size_t sound = 0;
    forEachResidual(geometryOf(current), trackIn(current, path.hits.size()), unchanged.data(), [&](Residual residual) {
      sound += residual.chi2 < mostChi2 ? 1 : 0;
      return residual.chi2 < mostChi2;
    });
    if (sound >= 2) tracks.push_back(trackIn(guessed_, sound));
  }
  if (tracks.empty())
    throw Error("no true particle passes near its hits; check that the particles are of these events");
  return tracks;
}

void LikelihoodFit::improve(const Sample& sample, int mostIterations) {
  constexpr double leastGain = 10;
  for (int iteration = 0; iteration < mostIterations && !unknowns_.empty(); ++iteration) {
    const std::vector<Track> tracks = tracksOf(sample);
    double best = merit(tracks, values_);
    const std::vector<double> step = newtonStep(tracks);
    const std::vector<double> start = values_;
    const double before = best;
    for (const double length : {4.0, 2.0, 1.0, 0.5, 0.2, 0.05}) {
      std::vector<double> values = start;
      for (std::size_t index = 0; index < values.size(); ++index) {
        const double most = unknowns_[index].isOfField() ? 100 : 1 / unknowns_[index].scale;
        values[index] += std::clamp(length * step[index], -most, most);
      }
      const double its = merit(tracks, values);
      if (its > best) best = its, values_ = std::move(values);
    }
    if (best - before < leastGain) return;
  }
}

}  // namespace penstock::tracking
