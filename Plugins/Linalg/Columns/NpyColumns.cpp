#include <fmt/format.h>
#include <fmt/ranges.h>

#include <optional>
#include <utility>

#include "Plugins/Linalg/Arrays/NpySink.h"
#include "Plugins/Linalg/Columns/ColumnSource.h"
#include "Plugins/Linalg/Columns/Systems.h"

namespace penstock::linalg {

// A record of conditions, for each column of the job. With no mask there are none.
struct MaskFlag {
  std::uint8_t active;
};

namespace {

class NpyColumns : public ColumnSource {
 public:
  void prepare(Setup& setup) override {
    const NpyFile bands(*bandsPath_);
    const std::vector<std::int64_t>& shape = bands.shape();
    if (shape.size() != 3 || (shape[0] != 3 && shape[0] != 5) || shape[2] < 1 || shape[2] > mostLevels) {
      bands.refuse(fmt::format("an array of the shape (3 or 5 bands, columns, 1 to {} levels)", mostLevels));
    }
    bands_ = bands.nativeNumbers();
    strides_ = bands.strides();

    const NpyFile rightHandSide(*rightHandSidePath_);
    if (rightHandSide.shape() != std::vector{shape[1], shape[2]} || rightHandSide.precision() != bands.precision()) {
      rightHandSide.refuse(
          fmt::format("{} of the shape ({}, {}), to match the bands", nameOf(bands.precision()), shape[1], shape[2]));
    }
    rightHandSide_ = rightHandSide.array();

    if (!maskPath_->empty()) {
      const NpyFile mask(*maskPath_);
      if (mask.shape() != std::vector{shape[1]}) mask.refuse(fmt::format("a flag for each of {} columns", shape[1]));
      for (const std::uint8_t flag : mask.flags()) mask_.push_back({flag});
    }
    setup.publish(maskOutput_, mask_);
    publishModel(setup, {shape[1], static_cast<int>(shape[2]), shape[0] == 5, bands.precision(), 1});
  }

  bool blocks() const override { return true; }

 private:
  void readColumn(std::int64_t column, std::span<Row> rows) const override {
    const int bands = model().isPentadiagonal ? 5 : 3;
    withReal(model().precision, [&]<class Real>(Real) {
      const Real* entries = reinterpret_cast<const Real*>(bands_.get()) + column * strides_[1];
      for (int level = 0; level < model().levels; ++level) {
        for (int band = 0; band < bands; ++band) {
          rows[level][band + (5 - bands) / 2] = entries[band * strides_[0] + level * strides_[2]];
        }
        rows[level][5] = rightHandSide_.view.at<Real>(column, level);
      }
    });
  }

  bool isActive(std::int64_t column) const override { return mask_.empty() || mask_[column].active != 0; }

  Parameter<std::filesystem::path> bandsPath_{
      this, "bands_file", required, "A .npy file of the shape (3 or 5, columns, levels), the lowest band first"};
  Parameter<std::filesystem::path> rightHandSidePath_{this, "right_hand_side_file", required,
                                                      "One of the shape (columns, levels)"};
  Parameter<std::filesystem::path> maskPath_{
      this, "mask_file", {}, "A bool for each column, true to solve it; by default all"};
  ConditionsOutput<MaskFlag> maskOutput_{this, "whole_mask", "The mask file's flags"};
  std::shared_ptr<std::byte> bands_;
  std::vector<std::int64_t> strides_;
  Array rightHandSide_;
  std::vector<MaskFlag> mask_;
};
PENSTOCK_REGISTER(NpyColumns, "Blocks of banded systems from NumPy files");

class NpyColumnsOutput : public NpySink {
 public:
  void prepare(Setup& setup) override {
    model_ = setup.get(in_.model).front();
    writeNpyHeader(solutionFile_.emplace(*path_, rules()), npyTypeOf(model_.precision), {model_.columns, model_.levels},
                   Order::ByRow);
    if (statusPath_->empty()) return;
    writeNpyHeader(statusFile_.emplace(*statusPath_, rules()), "i4", {model_.columns}, Order::ByRow);
  }

  void consume(const Event& event) override {
    const auto status = event.get(in_.status);
    for (std::size_t column = 0; column < status.size; ++column) {
      if (status.bad_level[column] == 0) continue;
      if (++badColumns_ <= mostNamed)
        named_.push_back(fmt::format("column {} at level {}", written_ + column, status.bad_level[column]));
    }
    if (statusFile_) statusFile_->write(std::as_bytes(std::span(status.bad_level, status.size)));
    const std::span<const MaskFlag> mask = mask_ ? event.get(mask_) : std::span<const MaskFlag>{};
    withReal(model_.precision, [&]<class Real>(Real type) {
      const auto solution = event.get(in_.solution.of(type));
      for (std::size_t column = 0; column < status.size; ++column) {
        if (status.bad_level[column] != 0 || (!mask.empty() && mask[written_ + column].active == 0)) continue;
        const std::span levels(solution.x + column * model_.levels, model_.levels);
        if (std::ranges::all_of(levels, [](Real x) { return std::isfinite(x); })) continue;
        throw Error(
            fmt::format("the solution of column {}, counting from 0, has NaN or an infinity; look for one in its "
                        "right-hand side, mask the column, or use float64",
                        written_ + column));
      }
      solutionFile_->write(std::as_bytes(std::span(solution.x, solution.size)));
    });
    written_ += status.size;
  }

  void finish(Results& results) override {
    if (std::cmp_not_equal(written_, model_.columns)) {
      throw Error(fmt::format("the file is for {} columns, and {} were solved; run every event once", model_.columns,
                              written_));
    }
    const std::string bad = fmt::format("{} of {} columns{}{}{}", badColumns_, written_, named_.empty() ? "" : ": ",
                                        fmt::join(named_, ", "), badColumns_ > mostNamed ? ", and more" : "");
    if (badColumns_ > 0 && !statusFile_) {
      throw Error(
          fmt::format("there is a zero, NaN or extreme pivot in {} (columns count from 0, levels from 1). The solver "
                      "does not pivot; mask those columns, or ask for a status file to get the others' solutions",
                      bad));
    }
    results.add("bad pivots", bad);
    solutionFile_->close();
    if (statusFile_) statusFile_->commit();
    solutionFile_->commit();
    results.add("wrote", fmt::format("'{}', {} of the shape ({}, {})", path_->string(), nameOf(model_.precision),
                                     model_.columns, model_.levels));
  }

 private:
  static constexpr std::size_t mostNamed = 5;

  SolvedColumns in_{this};
  Optional<Conditions<MaskFlag>> mask_{this, "mask", "The columns that were not solved, and so may hold anything"};
  Parameter<std::filesystem::path> path_{this, "path", required,
                                         "The .npy file to write, of the shape (columns, levels)"};
  Parameter<std::filesystem::path> statusPath_{
      this, "status_path", {}, "One for each column's status; without it, a bad pivot fails the job"};
  ColumnModel model_{};
  std::optional<OutputFile> solutionFile_;
  std::optional<OutputFile> statusFile_;
  std::size_t written_ = 0;
  std::size_t badColumns_ = 0;
  std::vector<std::string> named_;
};
PENSTOCK_REGISTER(NpyColumnsOutput, "Writes the solutions of all columns as a NumPy file");

}  // namespace
}  // namespace penstock::linalg
