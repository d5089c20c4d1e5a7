#include "Plugins/Tracking/Detector/Detector.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "Framework/Error.h"

namespace penstock::tracking {
namespace {

constexpr float siliconRadiationLength = 9.37F;
constexpr float farthestModule = 1000;

struct Span {
  float least = std::numeric_limits<float>::max();
  float most = std::numeric_limits<float>::lowest();

  void include(float value) { least = std::min(least, value), most = std::max(most, value); }
  float middle() const { return (least + most) / 2; }
  float half() const { return (most - least) / 2; }
};

// A layer is a barrel if its modules spread more in z than in r.
DetectorLayer surfaceOf(LayerName name, const Description& description, const std::vector<std::uint32_t>& members) {
  Span r;
  Span z;
  for (const std::uint32_t index : members) {
    const DescribedModule& module = description.modules[index];
    for (const float v : {-1.0F, 0.0F, 1.0F}) {
      for (const float u : {-1.0F, 0.0F, 1.0F}) {
        const float halfWidth = std::lerp(module.halfWidths[0], module.halfWidths[1], (v + 1) / 2);
        const Vector point = module.frame.at(u * halfWidth, v * module.halfLength);
        r.include(std::hypot(point.x, point.y));
        z.include(point.z);
      }
    }
  }
  if (std::max({r.most, z.most, -z.least}) > farthestModule) {
    throw Error(fmt::format("layer {} reaches more than {} cm from the centre; check the detector's unit", name.text(),
                            farthestModule));
  }
  const bool isBarrel = r.half() < z.half();
  const Span& depth = isBarrel ? r : z;
  const Span& along = isBarrel ? z : r;
  if (depth.half() > std::abs(depth.middle()) / 2) {
    throw Error(
        fmt::format("layer {} spans r = {:.1f} to {:.1f} cm and z = {:.1f} to {:.1f} cm, so it is neither a "
                    "cylinder around the z axis nor a disk across it; give each of those its own layer_id",
                    name.text(), r.least, r.most, z.least, z.most));
  }
  return {depth.middle(),
          depth.half(),
          along.least,
          along.most,
          0,
          1,
          0,
          0,
          0,
          name.volume,
          name.layer,
          static_cast<std::uint32_t>(members.size()),
          isBarrel};
}

auto placeInTable(const DetectorLayer& layer) {
  return std::tuple(layer.isBarrel       ? 0
                    : layer.position > 0 ? 1
                                         : 2,
                    std::abs(layer.position), layer.least, nameOf(layer));
}

template <class Value>
float medianOver(const std::vector<std::uint32_t>& members, const Value& value) {
  std::vector<float> values;
  std::ranges::transform(members, std::back_inserter(values), value);
  std::ranges::sort(values);
  return values.empty() ? 0 : values[values.size() / 2];
}

void requireVolumes(const Description& description, const std::vector<std::uint32_t>& volumes) {
  std::set<std::uint32_t> present;
  for (const DescribedModule& module : description.modules) present.insert(module.layer.volume);
  for (const std::uint32_t volume : volumes) {
    if (present.contains(volume)) continue;
    throw UsageError(
        fmt::format("the detector has no volume {} with modules, only {}", volume, fmt::join(present, ", ")));
  }
}

}  // namespace

Detector::Detector(Description description, const std::vector<std::uint32_t>& volumes)
    : description_(std::move(description)), rows_(description_.modules.size(), leftOut) {
  requireVolumes(description_, volumes);
  std::map<LayerName, std::vector<std::uint32_t>> members;
  for (const DescribedModule& module : description_.modules) {
    if (volumes.empty() || std::ranges::count(volumes, module.layer.volume) > 0) {
      members[module.layer].push_back(static_cast<std::uint32_t>(names_.size()));
    }
    names_.push_back({module.layer, module.id});
  }
  for (auto& [name, described] : members) {
    std::ranges::sort(described, {}, [&](std::uint32_t index) { return names_[index].module; });
    layers.push_back(surfaceOf(name, description_, described));
  }
  for (const PassiveLayer& each : description_.passiveLayers) {
    layers.push_back(
        {each.position, 0, each.least, each.most, 0, 1, 0, 0, 0, each.name.volume, each.name.layer, 0, each.isBarrel});
  }
  std::ranges::sort(layers, {}, placeInTable);

  for (const DetectorLayer& layer : layers) {
    const std::vector<std::uint32_t>& described = describedByLayer_.emplace_back(members[nameOf(layer)]);
    const auto pitch = [&](int axis) {
      return medianOver(described, [&](std::uint32_t index) { return description_.modules[index].pitches[axis]; });
    };
    pitches_.push_back({pitch(0), pitch(1)});
    for (const std::uint32_t index : described) {
      const DescribedModule& module = description_.modules[index];
      rows_[index] = static_cast<std::uint32_t>(modules.size());
      modules.push_back({setting.layers,
                         module.id,
                         module.frame,
                         {module.halfWidths[0], module.halfWidths[1]},
                         module.halfLength,
                         module.thickness,
                         {}});
      placements.push_back({module.frame, true});
    }
    const float reach = std::abs(layer.position) + layer.halfDepth;
    mostR_ = std::max(mostR_, layer.isBarrel ? reach : layer.most);
    mostZ_ = std::max(mostZ_, layer.isBarrel ? std::max(layer.most, -layer.least) : reach);
    ++setting.layers;
    setting.barrels += layer.isBarrel ? 1 : 0;
    setting.forwardDisks += !layer.isBarrel && layer.position > 0 ? 1 : 0;
  }
  coverage = coverageOf(layers, modules, placements);
}

std::optional<std::uint32_t> Detector::findLayer(LayerName name) const {
  const auto found = std::ranges::find(layers, name, nameOf);
  return found == layers.end() ? std::nullopt : std::optional<std::uint32_t>(found - layers.begin());
}

void Detector::complete(const Properties& learnt) {
  Properties known = description_.stated;
  known.fillFrom(learnt);
  if (!known.field || !known.beam) {
    throw Error(
        fmt::format("the detector's {0} is not known; state it under [{0}] in a detector file, or give the "
                    "tuning that `penstock tune` has learnt",
                    known.field ? "beam" : "field"));
  }
  field = {sample(*known.field, mostR_, mostZ_)};
  if (!(std::abs(field[0].values[FieldMap::pointsInZ / 2][0].z) >= 0.01F)) {
    throw Error("the field at the detector's centre is below 0.01 T, which is too little to measure momenta");
  }
  setting.beam = *known.beam;
  setting.energyLoss = known.energyLoss.value_or(siliconEnergyLoss);
  for (std::uint32_t layer = 0; layer < layers.size(); ++layer)
    completeLayer(layer, known.layers[nameOf(layers[layer])]);
}

void Detector::completeLayer(std::uint32_t index, const LayerProperties& known) {
  DetectorLayer& layer = layers[index];
  const std::vector<std::uint32_t>& described = describedByLayer_[index];
  const float thickness =
      medianOver(described, [&](std::uint32_t each) { return description_.modules[each].thickness; });
  layer.radiationLengths = known.radiationLengths.value_or(thickness / siliconRadiationLength);
  layer.efficiency = known.efficiency.value_or(1);
  layer.errorAround = layer.errorAlong = 0;
  layer.errorInDepth = known.errors ? (*known.errors)[2] : 0;
  for (const std::uint32_t each : described) {
    DetectorModule& module = modules[rows_[each]];
    for (const int axis : {0, 1}) {
      const float pitch = description_.modules[each].pitches[axis];
      const float usual = pitches_[index][axis];
      const float relative = pitch > 0 && usual > 0 ? pitch / usual : 1;
      module.errors[axis] = known.errors ? (*known.errors)[axis] * relative : pitch / std::sqrt(12.0F);
      if (module.errors[axis] > 0) continue;
      throw Error(
          fmt::format("{} has no pitch, so its hits have no errors; state them under [layers.{}] in a detector "
                      "file, or give the tuning that `penstock tune` has learnt for this volume",
                      names_[each].text(), layer.volume));
    }
    module.errors[2] = layer.errorInDepth;
    const Vector centre = module.frame.centre;
    const Vector outwards = Vector{centre.x, centre.y, 0} * (1 / std::max(std::hypot(centre.x, centre.y), 1e-6F));
    const auto errorTowards = [&](Vector direction) {
      return std::hypot(module.errors[0] * module.frame.u.dot(direction),
                        module.errors[1] * module.frame.v.dot(direction));
    };
    layer.errorAround = std::max(layer.errorAround, errorTowards(Vector{0, 0, 1}.cross(outwards)));
    layer.errorAlong = std::max(layer.errorAlong, errorTowards(layer.isBarrel ? Vector{0, 0, 1} : outwards));
  }
}

}  // namespace penstock::tracking
