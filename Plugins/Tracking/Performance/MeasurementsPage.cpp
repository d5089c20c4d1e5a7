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

std::string number(double value, int decimals) {
  return std::isfinite(value) ? fmt::format("{:.{}f}", value, decimals) : "none";
}

Plot::Axis ptAxis(const char* whose) { return {fmt::format("{} pT, GeV", whose), true, 0.1, 20}; }
Plot::Axis etaAxis(const char* whose) { return {fmt::format("{} η", whose), false, -4, 4}; }
Plot::Axis efficiencyAxis() { return {"efficiency", false, 0, 1.05}; }

}  // namespace

void Measurements::describe(Report& page, Results& results) const {
  describeHeadlines(page, results);
  describeRates(page);
  describeFits(page, results);
}

void Measurements::describeHeadlines(Report& page, Results& results) const {
  std::vector<std::vector<std::string>> rows;
  const auto addRate = [&](const char* key, const std::string& meaning, const Rate::Fraction& rate) {
    results.add(key, number(rate.value(), 4));
    rows.push_back(
        {meaning, number(100 * rate.value(), 1), fmt::format("{:.0f} of {:.0f}", rate.successes(), rate.count())});
  };
  addRate("efficiency", fmt::format("Efficiency: primaries above {} GeV that cross four layers or more", fastPt),
          fourLayerEfficiency_.byEta.total());
  addRate("fake_rate", "Fake tracks", fakes_.byPt.total());
  addRate("quadruplet_fake_rate", "Fakes among the tracks of four hits or more", longFakes_);
  addRate("duplicate_rate", "Duplicate tracks", duplicates_.byPt.total());
  if (hasVertices()) {
    addRate("vertex_efficiency",
            fmt::format("Vertex efficiency: collisions with {} or more such primaries", findableParticles),
            findableVertices_);
    addRate("vertex_fake_rate", "Vertices in which no collision has the majority", fakeVertices_);
    addRate("vertex_duplicate_rate", "Further vertices of one collision", duplicateVertices_);
    addRate("primary_vertex_efficiency", "Events whose primary vertex is the hard collision", primaryVertices_);
  }
  page.table({"Rate", "%", "Count"}, rows);

  std::vector<std::string> headings{"Events"};
  std::vector<std::string> means{number(events_, 0)};
  const auto addMean = [&](const char* key, const char* heading, double total) {
    headings.emplace_back(heading);
    results.add(fmt::format("mean_{}", key), means.emplace_back(number(total / events_, 1)));
  };
  if (isOfPixels()) addMean("digis", "Digis in each", digis_);
  addMean("hits", "Hits in each", hits_);
  if (isOfPixels()) addMean("tuplets", "N-tuplets", tuplets_);
  addMean(isOfPixels() ? "loose_tracks" : "tracks", "Tracks that count", fakes_.byPt.total().count());
  if (hasVertices()) addMean("vertices", "Vertices", vertices_);
  page.table(headings, {means});
}

void Measurements::describeRates(Report& page) const {
  page.heading("Track finding");
  page.paragraph(
      "A track that belongs to no particle is a fake. Each further track of a particle is a duplicate. Error bars are "
      "68% intervals.");
  const auto efficiencies = [&](Rate TrackRate::*rate) {
    return std::vector{(fourLayerEfficiency_.*rate).series("four layers or more"),
                       (threeLayerEfficiency_.*rate).series("three layers")};
  };
  const auto wrongTracks = [&](Rate TrackRate::*rate) {
    return std::vector{(fakes_.*rate).series("fakes"), (duplicates_.*rate).series("duplicates")};
  };
  const Plot::Axis share{"share of the tracks", false, 0};
  page.plot({"Efficiency for primaries", ptAxis("true"), efficiencyAxis(), efficiencies(&TrackRate::byPt)});
  page.plot({fmt::format("Efficiency for primaries above {} GeV", fastPt), etaAxis("true"), efficiencyAxis(),
             efficiencies(&TrackRate::byEta)});
  page.plot({"Fakes and duplicates", ptAxis("fitted"), share, wrongTracks(&TrackRate::byPt)});
  page.plot({"Fakes and duplicates", etaAxis("fitted"), share, wrongTracks(&TrackRate::byEta)});

  if (!hasVertices()) return;
  page.heading("Vertex finding");
  page.paragraph(
      "A vertex belongs to the collision that made more than half of its tracks. Resolution and pulls are those of "
      "each collision's largest vertex.");
  const Plot::Axis particles{fmt::format("primaries above {} GeV through four layers", fastPt), false, 0, 30};
  page.plot({"Vertex efficiency", particles, efficiencyAxis(), {vertexEfficiency_.series("")}});
  page.plot({"Vertex resolution", particles, {"σ(z), µm", false, 0}, {vertexResolution_.series("")}});
}

void Measurements::describeFits(Report& page, Results& results) const {
  page.heading("Resolutions");
  page.paragraph("The standard deviation of fitted minus true, for the tracks of primaries.");
  for (std::size_t index = 0; index < parameters_.size(); ++index) {
    page.plot({fmt::format("Resolution in {}", parameterNames[index].symbol),
               ptAxis("true"),
               {parameterNames[index].resolution, false, 0},
               {parameters_[index].central.series(fmt::format("|η| < {}", centralEta)),
                parameters_[index].forward.series(fmt::format("|η| ≥ {}", centralEta))}});
  }

  page.heading("Pulls");
  page.paragraph(
      fmt::format("A width is a standard deviation. Entries beyond ±{} are outliers, and are left out of the mean and "
                  "the first width.",
                  Pulls::outlierLimit));
  std::vector<std::vector<std::string>> rows;
  std::vector<Plot> plots;
  const auto addPulls = [&](const char* key, const char* symbol, const Pulls& pulls) {
    results.add(fmt::format("pull_width_{}", key), number(pulls.width(), 3));
    results.add(fmt::format("pull_outliers_{}", key), number(pulls.outliers() / pulls.count(), 5));
    rows.push_back({symbol, number(pulls.count(), 0), number(pulls.mean(), 3), number(pulls.width(), 3),
                    number(pulls.outliers(), 0), number(pulls.widthWithOutliers(), 3)});
    plots.push_back(pulls.plot(fmt::format("Pull of {}", symbol)));
  };
  for (std::size_t index = 0; index < parameters_.size(); ++index) {
    addPulls(parameterNames[index].key, parameterNames[index].symbol, parameters_[index].pulls);
  }
  if (hasVertices()) addPulls("vertex_z", "vertex z", vertexPulls_);
  if (isOfPixels()) {
    addPulls("hit_x", "hit x", hitXPulls_);
    addPulls("hit_y", "hit y", hitYPulls_);
  }
  page.table({"Quantity", "Entries", "Mean", "Width", "Outliers", "Width with them"}, rows);
  for (const Plot& plot : plots) page.plot(plot);
}

}  // namespace penstock::tracking::performance
