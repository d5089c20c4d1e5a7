#include "Plugins/Tracking/Simulation/Transport.h"

#include <algorithm>
#include <numbers>

#include "Plugins/Tracking/Kalman/Filter.h"

namespace penstock::tracking {
namespace {

constexpr double stepInLayer = 1;  // cm
constexpr double longestStep = 10;
constexpr double mostTurnInStep = 0.1;
constexpr double leastMomentum = 0.03;
constexpr double leastIncidenceCosine = 0.03;  // a path that lies almost in a module's plane has no clear crossing
constexpr int patchesAround = 64;
constexpr int patchesAlong = 32;
constexpr double patchesPerRadian = patchesAround / (2 * std::numbers::pi);

struct Exact {
  double x;
  double y;
  double z;

  Exact(double alongX, double alongY, double alongZ) : x(alongX), y(alongY), z(alongZ) {}
  Exact(Vector rounded) : x(rounded.x), y(rounded.y), z(rounded.z) {}
  Exact operator+(Exact other) const { return {x + other.x, y + other.y, z + other.z}; }
  Exact operator-(Exact other) const { return {x - other.x, y - other.y, z - other.z}; }
  Exact operator*(double factor) const { return {x * factor, y * factor, z * factor}; }
  double dot(Exact other) const { return x * other.x + y * other.y + z * other.z; }
  Exact cross(Exact other) const {
    return {y * other.z - z * other.y, z * other.x - x * other.z, x * other.y - y * other.x};
  }
  double radius() const { return std::sqrt(x * x + y * y); }
  Exact unit() const { return *this * (1 / std::sqrt(dot(*this))); }
};

struct Particle {
  Exact at;
  Exact direction;
  double momentum;
  double charge;
};

double depthIn(const DetectorLayer& layer, Exact at) { return (layer.isBarrel ? at.radius() : at.z) - layer.position; }
double placeAlong(const DetectorLayer& layer, Exact at) { return layer.isBarrel ? at.z : at.radius(); }

}  // namespace

class Transport::Flight {
 public:
  Flight(const Transport& transport, const Particle& start, std::int32_t row, Random& random,
         std::vector<ModuleCrossing>& crossings)
      : transport_(transport),
        detector_(transport.detector_),
        now_(start),
        row_(row),
        random_(random),
        crossings_(crossings) {}

  void run() {
    constexpr int mostSteps = 100'000;
    const double startRadius = now_.at.radius();
    for (int count = 0; count < mostSteps && now_.momentum > leastMomentum; ++count) {
      const double r = now_.at.radius();
      const bool turnsBack = r > startRadius && now_.at.x * now_.direction.x + now_.at.y * now_.direction.y < 0;
      if (turnsBack || r > detector_.mostR() + 1 || std::abs(now_.at.z) > detector_.mostZ() + 1) return;
      step();
    }
  }

 private:
  Exact turning(Exact at, Exact direction) const {
    const FieldMap::Value field =
        fieldAt(detector_.field[0], static_cast<float>(at.radius()), static_cast<float>(at.z));
    const Exact tesla{field.rOverR * at.x + field.x, field.rOverR * at.y + field.y, field.z};
    return direction.cross(tesla) * (ptPerTeslaCm * now_.charge / now_.momentum);
  }

  // Runge and Kutta's fourth order, for a second derivative.
  Particle after(double length) const {
    const Exact first = turning(now_.at, now_.direction);
    const Exact middle = now_.at + now_.direction * (length / 2) + first * (length * length / 8);
    const Exact second = turning(middle, now_.direction + first * (length / 2));
    const Exact third = turning(middle, now_.direction + second * (length / 2));
    const Exact fourth =
        turning(now_.at + now_.direction * length + third * (length * length / 2), now_.direction + third * length);
    return {now_.at + now_.direction * length + (first + second + third) * (length * length / 6),
            (now_.direction + (first + second * 2 + third * 2 + fourth) * (length / 6)).unit(), now_.momentum,
            now_.charge};
  }

