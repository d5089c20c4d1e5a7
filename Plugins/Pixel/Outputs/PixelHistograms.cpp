#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/histogram/axis/regular.hpp>
#include <boost/histogram/histogram.hpp>
#include <boost/histogram/storage_adaptor.hpp>
#include <fstream>
#include <map>
#include <sstream>

#include "DataFormats/PixelDetector.h"
#include "Framework/GatheringSink.h"
#include "Framework/Merge.h"
#include "Plugins/Pixel/Outputs/StageProducts.h"

namespace penstock {
namespace pixel {
namespace {

using Axis = boost::histogram::axis::regular<float>;
using Histogram = boost::histogram::histogram<std::tuple<Axis>, boost::histogram::dense_storage<std::uint64_t>>;

struct Binning {
  unsigned bins;
  float low;
  float high;
};

struct BookedHistogram {
  Binning binning;
  Histogram histogram;
};

struct HistogramCounts {
  std::string name;
  Binning binning;
  std::vector<std::uint64_t> counts;
};

}  // namespace
}  // namespace pixel

PENSTOCK_MEMBERS(pixel::HistogramCounts, it.name, it.binning, it.counts);

namespace pixel {
namespace {

// They are written by name, and this is the first.
OutputRules histogramRules() {
  return {.isOfItsKind = [](const std::filesystem::path& path) {
    std::string name;
    unsigned bins = 0;
    return std::ifstream(path) >> name >> bins && name == "cluster_n";
  }};
}

// Names and binnings are those of the Patatrack benchmark, so that its plotting script overlays the two programs.
class PixelHistograms : public GatheringSink {
 public:
  void prepare(Setup& setup) override {
    products_.resolve();
    if (setup.job().rank == 0) file_.emplace(*path_, histogramRules());
  }

  void consume(const Event& event) override {
    const Reconstruction found = products_.get(event);
    fillDigis(found);
    fillHits(found.hits);
    if (found.tracks) fillTracks(*found.tracks);
    if (found.vertices) fillVertices(*found.vertices);
  }

  void finish(Results& results) override {
    for (const auto& [name, booked] : histograms_) {
      const Histogram& histogram = booked.histogram;
      const Axis& axis = histogram.axis();
      std::string line = fmt::format("{} {} {:g} {:g}", name, histogram.size(), axis.value(0), axis.value(axis.size()));
      for (const std::uint64_t count : histogram) line += fmt::format(" {}", count);
      file_->write(line + '\n');
    }
    file_->commit();
    results.add("written", file_->path().string());
    reportLeftOut(results);
  }

 private:
  std::string exportSums() const override {
    std::vector<HistogramCounts> all;
    for (const auto& [name, booked] : histograms_) {
      all.push_back({name, booked.binning, {booked.histogram.begin(), booked.histogram.end()}});
    }
    return encode(all);
  }

  // A rank that had no event has booked nothing.
  void addSums(std::string_view bytes) override {
    for (const auto& [name, binning, counts] : decode<std::vector<HistogramCounts>>(bytes)) {
      std::size_t bin = 0;
      for (std::uint64_t& count : book(name, binning)) count += counts.at(bin++);
    }
  }

  Histogram& book(std::string_view name, Binning binning) {
    const auto known = histograms_.find(name);
    if (known != histograms_.end()) return known->second.histogram;
    const Histogram empty(std::tuple(Axis(binning.bins, binning.low, binning.high)), {});
    return histograms_.emplace(name, BookedHistogram{binning, empty}).first->second.histogram;
  }

  void fill(std::string_view name, Binning binning, std::size_t count) {
    book(name, binning)(static_cast<float>(count));
  }

  template <class T>
  void fill(std::string_view name, Binning binning, const T* values, std::size_t size) {
    Histogram& histogram = book(name, binning);
    for (const T value : std::span(values, size)) histogram(static_cast<float>(value));
  }

  void fillDigis(const Reconstruction& found) {
    const std::size_t activeModules = found.activeModules();
    fill("digi_n", {100, 0, 1e5}, found.digis.size);
    fill("digi_adc", {250, 0, 5e4}, found.digis.charge, found.digis.size);
    fill("module_n", {100, 1500, 2000}, activeModules);
    fill("cluster_n", {200, 5000, 25000}, found.hits.size);

    // Patatrack takes as many modules as are active, but from the start of the detector, active or not.
    std::vector<std::uint32_t> clustersInModule(moduleCount);
    for (const std::uint16_t module : std::span(found.hits.module, found.hits.size)) ++clustersInModule.at(module);
    fill("cluster_per_module_n", {110, 0, 110}, clustersInModule.data(), activeModules);
  }

