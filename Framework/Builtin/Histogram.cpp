#include <fcntl.h>
#include <fmt/format.h>

#include <mutex>
#include <numeric>
#include <sstream>

#include "Framework/Expression/ExpressionUser.h"
#include "Framework/File.h"
#include "Framework/GatheringSink.h"
#include "Framework/Merge.h"
#include "Framework/Monitored.h"
#include "Framework/Text.h"

namespace penstock {
namespace {

constexpr std::string_view histogramHeading = "low,high,count\n";
constexpr unsigned usualBins = 100;
constexpr unsigned mostBins = 10'000;

// Its counts are whole numbers, so the order in which they are added leaves no trace.
class Histogram : public GatheringSink, public expression::ExpressionUser, public Monitored {
 public:
  Histogram() : ExpressionUser(this) {}

  void check() const override {
    if (range_->empty() == givenEdges_->empty()) throw UsageError("give either range = [LOW, HIGH] or a list of edges");
    if (range_->empty() && *bins_ != usualBins) throw detail::KeyFault(bins_, "bins goes with range, not with edges");
    if (!range_->empty() && range_->size() != 2)
      throw detail::KeyFault(range_, "range takes two numbers, as in [0, 10]");
    const std::vector<double> edges = findEdges();
    const bool rises = std::ranges::adjacent_find(edges, std::not_fn(std::less{})) == edges.end();
    if (rises && edges.size() >= 2 && edges.size() <= mostBins + 1) return;
    throw detail::KeyFault(range_->empty() ? givenEdges_ : range_,
                           fmt::format("the edges must rise, and make 1 to {} bins", mostBins));
  }

  std::vector<expression::Formula> formulas(const std::string& label) const override {
    return {{"value", *value_, expression::Formula::Gives::Numbers, "", label}};
  }

  void prepare(Setup& setup) override {
    edges_ = findEdges();
    counts_.resize(edges_.size() + 2);
    if (setup.job().rank == 0 && !path_->empty()) file_.emplace(*path_);
  }

  void consume(const Event& event) override {
    const expression::CompiledFormula& formula = program().formulas.front();
    evaluator_.readRows(program(), event);
    if (!formula.rows) return fill(evaluator_.evaluateFormulas(event));
    evaluator_.forEachChunk(formula.code, *formula.rows,
                            [&](std::size_t /*firstRow*/, std::span<const double> values) { fill(values); });
  }

  void finish(Results& results) override {
    results.addCount("entries", std::accumulate(counts_.begin(), counts_.end(), std::uint64_t{0}), "values");
    results.addCount("in no bin", counts_.front() + counts_[edges_.size()] + counts_.back(), "values");
    reportLeftOut(results);
    if (!file_) return;
    file_->write(histogramHeading);
    for (std::size_t bin = 0; bin <= edges_.size(); ++bin) {
      file_->write(fmt::format("{},{},{}\n", bin == 0 ? -expression::infinity : edges_[bin - 1],
                               bin == edges_.size() ? expression::infinity : edges_[bin], counts_[bin]));
    }
    file_->write(fmt::format("nan,nan,{}\n", counts_.back()));
    file_->commit();
    results.add("written", file_->path().string());
  }

  std::vector<Plot> plots() const override {
    const std::scoped_lock lock(mutex_);
    if (counts_.empty()) return {};
    Plot::Series steps{
        fmt::format("{} below, {} above, {} NaN", counts_.front(), counts_[edges_.size()], counts_.back()),
        Plot::Style::Steps,
        {}};
    for (std::size_t edge = 0; edge < edges_.size(); ++edge) {
      steps.points.push_back({edges_[edge], static_cast<double>(counts_[std::min(edge + 1, edges_.size() - 1)])});
    }
    return {{"", {*value_, false, edges_.front(), edges_.back()}, {"entries", false, 0}, {steps}}};
  }

 private:
  std::vector<double> findEdges() const {
    if (range_->empty()) return *givenEdges_;
    std::vector<double> edges{range_->front()};
    // In this form, round limits give round edges.
    for (unsigned bin = 1; bin < *bins_; ++bin)
      edges.push_back((range_->front() * (*bins_ - bin) + range_->back() * bin) / *bins_);
    edges.push_back(range_->back());
    return edges;
  }

  void fill(std::span<const double> values) {
    const std::scoped_lock lock(mutex_);
    for (const double value : values) {
      ++(std::isnan(value) ? counts_.back() : counts_[std::ranges::upper_bound(edges_, value) - edges_.begin()]);
    }
  }

  std::string exportSums() const override { return encode(counts_); }
  void addSums(std::string_view bytes) override {
    const auto added = decode<std::vector<std::uint64_t>>(bytes);
    for (std::size_t bin = 0; bin < counts_.size(); ++bin) counts_[bin] += added.at(bin);
  }

  Parameter<std::string> value_{this, "value", required, "A column or an expression, for each row or for each event"};
  Parameter<std::vector<double>> range_{this, "range", {}, "The lowest and the highest edge of equal bins"};
  Parameter<unsigned> bins_{this, "bins", usualBins, "Into which `range` is divided", Range{1, mostBins}};
  Parameter<std::vector<double>> givenEdges_{this, "edges", {}, "In place of `range`: every edge, in rising order"};
  Parameter<std::filesystem::path> path_{this, "path", required,
                                         "The CSV file to write; \"\" is none, for --monitor alone"};
  std::vector<double> edges_;
  expression::Evaluator evaluator_;
  std::optional<OutputFile> file_;
  mutable std::mutex mutex_;
  std::vector<std::uint64_t> counts_;  // below the first edge, each bin, from the last edge on, and NaN
};
PENSTOCK_REGISTER(Histogram, "Writes a histogram of any column or expression as CSV, and shows it in --monitor");

std::optional<Provenance> provenanceOfHistogram(const std::filesystem::path& path) {
  return recordedProvenance(path, "Histogram");
}

// Their records vouch that the files are unchanged, and of the same bins.
std::string joinHistogram(const MergeTask& task) {
  constexpr std::uint64_t mostBytes = 1 << 20;
  std::vector<std::pair<std::string, std::uint64_t>> bins;
  for (const std::vector<std::filesystem::path>& shards : task.jobs) {
    for (const std::filesystem::path& path : shards) {
      std::istringstream lines(File(path, O_RDONLY).readAll(mostBytes).substr(histogramHeading.size()));
      std::size_t bin = 0;
      for (std::string line; std::getline(lines, line); ++bin) {
        const std::size_t comma = line.rfind(',');
        if (bin == bins.size()) bins.emplace_back(line.substr(0, comma), 0);
        bins[bin].second += parseNumber<std::uint64_t>(line.substr(comma + 1)).value();
      }
    }
  }
  OutputFile file(task.output);
  file.write(histogramHeading);
  for (const auto& [edges, count] : bins) file.write(fmt::format("{},{}\n", edges, count));
  file.commit();
  return "The sum of the histograms is in " + file.path().string();
}
PENSTOCK_MERGED_FORMAT("Histogram", provenanceOfHistogram, joinHistogram);

}  // namespace
}  // namespace penstock