  // As far as is safe, or to the first module or bare material within that.
  void step() {
    const Exact bend = turning(now_.at, now_.direction);
    double length = std::min(longestStep, mostTurnInStep / std::sqrt(bend.dot(bend)));
    near_.clear();
    const double r = now_.at.radius();
    for (std::uint32_t index = 0; index < detector_.layers.size(); ++index) {
      const DetectorLayer& layer = detector_.layers[index];
      const double along = layer.isBarrel ? now_.at.z : r;
      const double distance = std::max({std::abs((layer.isBarrel ? r : now_.at.z) - layer.position) - layer.halfDepth,
                                        layer.least - along, along - layer.most});
      length = std::min(length, std::max(distance, stepInLayer));
      if (distance < stepInLayer) near_.push_back(index);
    }
    // A layer whose modules were all missed still has its material.
    if (pending_ && std::ranges::count(near_, *pending_) == 0) scatterIn(*pending_);

    const Particle end = after(length);
    double share = 1;
    constexpr std::uint32_t noModule = ~0U;
    std::uint32_t metModule = noModule;
    std::optional<std::uint32_t> metMaterial;
    for (const std::uint32_t index : near_) {
      const DetectorLayer& layer = detector_.layers[index];
      const double before = depthIn(layer, now_.at);
      const double toSurface = before / (before - depthIn(layer, end.at));
      const double along = placeAlong(layer, now_.at + (end.at - now_.at) * toSurface);
      if (toSurface > 0 && toSurface <= share && along > layer.least && along < layer.most && !hasScatteredIn(index)) {
        if (layer.modules == 0) share = toSurface, metModule = noModule, metMaterial = index;
        if (layer.modules > 0) pending_ = index;
      }
      const std::size_t patch = transport_.patchOf(index, std::atan2(now_.at.y, now_.at.x), placeAlong(layer, now_.at));
      for (const std::uint32_t module : transport_.nearModules_[patch]) {
        const double toModule = shareToModule(module, end.at);
        if (toModule < share) share = toModule, metModule = module, metMaterial = index;
      }
    }
    now_ = share < 1 ? after(length * share) : end;
    if (metModule != noModule) record(metModule);
    if (metMaterial) scatterIn(*metMaterial);
  }

  // Of the chord from here to `end`; 1 if it misses.
  double shareToModule(std::uint32_t module, Exact end) const {
    const ModuleFrame& frame = detector_.placements[module].frame;
    const Exact normal = frame.u.cross(frame.v);
    const Exact start = now_.at - frame.centre;
    const double share = -start.dot(normal) / (end - now_.at).dot(normal);
    if (!(share > 0 && share < 1) || std::ranges::count(crossed_, module) > 0) return 1;
    const Exact point = start + (end - now_.at) * share;
    return detector_.modules[module].contains(static_cast<float>(point.dot(frame.u)),
                                              static_cast<float>(point.dot(frame.v)))
               ? share
               : 1;
  }

  void record(std::uint32_t module) {
    crossed_.push_back(module);
    const ModuleFrame& frame = detector_.placements[module].frame;
    const Exact normal = frame.u.cross(frame.v);
    const double cosine = now_.direction.dot(normal);
    if (std::abs(cosine) < leastIncidenceCosine) return;
    const Exact apart = now_.at - frame.centre;
    const Exact point = apart - now_.direction * (apart.dot(normal) / cosine);
    crossings_.push_back({module, row_, point.dot(frame.u), point.dot(frame.v), now_.direction.dot(frame.u) / cosine,
                          now_.direction.dot(frame.v) / cosine});
  }

  bool hasScatteredIn(std::uint32_t layer) const { return std::ranges::count(scattered_, layer) > 0; }

