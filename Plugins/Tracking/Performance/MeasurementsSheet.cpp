#include <fmt/format.h>

#include <cmath>

#include "Plugins/Tracking/Performance/Measurements.h"

namespace penstock::tracking::performance {
namespace {

struct ParameterNames {
  const char* key;
  const char* symbol;
  const char* resolution;
};
constexpr std::array<ParameterNames, 5> parameterNames{{{"phi", "φ", "σ(φ), mrad"},
                                                        {"tip", "tip", "σ(tip), µm"},
                                                        {"q_over_pt", "q/pT", "σ(q/pT) · pT, %"},
                                                        {"cot_theta", "cot θ", "σ(cot θ) · 1000"},
                                                        {"zip", "zip", "σ(zip), µm"}}};

Plot::Axis ptAxis(const char* whose) { return {fmt::format("{} pT, GeV", whose), true, 0.1, 20}; }
Plot::Axis etaAxis(const char* whose) { return {fmt::format("{} η", whose), false, -4, 4}; }
Plot::Axis efficiencyAxis() { return {"efficiency", false, 0, 1.05}; }

Figure shareFigure(std::string key, std::string meaning, const Fraction& share, int decimals = 4) {
  const auto [low, high] = share.interval();
  return {std::move(key),
          std::move(meaning),
          {share.value(), (high - low) / 2},
          decimals,
          true,
          fmt::format("{:.0f} of {:.0f}", share.successes(), share.count())};
}

Figure meanFigure(const std::string& key, std::string meaning, const Counts& counts) {
  const double error = counts.count() > 1 ? std::sqrt(counts.variance() / counts.count()) : std::sqrt(counts.value());
  return {"mean_" + key, std::move(meaning), {counts.value(), error}, 1};
}

void addPulls(const std::string& key, const std::string& symbol, const Pulls& pulls, Section& section) {
  const double entries = pulls.count() - pulls.outliers();
  section.figures.push_back(
      {"pull_width_" + key,
       "Width for " + symbol,
       {pulls.width(), pulls.width() / std::sqrt(2 * (entries - 1))},
       3,
       false,
       fmt::format("mean {:.3f}; {:.3f} with the outliers", pulls.mean(), pulls.widthWithOutliers())});
  section.figures.push_back(
      shareFigure("pull_outliers_" + key, "Outliers for " + symbol, {pulls.outliers(), pulls.count()}, 5));
  section.plots.push_back({"Pull of " + symbol,
                           {"(measured − true) / error", false, -Pulls::plottedReach, Pulls::plottedReach},
                           {"density", false, 0},
                           {pulls.series(), Pulls::unitGaussian()}});
}

}  // namespace

Sheet Measurements::sheet(std::string finder) const {
  return {std::move(finder), {trackSection(), vertexSection(), sizeSection(), resolutionSection(), pullSection()}};
}

Section Measurements::trackSection() const {
  Section section{
      "Track finding",
      "Efficiencies are for primaries, by their true pT and the live layers that they cross. A track that belongs "
      "to no particle is a fake, and counts by its fitted pT. Each further track of a particle is a duplicate. "
      "Errors are 68% intervals."};
  struct Threshold {
    double pt;
    const char* words;
    const char* efficiencySuffix;
    const char* fakeSuffix;
  };
  for (const auto& [pt, words, efficiencySuffix, fakeSuffix] :
       {Threshold{fastPt, "Above 1 GeV", "", "_above_1_gev"},
        Threshold{10, "Above 10 GeV", "_above_10_gev", "_above_10_gev"}, Threshold{0, "Any pT", "_any_pt", ""}}) {
    const auto add = [&, ptWords = words](const char* key, const char* suffix, const char* meaning,
                                          const Fraction& share) {
      section.figures.push_back(shareFigure(std::string(key) + suffix, fmt::format("{}: {}", ptWords, meaning), share));
    };
    Fraction efficiency = fourLayerEfficiency_.byPt.above(pt);
    add("efficiency", efficiencySuffix, "efficiency, four layers or more", efficiency);
    add("three_layer_efficiency", efficiencySuffix, "efficiency, three layers or more",
        efficiency += threeLayerEfficiency_.byPt.above(pt));
    add("fake_rate", fakeSuffix, "fakes", fakes_.byPt.above(pt));
  }
  section.figures.push_back(
      shareFigure("quadruplet_fake_rate", "Any pT: fakes among the tracks of four hits or more", longFakes_));
  section.figures.push_back(shareFigure("duplicate_rate", "Any pT: duplicates", duplicates_.byPt.total()));

  for (const auto& [layers, rate] :
       {std::pair("four layers or more", &fourLayerEfficiency_), {"just three layers", &threeLayerEfficiency_}}) {
    section.plots.push_back(
        {fmt::format("Efficiency for primaries, {}", layers), ptAxis("true"), efficiencyAxis(), {rate->byPt.series()}});
    section.plots.push_back({fmt::format("Efficiency above {} GeV, {}", fastPt, layers),
                             etaAxis("true"),
                             efficiencyAxis(),
                             {rate->byEta.series()}});
  }
  const Plot::Axis share{"share of the tracks", false, 0};
  for (const auto& [kind, rate] : {std::pair("Fakes", &fakes_), {"Duplicates", &duplicates_}}) {
    section.plots.push_back({kind, ptAxis("fitted"), share, {rate->byPt.series()}});
    section.plots.push_back(
        {fmt::format("{} above {} GeV", kind, fastPt), etaAxis("fitted"), share, {rate->byEta.series()}});
  }
  return section;
}

Section Measurements::vertexSection() const {
  Section section{
      "Vertex finding",
      "A vertex belongs to the collision that made more than half of its tracks. Resolution and pulls are those "
      "of each collision's largest vertex."};
  if (!hasVertices()) return section;
  const std::string counted = fmt::format("primaries above {} GeV through four layers", fastPt);
  section.figures = {
      shareFigure("vertex_efficiency",
                  fmt::format("Efficiency: collisions with {} or more {}", findableParticles, counted),
                  findableVertices_),
      shareFigure("vertex_fake_rate", "Vertices in which no collision has the majority", fakeVertices_),
      shareFigure("vertex_duplicate_rate", "Further vertices of one collision", duplicateVertices_),
      shareFigure("primary_vertex_efficiency", "Events whose primary vertex is the hard collision", primaryVertices_)};
  const Plot::Axis particles{counted, false, 0, 30};
  section.plots = {{"Vertex efficiency", particles, efficiencyAxis(), {vertexEfficiency_.series()}},
                   {"Vertex resolution", particles, {"σ(z), µm", false, 0}, {vertexResolution_.series()}}};
  return section;
}

Section Measurements::sizeSection() const {
  Section section{"In each event", fmt::format("The means of {:.0f} events.", hits_.count())};
  if (isOfPixels()) section.figures.push_back(meanFigure("digis", "Digis", digis_));
  section.figures.push_back(meanFigure("hits", "Hits", hits_));
  if (isOfPixels()) section.figures.push_back(meanFigure("tuplets", "N-tuplets", tuplets_));
  section.figures.push_back(meanFigure(isOfPixels() ? "loose_tracks" : "tracks", "Tracks that count", tracks_));
  if (hasVertices()) section.figures.push_back(meanFigure("vertices", "Vertices", vertices_));
  return section;
}

Section Measurements::resolutionSection() const {
  Section section{"Resolutions", "The standard deviation of fitted minus true, for the tracks of primaries."};
  for (std::size_t index = 0; index < parameters_.size(); ++index) {
    for (const auto& [relation, spread] :
         {std::pair("<", &parameters_[index].central), {"≥", &parameters_[index].forward}}) {
      section.plots.push_back(
          {fmt::format("Resolution in {}, |η| {} {}", parameterNames[index].symbol, relation, centralEta),
           ptAxis("true"),
           {parameterNames[index].resolution, false, 0},
           {spread->series()}});
    }
  }
  return section;
}

Section Measurements::pullSection() const {
  Section section{
      "Pulls",
      fmt::format(
          "A width is a standard deviation. Entries beyond ±{} are outliers, and are left out of it and of the mean.",
          Pulls::outlierLimit)};
  for (std::size_t index = 0; index < parameters_.size(); ++index) {
    addPulls(parameterNames[index].key, parameterNames[index].symbol, parameters_[index].pulls, section);
  }
  if (hasVertices()) addPulls("vertex_z", "vertex z", vertexPulls_, section);
  if (isOfPixels()) {
    addPulls("hit_x", "hit x", hitXPulls_, section);
    addPulls("hit_y", "hit y", hitYPulls_, section);
  }
  return section;
}

}  // namespace penstock::tracking::performance
