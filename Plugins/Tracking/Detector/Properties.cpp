#include "Plugins/Tracking/Detector/Properties.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "Framework/Error.h"
#include "Framework/SettingsFile.h"

namespace penstock::tracking {
namespace {

struct FieldKeys : Component {
  Parameter<double> bz{this, "bz", 0, "A uniform field along z, T", Range{-100, 100}};
  Parameter<std::vector<std::vector<double>>> series{
      this, "series", {}, "Row i has the factors of (r / scale)^2i (z / scale)^j in Bz, T", Range{-1e6, 1e6}};
  Parameter<std::vector<double>> bx{
      this, "bx", {}, "With series: the factors of (z / scale)^j in Bx, T", Range{-1e6, 1e6}};
  Parameter<std::vector<double>> by{this, "by", {}, "The same for By", Range{-1e6, 1e6}};
  Parameter<double> scale{this, "scale", 1, "The length in those series", Range{1e-3, 1e6}};
  Parameter<std::filesystem::path> map{this, "map", {}, "A CSV table of r, z, br and bz on a grid"};

  void check() const override {
    if ((*bz != 0) + !series->empty() + !map->empty() != 1) {
      throw UsageError("give just one of bz, which may not be 0, series and map");
    }
    if (series->empty() && !(bx->empty() && by->empty())) throw UsageError("bx and by need `series`");
  }
};

struct BeamKeys : Component {
  Parameter<std::vector<float>> centre{this, "centre", {0, 0, 0}, "x, y and z", Range{-1e4, 1e4}};
  Parameter<float> width{this, "width", required, "Standard deviation of the collisions' x and y", Range{0, 1e4}};
  Parameter<float> length{this, "length", required, "Standard deviation of their z", Range{1e-6, 1e5}};

  void check() const override {
    if (centre->size() != 3) throw UsageError("centre needs three numbers: x, y and z");
  }
};

struct MaterialKeys : Component {
  Parameter<float> energyLoss{this, "energy_loss", required, "Of a fast particle in one radiation length, GeV",
                              Range{0, 1}};
};

struct LayerKeys : Component {
  Parameter<float> radiationLengths{this, "radiation_lengths", 0, "Along the layer's normal", Range{0, 1}};
  Parameter<float> efficiency{this, "efficiency", 1, "The chance that a live module gives a hit", Range{0.01, 1}};
  Parameter<std::vector<float>> errors{
      this, "errors", {1, 1}, "Of a hit in u, in v and perhaps in depth", Range{0, 1e3}};

  void check() const override {
    if (errors->size() < 2 || errors->size() > 3 || (*errors)[0] == 0 || (*errors)[1] == 0) {
      throw UsageError("errors needs a positive number for u and for v, and may have a third for the depth");
    }
  }
};

Field readField(const SettingsFile& file, double unit) {
  FieldKeys keys;
  file.read("field", keys);
  if (!keys.map->empty()) return FieldGrid(*keys.map, unit);
  return keys.series->empty() ? FieldSeries{1, {{*keys.bz}}}
                              : FieldSeries{*keys.scale * unit, *keys.series, *keys.bx, *keys.by};
}

LayerProperties readLayer(const SettingsFile& file, const std::string& section, float unit) {
  LayerKeys keys;
  file.read(section, keys);
  LayerProperties layer;
  if (file.has(section, "radiation_lengths")) layer.radiationLengths = *keys.radiationLengths;
  if (file.has(section, "efficiency")) layer.efficiency = *keys.efficiency;
  if (file.has(section, "errors")) {
    std::ranges::transform(*keys.errors, layer.errors.emplace().begin(), [&](float error) { return error * unit; });
  }
  return layer;
}

void fillLayer(LayerProperties& layer, const LayerProperties& other) {
  if (!layer.radiationLengths) layer.radiationLengths = other.radiationLengths;
  if (!layer.efficiency) layer.efficiency = other.efficiency;
  if (!layer.errors) layer.errors = other.errors;
}

}  // namespace

std::string LayerName::text() const { return fmt::format("{}-{}", volume, layer); }

void Properties::fillFrom(const Properties& other) {
  if (!field) field = other.field;
  if (!beam) beam = other.beam;
  if (!energyLoss) energyLoss = other.energyLoss;
  for (const auto& [name, layer] : other.layers) fillLayer(layers[name], layer);
}

std::string Properties::toToml() const {
  std::string text;
  if (const auto* series = field ? std::get_if<FieldSeries>(&*field) : nullptr) {
    text += fmt::format("\n[field]\nscale = {:.6g}\nseries = [\n", series->scale);
    for (const auto& row : series->factors) text += fmt::format("  [{:.6g}],\n", fmt::join(row, ", "));
    text += fmt::format("]\nbx = [{:.4g}]\nby = [{:.4g}]\n", fmt::join(series->x, ", "), fmt::join(series->y, ", "));
  }
  if (beam) {
    text += fmt::format("\n[beam]\ncentre = [{:.4g}, {:.4g}, {:.4g}]\nwidth = {:.4g}\nlength = {:.4g}\n",
                        beam->centre.x, beam->centre.y, beam->centre.z, beam->width, beam->length);
  }
  if (energyLoss) text += fmt::format("\n[material]\nenergy_loss = {:.4g}\n", *energyLoss);
  text += "\n[layers]\n";
  for (const auto& [name, layer] : layers) {
    std::vector<std::string> keys;
    if (layer.radiationLengths) keys.push_back(fmt::format("radiation_lengths = {:.4g}", *layer.radiationLengths));
    if (layer.efficiency) keys.push_back(fmt::format("efficiency = {:.4g}", *layer.efficiency));
    if (layer.errors) keys.push_back(fmt::format("errors = [{:.4g}]", fmt::join(*layer.errors, ", ")));
    if (!keys.empty()) text += fmt::format("{} = {{ {} }}\n", name.text(), fmt::join(keys, ", "));
  }
  return text;
}

Properties readProperties(const SettingsFile& file, double unit, const std::vector<LayerName>& layers) {
  const auto cm = static_cast<float>(unit);
  Properties properties;
  if (file.has("field")) properties.field = readField(file, unit);
  if (file.has("beam")) {
    BeamKeys keys;
    file.read("beam", keys);
    const std::vector<float>& centre = *keys.centre;
    properties.beam = {Vector{centre[0], centre[1], centre[2]} * cm, *keys.width * cm, *keys.length * cm};
  }
  if (file.has("material")) {
    MaterialKeys keys;
    file.read("material", keys);
    properties.energyLoss = *keys.energyLoss;
  }
  // A layer's own section goes before that of its whole volume.
  std::vector<std::string> sections = file.sectionsOf("layers");
  std::stable_partition(sections.begin(), sections.end(),
                        [](const std::string& name) { return name.find('-') != std::string::npos; });
  for (const std::string& section : sections) {
    const LayerProperties stated = readLayer(file, section, cm);
    bool isUsed = false;
    for (const LayerName& name : layers) {
      if (section != "layers." + name.text() && section != fmt::format("layers.{}", name.volume)) continue;
      fillLayer(properties.layers[name], stated);
      isUsed = true;
    }
    if (!isUsed) {
      file.fail(section, fmt::format("the detector has no such volume or layer; labels are like {} or {}",
                                     layers.front().volume, layers.front().text()));
    }
  }
  return properties;
}

}  // namespace penstock::tracking
