#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <numeric>

#include "Framework/OutputFile.h"
#include "Framework/Text.h"
#include "Plugins/Pixel/Outputs/StageProducts.h"

namespace penstock::pixel {
namespace {

std::string digiTable(const ConstView<Digis>& digis, const ConstView<DigiLinks>& links) {
  std::string text = "word,module,row,column,charge,hit\n";
  for (std::size_t word = 0; word < digis.size; ++word) {
    if (links.cluster[word] == noRow) continue;
    fmt::format_to(std::back_inserter(text), "{},{},{},{},{},{}\n", word, digis.module[word], digis.row[word],
                   digis.column[word], digis.charge[word], links.cluster[word]);
  }
  return text;
}

std::string hitTable(const ConstView<Hits>& hits) {
  std::string text = "module,charge,size_x,size_y,x_local,y_local,x_variance,y_variance,x,y,z,iphi\n";
  for (std::size_t row = 0; row < hits.size; ++row) {
    const std::array values{hits.x_local[row], hits.y_local[row], hits.x_variance[row], hits.y_variance[row],
                            hits.x[row],       hits.y[row],       hits.z[row]};
    fmt::format_to(std::back_inserter(text), "{},{},{},{},{:.9g},{}\n", hits.module[row], hits.charge[row],
                   hits.size_x[row], hits.size_y[row], fmt::join(values, ","), hits.iphi[row]);
  }
  return text;
}

std::array<float, 13> fitOf(const ConstView<Tracks>& tracks, std::size_t row) {
  const auto variance = [&](std::uint32_t parameter) { return tracks.covariance[row][varianceIndex(parameter)]; };
  return {tracks.phi[row], tracks.tip[row], tracks.q_over_pt[row], tracks.cot_theta[row],
          tracks.zip[row], tracks.pt[row],  tracks.eta[row],       tracks.chi2[row],
          variance(0),     variance(1),     variance(2),           variance(3),
          variance(4)};
}

std::string trackTable(const ConstView<Tracks>& tracks, const std::optional<ConstView<TrackLinks>>& links) {
  std::string text = fmt::format(
      "hit0,hit1,hit2,hit3,hit4,quality,{}phi,tip,q_over_pt,cot_theta,zip,pt,eta,chi2,"
      "var_phi,var_tip,var_q_over_pt,var_cot_theta,var_zip\n",
      links ? "vertex," : "");
  const auto out = std::back_inserter(text);
  for (std::size_t row = 0; row < tracks.size; ++row) {
    const bool good = tracks.quality[row] == looseTrack;
    const char* flaw = tracks.quality[row] == duplicateTrack ? "duplicate" : "bad";
    fmt::format_to(out, "{},{}", fmt::join(tracks.hits[row], ","), good ? "good" : flaw);
    if (links) fmt::format_to(out, ",{}", links->vertex[row]);
    for (const float value : fitOf(tracks, row)) {
      text += ',';
      if (good) fmt::format_to(out, "{:.8g}", value);
    }
    text += '\n';
  }
  return text;
}

std::string vertexTable(const ConstView<Vertices>& vertices) {
  std::string text = "z,weight,chi2,ndof,sum_pt2\n";
  for (std::size_t row = 0; row < vertices.size; ++row) {
    fmt::format_to(std::back_inserter(text), "{:.8g},{:.8g},{:.8g},{},{:.8g}\n", vertices.z[row], vertices.weight[row],
                   vertices.chi2[row], vertices.ndof[row], vertices.sum_pt2[row]);
  }
  return text;
}

std::string countRow(std::uint64_t number, const Reconstruction& found) {
  const std::span clusters(found.digiLinks.cluster, found.digiLinks.size);
  const auto keptDigis = std::ssize(clusters) - std::ranges::count(clusters, noRow);
  const std::uint64_t charge = std::reduce(found.hits.charge, found.hits.charge + found.hits.size);
  std::string text = fmt::format("{},{},{},{},{},{}", number, found.activeModules(), found.digis.size, keptDigis,
                                 found.hits.size, charge);
  if (found.tracks) {
    const std::span qualities(found.tracks->quality, found.tracks->size);
    text += fmt::format(",{},{}", qualities.size(), std::ranges::count(qualities, looseTrack));
  }
  if (found.vertices) text += fmt::format(",{}", found.vertices->size);
  return text + '\n';
}

constexpr const char* countsName = "counts.csv";
constexpr const char* leftOutName = "left_out.csv";

bool isNameOfTable(const std::string& name) {
  const std::string kind =
      name.substr(std::min(name.find_first_not_of("0123456789", std::size("event") - 1), name.size()));
  const bool isOfEvent = name.starts_with("event") && (kind == "_digis.csv" || kind == "_hits.csv" ||
                                                       kind == "_tracks.csv" || kind == "_vertices.csv");
  return isOfEvent || name == countsName || name == leftOutName;
}

class PixelCsvOutput : public Sink {
 public:
  bool blocks() const override { return true; }

  void prepare(Setup& /*setup*/) override {
    products_.resolve();
    folder_.emplace(*directory_, OutputFolder::Shared{"dump", isNameOfTable});
    counts_.emplace(addFile(countsName));
    counts_->write(fmt::format("event,modules,words,digis,hits,charge_sum{}{}\n",
                               products_.hasTracks() ? ",tracks,good_tracks" : "",
                               products_.hasVertices() ? ",vertices" : ""));
  }

  void consume(const Event& event) override {
    const Reconstruction found = products_.get(event);
    const auto write = [&](const char* name, const std::string& table) {
      OutputFile file(addFile(fmt::format("event{}_{}.csv", event.number(), name)));
      file.write(table);
      file.close();
    };
    write("digis", digiTable(found.digis, found.digiLinks));
    write("hits", hitTable(found.hits));
    if (found.tracks) write("tracks", trackTable(*found.tracks, found.trackLinks));
    if (found.vertices) write("vertices", vertexTable(*found.vertices));
    counts_->write(countRow(event.number(), found));
  }

  void skip(const SkippedEvent& event) override { leaveOut(event.number, "skipped", event.module); }
  void reject(std::uint64_t number, std::string_view filter) override { leaveOut(number, "rejected", filter); }

  void finish(Results& results) override {
    folder_->commit();
    results.add("written", fmt::format("{} files in {}", files_, directory_->string()));
  }

 private:
  std::filesystem::path addFile(const std::string& name) {
    ++files_;
    return folder_->partialPath() / name;
  }

  void leaveOut(std::uint64_t number, const char* reason, std::string_view label) {
    if (!leftOut_) leftOut_.emplace(addFile(leftOutName)).write("event,reason,module\n");
    leftOut_->write(fmt::format("{},{},{}\n", number, reason, csvCell(label)));
  }

  StageProducts products_{this};
  Parameter<std::filesystem::path> directory_{this, "directory", required, "The folder to write to; made if missing"};
  std::optional<OutputFolder> folder_;
  std::optional<OutputFile> counts_;
  std::optional<OutputFile> leftOut_;
  std::size_t files_ = 0;
};

PENSTOCK_REGISTER(PixelCsvOutput, "Writes each event's digis, hits, tracks and vertices, and their counts, as CSV");

}  // namespace
}  // namespace penstock::pixel
