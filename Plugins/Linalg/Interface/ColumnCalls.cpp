#include <span>

#include "CUDACore/WorkStream.h"
#include "Framework/Parallel.h"
#include "Plugins/Linalg/Columns/SolveOnDevice.h"
#include "Plugins/Linalg/Interface/Call.h"

namespace penstock::linalg {
namespace {

// An argument, as its whole groups of columns and the columns that are left.
struct ColumnArray {
  Footprint whole;
  Footprint rest{nullptr, 1, {{{0, 0}}}};
  int position;

  bool overlaps(const ColumnArray& other) const {
    return shareMemory(whole, other.whole) || shareMemory(whole, other.rest) || shareMemory(rest, other.whole) ||
           shareMemory(rest, other.rest);
  }
};

template <class Real>
ColumnArray arrayArgument(const BandedSystems<Real>& systems, const Real* start, const ColumnStrides& strides,
                          int position) {
  const std::int64_t inGroup =
      systems.groupColumns > 0 ? std::min<std::int64_t>(systems.groupColumns, systems.columns) : systems.columns;
  const std::int64_t groups = systems.columns / inGroup;
  const auto footprint = [&](const Real* first, std::int64_t columns, std::int64_t count) {
    return Footprint{
        first, sizeof(Real), {{{strides.level, systems.levels}, {strides.column, columns}, {strides.group, count}}}};
  };
  const std::int64_t left = systems.columns % inGroup;
  requireArgument(start != nullptr, position, "an array is null");
  requireArgument(footprint(start, inGroup, groups + (left > 0 ? 1 : 0)).isWithinLimit(), position,
                  "the strides are too large");
  return {footprint(start, inGroup, groups), footprint(left > 0 ? start + groups * strides.group : start, left, 1),
          position};
}

// Returns whether the arrays are on a GPU. Bands may overlap, since they are only read.
template <class Real>
bool locateArrays(Call& call, const BandedSystems<Real>& systems, std::span<const Real* const> bands) {
  std::vector<ColumnArray> written{arrayArgument<Real>(systems, systems.solution, systems.vectorStrides, 9)};
  requireArgument(written[0].whole.isNested() && !shareMemory(written[0].whole, written[0].rest), 10,
                  "with these strides the solutions would overlap");
  const bool onDevice = call.locate(written[0].whole, 9) == Memory::Device;
  const auto check = [&](const ColumnArray& array) {
    for (const Footprint& part : {array.whole, array.rest}) {
      requireArgument(part.bytes() == 0 || (call.locate(part, array.position) == Memory::Device) == onDevice,
                      array.position, "the arrays must all be on the GPU, or all on the host");
    }
    for (const ColumnArray& result : written) {
      requireArgument(!result.overlaps(array), result.position,
                      "a result overlaps another array; only the solution and the right-hand side may be the same");
    }
  };
  const auto forEachColumn = [&]<class Word>(const Word* start, int position) {
    return ColumnArray{.whole = {start, sizeof(Word), {{{1, systems.columns}}}}, .position = position};
  };
  if (systems.status != nullptr) {
    check(forEachColumn(systems.status, 12));
    written.push_back(forEachColumn(systems.status, 12));
  }
  if (systems.mask != nullptr) check(forEachColumn(systems.mask, 11));
  for (const Real* band : bands) check(arrayArgument(systems, band, systems.bandStrides, 6));
  if (systems.rightHandSide != systems.solution)
    check(arrayArgument(systems, systems.rightHandSide, systems.vectorStrides, 8));
  return onDevice;
}

ColumnStrides stridesArgument(const penstock_linalg_strides* strides, int position) {
  requireArgument(strides != nullptr && std::min({strides->level, strides->column, strides->group}) >= 0, position,
                  "the strides are null, or one is negative");
  return {strides->level, strides->column, strides->group};
}

template <class Real>
void solveInParallel(const BandedSystems<Real>& systems) {
  constexpr std::int64_t columnsForTask = 256;
  parallelFor((systems.columns + columnsForTask - 1) / columnsForTask, [&](std::int64_t task) {
    solveColumnsOnHost(systems, task * columnsForTask, std::min(systems.columns, (task + 1) * columnsForTask));
  });
}

template <class Real>
std::int64_t columnsCall(penstock_linalg_context* context, std::int64_t columns, std::int64_t levels, int groupColumns,
                         int bandCount, const Real* const* bands, const penstock_linalg_strides* bandStrides,
                         const Real* b, Real* x, const penstock_linalg_strides* strides, const std::uint8_t* mask,
                         std::int32_t* status, int variant, int blockSize, void* stream) {
  return guarded(context, stream, [&](Call& call) {
    requireArgument(columns >= 0, 2, "the number of columns is negative");
    requireArgument(levels >= 1 && levels <= mostLevels, 3, "there can be 1 to 1024 levels");
    requireArgument(groupColumns >= 0, 4, "the columns in a group are negative");
    requireArgument(bandCount == 3 || bandCount == 5, 5, "there are 3 or 5 bands");
    requireArgument(bands != nullptr, 6, "the list of bands is null");
    const Real* const* middle = bands + bandCount / 2;
    const BandedSystems<Real> systems{columns,
                                      static_cast<int>(levels),
                                      groupColumns,
                                      bandCount == 5 ? middle[-2] : nullptr,
                                      middle[-1],
                                      middle[0],
                                      middle[1],
                                      bandCount == 5 ? middle[2] : nullptr,
                                      stridesArgument(bandStrides, 7),
                                      b,
                                      x,
                                      stridesArgument(strides, 10),
                                      mask,
                                      status};
    requireArgument(variant == PENSTOCK_LINALG_THOMAS || (variant == PENSTOCK_LINALG_PCR && bandCount == 3), 13,
                    "the variant is PENSTOCK_LINALG_THOMAS or, with 3 bands, PENSTOCK_LINALG_PCR");
    requireArgument(isBlockSize(blockSize), 14, "the block size is 0, or a multiple of 32 up to 1024");
    if (columns == 0) return 0;

    if (!locateArrays<Real>(call, systems, {bands, bands + bandCount})) {
      call.awaitCaller();
      solveInParallel(systems);
      return 0;
    }
#if PENSTOCK_WITH_CUDA
    solveColumnsOnDevice(
        gpu::streamOf(*call.caller()), systems,
        {variant == PENSTOCK_LINALG_THOMAS ? ColumnMethod::Thomas : ColumnMethod::CyclicReduction, blockSize});
#endif
    call.finish();
    return 0;
  });
}

}  // namespace
}  // namespace penstock::linalg

int64_t penstock_linalg_scolumns(penstock_linalg_context* context, int64_t columns, int64_t levels, int group_columns,
                                 int band_count, const float* const* bands, const penstock_linalg_strides* band_strides,
                                 const float* b, float* x, const penstock_linalg_strides* strides, const uint8_t* mask,
                                 int32_t* status, int variant, int block_size, void* stream) {
  return penstock::linalg::columnsCall(context, columns, levels, group_columns, band_count, bands, band_strides, b, x,
                                       strides, mask, status, variant, block_size, stream);
}

int64_t penstock_linalg_dcolumns(penstock_linalg_context* context, int64_t columns, int64_t levels, int group_columns,
                                 int band_count, const double* const* bands,
                                 const penstock_linalg_strides* band_strides, const double* b, double* x,
                                 const penstock_linalg_strides* strides, const uint8_t* mask, int32_t* status,
                                 int variant, int block_size, void* stream) {
  return penstock::linalg::columnsCall(context, columns, levels, group_columns, band_count, bands, band_strides, b, x,
                                       strides, mask, status, variant, block_size, stream);
}
