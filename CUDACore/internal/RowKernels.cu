// Expressions over rows, on a GPU.

#include "CUDACore/Select.cuh"
#include "Framework/Expression/RowKernels.h"

namespace penstock::gpu {
namespace {

using expression::DeviceProgram;
using expression::SelectedRows;

constexpr unsigned termsPerBlock = 4;
constexpr unsigned copyingThreads = 256;
static_assert(expression::Term::lanes == warpLanes);

// A warp for each term of each event.
__global__ void reduceTerms(const __grid_constant__ DeviceProgram program, std::uint32_t stage) {
  const std::uint32_t event = blockIdx.x;
  const std::uint32_t index = blockIdx.y * termsPerBlock + threadIdx.x / warpLanes;
  if (event >= *program.eventCount || index >= program.termCount) return;
  const expression::Term term = program.terms[index];
  if (term.stage != stage) return;
  double value = program.reduceLane(term, event, laneNumber());
  for (unsigned half = warpLanes / 2; half > 0; half /= 2) {
    value = expression::apply(term.combine, value, __shfl_down_sync(allLanes, value, half));
  }
  if (laneNumber() == 0) program.termValue(event, index) = value;
}

struct PassesCut {
  __device__ bool operator()(std::uint32_t event, std::uint32_t row) const {
    return program.valueAt(cut, event, offsets[event] + row) != 0;
  }

  DeviceProgram program;
  expression::Extent cut;
  const std::uint32_t* offsets;
};

template <class Word>
__device__ void copyListed(const SelectedRows::Column& column, const std::uint32_t* listed, std::size_t count,
                           std::size_t firstRow) {
  const std::size_t width = column.rowBytes / sizeof(Word);
  const auto* from = reinterpret_cast<const Word*>(column.from);
  Word* to = reinterpret_cast<Word*>(column.to) + firstRow * width;
  for (std::size_t item = threadIdx.x; item < count * width; item += blockDim.x) {
    to[item] = from[listed[item / width] * width + item % width];
  }
}

// A block for each column of each event.
__global__ void copyPassingRows(const __grid_constant__ SelectedRows rows, detail::Selection selection) {
  const std::uint32_t event = blockIdx.x;
  if (event >= rows.from.events()) return;
  const auto before = static_cast<std::uint32_t>(warpSumOfFirst(selection.counts, event));
  const std::uint32_t count = selection.counts[event];
  if (blockIdx.y == 0 && threadIdx.x == 0) {
    if (event == 0) rows.toOffsets[0] = 0;
    rows.toOffsets[event + 1] = before + count;
  }
  const SelectedRows::Column& column = rows.columns[blockIdx.y];
  const std::uint32_t* listed = selection.rows + rows.from.begin(event);
  if (column.rowBytes % sizeof(std::uint32_t) == 0) {
    copyListed<std::uint32_t>(column, listed, count, before);
  } else {
    copyListed<std::byte>(column, listed, count, before);
  }
}

class CudaRowKernels : public expression::RowKernels {
 public:
  void reduce(Stream& stream, const DeviceProgram& program, std::uint32_t stage) const override {
    launch(stream, {{stream.maxEvents(), blocksFor(program.termCount, termsPerBlock)}, termsPerBlock * warpLanes},
           reduceTerms, program, stage);
  }

  void select(Stream& stream, const DeviceProgram& program, const SelectedRows& rows) const override {
    const detail::Selection selection{stream.scratch<std::uint32_t>(rows.from.room),
                                      stream.scratch<std::uint32_t>(stream.maxEvents())};
    launch(stream, {stream.maxEvents(), detail::selectingThreads}, detail::listRows<PassesCut>, rows.from,
           PassesCut{program, rows.cut, rows.from.offsets}, selection);
    launch(stream, {{stream.maxEvents(), rows.columnCount}, copyingThreads}, copyPassingRows, rows, selection);
  }
};

[[maybe_unused]] const bool hasRowKernels = expression::registerRowKernels("cuda", std::make_shared<CudaRowKernels>());

}  // namespace
}  // namespace penstock::gpu