  // Once for each layer: Gaussian angles of Highland's width, and a loss that rises as 1 / beta^2.
  void scatterIn(std::uint32_t index) {
    if (pending_ == index) pending_.reset();
    if (hasScatteredIn(index)) return;
    scattered_.push_back(index);
    const DetectorLayer& layer = detector_.layers[index];
    const Exact normal = layer.isBarrel ? Exact{now_.at.x, now_.at.y, 0}.unit() : Exact{0, 0, 1};
    const double lengths =
        layer.radiationLengths / std::max(std::abs(now_.direction.dot(normal)), leastIncidenceCosine);
    if (lengths == 0) return;
    const double beta = now_.momentum / std::hypot(now_.momentum, double{pionMass});
    const double width = 0.0136 / (beta * now_.momentum) * std::sqrt(lengths) * (1 + 0.038 * std::log(lengths));
    const Exact sideways = Exact{-now_.direction.y, now_.direction.x, 0}.unit();
    const Exact sidewaysKick = sideways * random_.normal(width);
    now_.direction = (now_.direction + sidewaysKick + now_.direction.cross(sideways) * random_.normal(width)).unit();
    const double loss = detector_.setting.energyLoss * lengths / (beta * beta * beta);
    now_.momentum -= loss * (1 + random_.normal(Filter<float>::lossSpread));
  }

  const Transport& transport_;
  const Detector& detector_;
  Particle now_;
  std::int32_t row_;
  Random& random_;
  std::vector<ModuleCrossing>& crossings_;
  std::vector<std::uint32_t> near_;
  std::vector<std::uint32_t> crossed_;
  std::vector<std::uint32_t> scattered_;
  std::optional<std::uint32_t> pending_;  // a layer whose surface it has passed, though none of its modules
};

Transport::Transport(const Detector& detector)
    : detector_(detector), nearModules_(detector.layers.size() * patchesAround * patchesAlong) {
  for (std::uint32_t index = 0; index < detector.modules.size(); ++index) {
    const DetectorModule& module = detector.modules[index];
    const DetectorLayer& layer = detector.layers[module.layer];
    const Exact centre = detector.placements[index].frame.centre;
    const double reach =
        std::hypot(std::max(module.halfWidths[0], module.halfWidths[1]), module.halfLength) + stepInLayer;
    const int sides = reach < centre.radius()
                          ? static_cast<int>(std::asin(reach / centre.radius()) * patchesPerRadian) + 1
                          : patchesAround / 2;
    for (int side = -sides; side <= std::min(sides, patchesAround / 2 - 1); ++side) {
      const double phi = std::atan2(centre.y, centre.x) + side / patchesPerRadian;
      const std::size_t last = patchOf(module.layer, phi, placeAlong(layer, centre) + reach);
      for (std::size_t patch = patchOf(module.layer, phi, placeAlong(layer, centre) - reach); patch <= last; ++patch) {
        nearModules_[patch].push_back(index);
      }
    }
  }
}

std::size_t Transport::patchOf(std::uint32_t index, double phi, double along) const {
  const DetectorLayer& layer = detector_.layers[index];
  const auto column = static_cast<std::size_t>(phi * patchesPerRadian + 2 * patchesAround) % patchesAround;
  const double row =
      std::clamp((along - layer.least) / (layer.most - layer.least) * patchesAlong, 0.0, patchesAlong - 1.0);
  return (index * patchesAround + column) * patchesAlong + static_cast<std::size_t>(row);
}

void Transport::follow(ConstView<TrueParticles> particles, std::size_t row, Random& random,
                       std::vector<ModuleCrossing>& crossings) const {
  const double phi = particles.phi[row];
  const double eta = particles.eta[row];
  const Particle start{{particles.x[row], particles.y[row], particles.z[row]},
                       Exact{std::cos(phi), std::sin(phi), std::sinh(eta)}.unit(),
                       particles.pt[row] * std::cosh(eta),
                       static_cast<double>(particles.charge[row])};
  Flight(*this, start, static_cast<std::int32_t>(row), random, crossings).run();
}

}  // namespace penstock::tracking
