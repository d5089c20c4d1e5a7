// CMS's pixel detector and its hits, in the form that any detector has.

#include <fmt/format.h>

#include <cmath>

#include "DataFormats/Hits.h"
#include "DataFormats/PixelConditions.h"
#include "DataFormats/WholeTracks.h"
#include "Plugins/Tracking/Detector/DetectorPorts.h"

namespace penstock::tracking {
namespace {

Vector vectorOf(const float (&values)[3]) { return {values[0], values[1], values[2]}; }

class PixelDescription : public ConditionsSource {
 public:
  void prepare(Setup& setup) override {
    const std::span<const pixel::ModuleGeometry> geometry = setup.get(geometry_);
    Description description;
    description.stated.field = FieldSeries{1, {{*field_}}};
    description.stated.beam = {vectorOf(setup.get(beamSpot_).front().position), *beamWidth_, *beamLength_};
    for (std::uint32_t row = 0; row < geometry.size(); ++row) {
      const pixel::ModuleGeometry& module = geometry[row];
      const LayerName layer{1, pixel::layerOf(row)};
      const ModuleFrame frame{vectorOf(module.centre), vectorOf(module.x.direction), vectorOf(module.y.direction)};
      description.modules.push_back({layer,
                                     row,
                                     frame,
                                     {module.halfWidth(), module.halfWidth()},
                                     module.halfLength(),
                                     module.thickness,
                                     {module.x.pitch, module.y.pitch}});
      description.stated.layers[layer].radiationLengths =
          (*radiationLengths_)[std::min<std::size_t>(layer.layer, radiationLengths_->size() - 1)];
    }
    Detector detector(std::move(description), {});
    for (std::uint32_t row = 0; row < geometry.size(); ++row) {
      if (detector.rowOf(row) == row) continue;
      throw Error(
          fmt::format("the layer of module {} is not where the Phase-1 detector has it; check the geometry", row));
    }
    for (std::uint32_t row = 0; row < geometry.size(); ++row)
      detector.placements[row].isLive = geometry[row].deadChips != pixel::allChips;
    detector.coverage = coverageOf(detector.layers, detector.modules, detector.placements);
    outputs_.publish(setup, detector);
  }

  void check() const override {
    if (radiationLengths_->empty()) throw UsageError("radiation_lengths needs a number for the first layer at least");
  }

 private:
  Conditions<pixel::ModuleGeometry> geometry_{this, "geometry", "Each module's place"};
  Conditions<pixel::BeamSpot> beamSpot_{this, "beam_spot", "The centre of the luminous region"};
  Parameter<double> field_{this, "field", 3.8112, "Along z, T", Range{0.01, 100}};
  Parameter<float> beamWidth_{this, "beam_width", 0.0015F, "Standard deviation of the collisions' x and y, cm",
                              Range{0, 10}};
  Parameter<float> beamLength_{this, "beam_length", 3.5F, "The same for z, cm", Range{0.001, 100}};
  Parameter<std::vector<float>> radiationLengths_{
      this, "radiation_lengths", {0.01F, 0.02F}, "Of each layer; the last number holds for the rest", Range{0, 1}};
  DetectorOutputs outputs_{this};
};
PENSTOCK_REGISTER(PixelDescription, "The CMS pixel detector as a description like any other, from its conditions");

class PixelLocalHits : public Module {
 public:
  void produce(Event& event) const {
    const ConstView<pixel::Hits> from = event.get(hits_);
    const View<LocalHits> hits = event.create(local_, from.size);
    for (std::size_t row = 0; row < from.size; ++row) {
      hits.id[row] = row + 1;
      hits.module[row] = from.module[row];
      hits.u[row] = from.x_local[row];
      hits.v[row] = from.y_local[row];
      hits.u_error[row] = std::sqrt(from.x_variance[row]);
      hits.v_error[row] = std::sqrt(from.y_variance[row]);
    }
  }

 private:
  Input<pixel::Hits> hits_{this, "hits", "The pixel hits"};
  Output<LocalHits> local_{this, "hits", "The same rows, on the modules of PixelDescription"};
};
PENSTOCK_REGISTER(PixelLocalHits, "Pixel hits in the form that any detector has");

}  // namespace
}  // namespace penstock::tracking
