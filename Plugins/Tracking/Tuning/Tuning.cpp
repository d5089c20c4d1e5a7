#include "Plugins/Tracking/Tuning/Tuning.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <set>

#include "Framework/Error.h"
#include "Framework/SettingsFile.h"
#include "Plugins/Tracking/Kalman/Helix.h"

namespace penstock::tracking {
namespace {

using Rows = std::vector<std::vector<double>>;

struct TuningKeys : Component {
  Parameter<Rows> layers{this, "layers", required, "Rows of [volume, layer, radius or z]"};
  Parameter<float> centralField{this, "central_field", required, "Bz at the centre, T", Range{-100, 100}};
  Parameter<float> medianPt{this, "median_pt", required, "Of the particles, GeV", Range{0.01, 1e4}};
  Parameter<float> displacedShare{this, "displaced_share", required, "That start off the beam line",
                                  Range{1e-6, 0.999}};
  Parameter<float> displacement{this, "displacement", required, "The median |tip| of those", Range{1e-4, 1e3}};
};

struct PassKeys : Component {
  Parameter<float> minPt{this, "min_pt", required, "Of a seed, GeV", Range{0.01, 1e4}};
  Parameter<bool> prompt{this, "prompt", required, "Whether doublets must bend like tracks from the beam line"};
  Parameter<float> maxZ0{this, "max_z0", required, "Where a doublet may meet the beam line", Range{0, 1e4}};
  Parameter<std::uint32_t> seedsPerHit{this, "seeds_per_hit", required, "To follow", Range{1, mostSeedsPerHit}};
  Parameter<float> minSeedScore{this, "min_seed_score", required, "To be followed", Range{-60, 1000}};
  Parameter<float> minScore{this, "min_score", required, "To become a track", Range{-60, 1000}};
  Parameter<Rows> pairs{this, "pairs", required, "Rows of [two layers, five windows]", Range{-1e4, 1e10}};
  Parameter<Rows> kinks{this, "kinks", required, "Rows of [volume, layer, most kink]", Range{0, 1e10}};
};

// Rows that begin with the names of layers.
class RowReader {
 public:
  RowReader(const SettingsFile& file, std::string section, const Detector& detector)
      : file_(file), section_(std::move(section)), names_(detector.description().layerNames()) {}

  const Rows& checked(const Parameter<Rows>& rows, std::size_t length) const {
    if (std::ranges::all_of(*rows, [&](const auto& row) { return row.size() == length; })) return *rows;
    file_.fail(section_, fmt::format("each row of {} needs {} numbers", rows.spec().name, length));
  }

  LayerName layerAt(const std::vector<double>& row, std::size_t column) const {
    const auto isIt = [&](LayerName name) { return name.volume == row[column] && name.layer == row[column + 1]; };
    if (const auto found = std::ranges::find_if(names_, isIt); found != names_.end()) return *found;
    file_.fail(section_, fmt::format("the detector has no layer {}-{}; run `penstock tune` for this detector",
                                     row[column], row[column + 1]));
  }

