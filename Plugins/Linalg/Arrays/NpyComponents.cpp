#include <fmt/format.h>

#include <optional>

#include "Plugins/Linalg/Arrays/NpySink.h"

namespace penstock::linalg {
namespace {

class NpyMatrices : public Source {
 public:
  void prepare(Setup& /*setup*/) override {
    matrix_ = NpyFile(*matrixPath_).array();
    rightHandSide_.name = "the right-hand side, for which the source names no file,";
    if (!rightHandSidePath_->empty()) rightHandSide_ = NpyFile(*rightHandSidePath_).array();
  }

  std::uint64_t size() const override { return 1; }

  void produce(Event& event) const override {
    event.put(matrixOutput_, matrix_);
    event.put(rightHandSideOutput_, rightHandSide_);
  }

 private:
  Parameter<std::filesystem::path> matrixPath_{this, "matrix_file", required, "A .npy file; it is mapped, not read"};
  Parameter<std::filesystem::path> rightHandSidePath_{this, "right_hand_side_file", {}, "Another, for Trsm"};
  Output<Array> matrixOutput_{this, "matrix", "The first file's array"};
  Output<Array> rightHandSideOutput_{this, "right_hand_side", "The second file's"};
  Array matrix_;
  Array rightHandSide_;
};
PENSTOCK_REGISTER(NpyMatrices, "One event, with a matrix and a right-hand side from NumPy files");

class NpyOutput : public NpySink {
 public:
  void prepare(Setup& /*setup*/) override { file_.emplace(*path_, rules()); }

  void consume(const Event& event) override {
    if (!written_.empty()) throw Error("a .npy file holds the array of one event; use --events 1");
    const Array& array = event.get(array_);
    writeNpy(*file_, array);
    written_ = fmt::format("'{}', {} of the shape {}", path_->string(), nameOf(array.view.precision), array.shape());
  }

  void finish(Results& results) override {
    if (written_.empty()) throw Error("no event brought an array, so " + path_->string() + " is not written");
    file_->commit();
    results.add("wrote", written_);
  }

 private:
  Input<Array> array_{this, "array", "A matrix or a vector"};
  Parameter<std::filesystem::path> path_{this, "path", required, "The .npy file to write"};
  std::optional<OutputFile> file_;
  std::string written_;
};
PENSTOCK_REGISTER(NpyOutput, "Writes the array of a job's only event as a NumPy file");

}  // namespace
}  // namespace penstock::linalg