  void fillHits(const ConstView<Hits>& hits) {
    fill("hit_n", {200, 5000, 25000}, hits.size);
    fill("hit_lx", {200, -1, 1}, hits.x_local, hits.size);
    fill("hit_ly", {800, -4, 4}, hits.y_local, hits.size);
    fill("hit_lex", {100, 0, 5e-5F}, hits.x_variance, hits.size);
    fill("hit_ley", {100, 0, 1e-4F}, hits.y_variance, hits.size);
    fill("hit_gx", {200, -20, 20}, hits.x, hits.size);
    fill("hit_gy", {200, -20, 20}, hits.y, hits.size);
    fill("hit_gz", {600, -60, 60}, hits.z, hits.size);
    fill("hit_gr", {200, 0, 20}, hits.r, hits.size);
    fill("hit_charge", {400, 0, 4e6}, hits.charge, hits.size);
    fill("hit_sizex", {800, 0, 800}, hits.size_x, hits.size);
    fill("hit_sizey", {800, 0, 800}, hits.size_y, hits.size);
  }

  void fillTracks(const ConstView<Tracks>& tracks) {
    std::vector<std::size_t> looseRows;
    for (std::size_t row = 0; row < tracks.size; ++row) {
      if (tracks.quality[row] == looseTrack) looseRows.push_back(row);
    }
    const auto fillLoose = [&](std::string_view name, Binning binning, const auto* column) {
      Histogram& histogram = book(name, binning);
      for (const std::size_t row : looseRows) histogram(static_cast<float>(column[row]));
    };
    fill("track_n", {150, 0, 15000}, looseRows.size());
    fillLoose("track_chi2", {100, 0, 40}, tracks.chi2);
    fillLoose("track_pt", {400, 0, 400}, tracks.pt);
    fillLoose("track_eta", {100, -3, 3}, tracks.eta);
    fillLoose("track_phi", {100, -3.15F, 3.15F}, tracks.phi);
    fillLoose("track_tip", {100, -1, 1}, tracks.tip);
    fillLoose("track_tip_zoom", {100, -0.05F, 0.05F}, tracks.tip);
    fillLoose("track_zip", {100, -15, 15}, tracks.zip);
    fillLoose("track_zip_zoom", {100, -0.1F, 0.1F}, tracks.zip);
    fillLoose("track_quality", {6, 0, 6}, tracks.quality);
    Histogram& hitCounts = book("track_nhits", {3, 3, 6});
    for (const std::size_t row : looseRows) {
      hitCounts(static_cast<float>(mostTrackHits - std::ranges::count(tracks.hits[row], noRow)));
    }
  }

  void fillVertices(const ConstView<Vertices>& vertices) {
    fill("vertex_n", {60, 0, 60}, vertices.size);
    fill("vertex_z", {100, -15, 15}, vertices.z, vertices.size);
    fill("vertex_chi2", {100, 0, 40}, vertices.chi2, vertices.size);
    fill("vertex_ndof", {170, 0, 170}, vertices.ndof, vertices.size);
    fill("vertex_pt2", {100, 0, 4000}, vertices.sum_pt2, vertices.size);
  }

  StageProducts products_{this};
  Parameter<std::filesystem::path> path_{this, "path", required, "The text file to write"};
  std::optional<OutputFile> file_;
  std::map<std::string, BookedHistogram, std::less<>> histograms_;
};

PENSTOCK_REGISTER(PixelHistograms, "Writes the Patatrack benchmark's histograms of digis, hits, tracks and vertices");

std::optional<Provenance> provenanceOfHistograms(const std::filesystem::path& path) {
  return recordedProvenance(path, "PixelHistograms");
}

// A line is a name, three words for the binning, and the counts.
std::string joinHistograms(const MergeTask& task) {
  std::map<std::string, std::vector<std::uint64_t>> sums;
  for (const std::vector<std::filesystem::path>& shards : task.jobs) {
    for (const std::filesystem::path& path : shards) {
      std::ifstream file(path);
      for (std::string line; std::getline(file, line);) {
        std::istringstream words(line);
        std::array<std::string, 4> heading;
        for (std::string& word : heading) words >> word;
        std::vector<std::uint64_t>& counts = sums[fmt::format("{}", fmt::join(heading, " "))];
        for (std::uint64_t bin = 0, count = 0; words >> count; ++bin)
          (bin < counts.size() ? counts[bin] : counts.emplace_back()) += count;
      }
    }
  }
  OutputFile file(task.output, histogramRules());
  for (const auto& [heading, counts] : sums) file.write(fmt::format("{} {}\n", heading, fmt::join(counts, " ")));
  file.commit();
  return fmt::format("{} histograms in {}", sums.size(), file.path().string());
}
PENSTOCK_MERGED_FORMAT("PixelHistograms", provenanceOfHistograms, joinHistograms);

}  // namespace
}  // namespace pixel
}  // namespace penstock