 private:
  const SettingsFile& file_;
  std::string section_;
  std::vector<LayerName> names_;
};

PassSettings readPass(const SettingsFile& file, const std::string& section, const Detector& detector) {
  PassKeys keys;
  file.read(section, keys);
  const RowReader rows(file, section, detector);
  PassSettings pass{*keys.minPt,        *keys.prompt,   *keys.maxZ0, *keys.seedsPerHit,
                    *keys.minSeedScore, *keys.minScore, {},          {}};
  std::set<std::pair<LayerName, LayerName>> listed;
  for (const auto& row : rows.checked(keys.pairs, 9)) {
    const auto at = [&](std::size_t column) { return static_cast<float>(row[column]); };
    const PairWindow pair{rows.layerAt(row, 0), rows.layerAt(row, 2), at(4), at(5), at(6), at(7), at(8)};
    const bool isSound = pair.maxDeltaPhi >= 0 && pair.leastZ <= pair.mostZ && pair.maxDeltaR >= 0 && pair.maxTip >= 0;
    if (!isSound || pair.inner == pair.outer || !listed.insert({pair.inner, pair.outer}).second) {
      file.fail(section, fmt::format("the pair of {} and {} must be of two layers, listed once, with no empty window",
                                     pair.inner.text(), pair.outer.text()));
    }
    pass.pairs.push_back(pair);
  }
  for (const auto& row : rows.checked(keys.kinks, 3)) pass.maxKinks[rows.layerAt(row, 0)] = static_cast<float>(row[2]);
  return pass;
}

void requireSameLayers(const SettingsFile& file, const Tuning& tuning, const Detector& detector) {
  for (const DetectorLayer& layer : detector.layers) {
    const auto found = tuning.positions.find(nameOf(layer));
    if (found == tuning.positions.end()) {
      file.fail("tuning", fmt::format("it was made without layer {}; give the same volumes as then, or tune again",
                                      nameOf(layer).text()));
    }
    if (std::abs(found->second - layer.position) > 0.02F * std::abs(layer.position)) {
      file.fail("tuning", fmt::format("it has layer {} at {:.4g} cm, but the detector has it at {:.4g} cm; check the "
                                      "detector's unit, or run `penstock tune` for this detector",
                                      nameOf(layer).text(), found->second, layer.position));
    }
  }
}

void requireSameField(const SettingsFile& file, const Tuning& tuning, const Detector& detector) {
  const std::optional<Field>& stated = detector.description().stated.field;
  const std::optional<Field>& field = stated ? stated : tuning.learnt.field;
  if (!field) return;
  const float central = std::visit([](const auto& form) { return form.at(0, 0).z; }, *field);
  if (std::abs(central - tuning.centralField) <= 0.05F * std::abs(tuning.centralField)) return;
  file.fail("tuning",
            fmt::format("it was made in a central field of {:.4g} T, but the detector has {:.4g} T; check the "
                        "field's sign and that it is in tesla, or run `penstock tune` for this field",
                        tuning.centralField, central));
}

}  // namespace

Tuning Tuning::read(const std::filesystem::path& path, const Detector& detector) {
  const SettingsFile file(path, "tuning", {"tuning", "field", "beam", "material"}, {"layers", "passes"});
  TuningKeys keys;
  file.read("tuning", keys);
  Tuning tuning;
  const RowReader rows(file, "tuning", detector);
  for (const auto& row : rows.checked(keys.layers, 3))
    tuning.positions[rows.layerAt(row, 0)] = static_cast<float>(row[2]);
  requireSameLayers(file, tuning, detector);
  tuning.spectrum = {*keys.medianPt, *keys.displacedShare, *keys.displacement};
  tuning.learnt = readProperties(file, 1, detector.description().layerNames());
  tuning.centralField = *keys.centralField;
  requireSameField(file, tuning, detector);
  for (const std::string& section : file.sectionsOf("passes")) {
    if (tuning.passes.size() == mostPasses) file.fail(section, fmt::format("the limit is {} passes", mostPasses));
    tuning.passes.push_back(readPass(file, section, detector));
  }
  return tuning;
}

std::string Tuning::toToml() const {
  std::string text = fmt::format(
      "# Learnt by `penstock tune`. Lengths are in cm, momenta in GeV and fields in T.\nformat = 1\n\n[tuning]\n"
      "central_field = {:.4g}\n"
      "median_pt = {:.4g}\ndisplaced_share = {:.4g}\ndisplacement = {:.4g}\nlayers = [  # volume, layer, radius or z\n",
      centralField, spectrum.medianPt, spectrum.displacedShare, spectrum.displacement);
  for (const auto& [name, position] : positions)
    text += fmt::format("  [{}, {}, {:.5g}],\n", name.volume, name.layer, position);
  text += "]\n" + learnt.toToml();
  for (const PassSettings& pass : passes) {
    text += fmt::format(
        "\n[passes.{}]\nmin_pt = {:.4g}\nprompt = {}\nmax_z0 = {:.4g}\nseeds_per_hit = {}\nmin_seed_score = {:.4g}\n"
        "min_score = {:.4g}\npairs = [  # inner and outer volume and layer; most dphi, least z, most z, most dr, most "
        "|tip|\n",
        &pass - passes.data() + 1, pass.minPt, pass.isPrompt, pass.maxZ0, pass.seedsPerHit, pass.minSeedScore,
        pass.minScore);
    for (const PairWindow& pair : pass.pairs) {
      text += fmt::format("  [{}, {}, {}, {}, {:.3g}, {:.4g}, {:.4g}, {:.3g}, {:.3g}],\n", pair.inner.volume,
                          pair.inner.layer, pair.outer.volume, pair.outer.layer, pair.maxDeltaPhi, pair.leastZ,
                          pair.mostZ, pair.maxDeltaR, pair.maxTip);
    }
    text += "]\nkinks = [  # volume, layer, most kink in r-z\n";
    for (const auto& [name, kink] : pass.maxKinks)
      text += fmt::format("  [{}, {}, {:.3g}],\n", name.volume, name.layer, kink);
    text += "]\n";
  }
  return text;
}

PassTables Tuning::tablesFor(const Detector& detector) const {
  constexpr float unlimited = std::numeric_limits<float>::infinity();
  constexpr auto anyCount = std::numeric_limits<std::uint32_t>::max();
  const float ptPerRadius = ptPerTeslaCm * std::abs(fieldAt(detector.field[0], 0, 0).z);
  PassTables tables;
  for (const PassSettings& pass : passes) {
    std::vector<LayerPair> pairs;
    for (const PairWindow& window : pass.pairs) {
      const auto inner = detector.findLayer(window.inner);
      const auto outer = detector.findLayer(window.outer);
      if (!inner || !outer) continue;
      const float phiUnits =
          std::min<float>(std::ceil(window.maxDeltaPhi / fullTurn * 0x10000), LayerPair::widestWindow);
      pairs.push_back({window.leastZ, window.mostZ, window.maxDeltaR, 0, unlimited, static_cast<std::int32_t>(phiUnits),
                       window.maxTip, false, true, static_cast<std::uint16_t>(*inner),
                       static_cast<std::uint16_t>(*outer), static_cast<std::uint32_t>(pairs.size())});
    }
    std::vector<float> kinks(detector.layers.size());
    for (const auto& [name, kink] : pass.maxKinks) {
      if (const auto layer = detector.findLayer(name)) kinks[*layer] = kink;
    }
    const auto firstMiddle = static_cast<std::uint32_t>(tables.middles.size());
    const std::size_t firstPair = tables.pairs.size();
    tables.add(pairs, kinks);
    const float leastRadius = pass.minPt / ptPerRadius;
    // A prompt pass holds its doublets to that radius. Holding three hits to it too lets a GPU search a narrow window
    // in phi. The margin is for the field's change along a track, by which a seed of the least pT can bend more.
    constexpr float curvatureMargin = 1.25F;
    const AutomatonCuts cuts{.maxZ0 = pass.maxZ0,
                             .leastDiameterSquared = pass.isPrompt ? squared(2 * leastRadius) : 0,
                             .sizePerSlope = 0,
                             .kinkPt = 1,
                             .maxCurvature = pass.isPrompt ? curvatureMargin / leastRadius : unlimited,
                             .maxConnections = anyCount,
                             .maxPerHit = anyCount,
                             .maxCombinations = ~std::uint64_t{0}};
    tables.passes.push_back({cuts, firstMiddle, static_cast<std::uint32_t>(tables.middles.size()),
                             static_cast<std::uint32_t>(tables.pairs.size() - firstPair), spectrum, 1 / pass.minPt,
                             pass.seedsPerHit, pass.minSeedScore, pass.minScore});
  }
  return tables;
}

}  // namespace penstock::tracking
