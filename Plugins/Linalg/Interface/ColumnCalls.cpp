#include "CUDACore/WorkStream.h"
#include "Framework/Parallel.h"
#include "Plugins/Linalg/Columns/SolveOnDevice.h"
#include "Plugins/Linalg/Interface/Call.h"

namespace penstock::linalg {
namespace {

// The stride and the length along levels, columns and groups, by increasing stride.
template <class Real>
auto axesOf(const BandedSystems<Real>& systems, const ColumnStrides& strides) {
  const std::int64_t inGroup =
      systems.groupColumns > 0 ? std::min<std::int64_t>(systems.groupColumns, systems.columns) : systems.columns;
  std::array<std::pair<std::int64_t, std::int64_t>, 3> axes{{{strides.level, systems.levels},
                                                             {strides.column, inGroup},
                                                             {strides.group, (systems.columns - 1) / inGroup + 1}}};
  std::ranges::sort(axes);
  return axes;
}

// Whether each axis steps over all that the ones below it span. Bands need not: a stride of 0 shares one matrix.
template <class Real>
bool hasNoOverlap(const BandedSystems<Real>& systems, const ColumnStrides& strides) {
  long double span = 1;  // cannot overflow
  for (const auto& [stride, length] : axesOf(systems, strides)) {
    if (length > 1 && stride < span) return false;
    span += static_cast<long double>(stride) * (length - 1);
  }
  return span < 0x1p60;
}

// From an array's first word to past the last of its last column.
template <class Real>
std::size_t extentOf(const BandedSystems<Real>& systems, const ColumnStrides& strides) {
  return (systems.startOf(systems.columns - 1, strides) + (systems.levels - 1) * strides.level + 1) * sizeof(Real);
}

ColumnStrides stridesArgument(const penstock_strides* strides, int position) {
  requireArgument(strides != nullptr && std::min({strides->level, strides->column, strides->group}) >= 0, position,
                  "the strides are null or negative");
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
std::int64_t columnsCall(penstock_context* context, std::int64_t columns, std::int64_t levels, int groupColumns,
                         int bandCount, const Real* const* bands, const penstock_strides* bandStrides, const Real* b,
                         Real* x, const penstock_strides* strides, const std::uint8_t* mask, std::int32_t* status,
                         int variant, int blockSize, void* stream) {
  return guarded([&] {
    Call call(context, stream);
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
    requireArgument(columns == 0 || hasNoOverlap(systems, systems.vectorStrides), 10,
                    "with these strides the solutions would overlap");
    requireArgument(variant == PENSTOCK_THOMAS || (variant == PENSTOCK_CYCLIC_REDUCTION && bandCount == 3), 13,
                    "the variant is PENSTOCK_THOMAS or, with 3 bands, PENSTOCK_CYCLIC_REDUCTION");
    requireArgument(isBlockSize(blockSize), 14, "the block size is 0, or a multiple of 32 up to 1024");
    if (columns == 0) return 0;

    const bool onDevice = call.locate(x, extentOf(systems, systems.vectorStrides), 9) == Memory::Device;
    const auto requireBesideX = [&](const void* array, std::size_t bytes, int position) {
      requireArgument((call.locate(array, bytes, position) == Memory::Device) == onDevice, position,
                      "the arrays must all be on the GPU, or all on the host");
    };
    for (int band = 0; band < bandCount; ++band) requireBesideX(bands[band], extentOf(systems, systems.bandStrides), 6);
    requireBesideX(b, extentOf(systems, systems.vectorStrides), 8);
    if (mask != nullptr) requireBesideX(mask, columns, 11);
    if (status != nullptr) requireBesideX(status, columns * sizeof *status, 12);

    if (!onDevice) {
      call.awaitCaller();
      solveInParallel(systems);
      return 0;
    }
#if PENSTOCK_WITH_CUDA
    solveColumnsOnDevice(
        gpu::streamOf(*call.caller()), systems,
        {variant == PENSTOCK_THOMAS ? ColumnMethod::Thomas : ColumnMethod::CyclicReduction, blockSize});
#endif
    call.finish();
    return 0;
  });
}

}  // namespace
}  // namespace penstock::linalg

int64_t penstock_scolumns(penstock_context* context, int64_t columns, int64_t levels, int group_columns, int band_count,
                          const float* const* bands, const penstock_strides* band_strides, const float* b, float* x,
                          const penstock_strides* strides, const uint8_t* mask, int32_t* status, int variant,
                          int block_size, void* stream) {
  return penstock::linalg::columnsCall(context, columns, levels, group_columns, band_count, bands, band_strides, b, x,
                                       strides, mask, status, variant, block_size, stream);
}

int64_t penstock_dcolumns(penstock_context* context, int64_t columns, int64_t levels, int group_columns, int band_count,
                          const double* const* bands, const penstock_strides* band_strides, const double* b, double* x,
                          const penstock_strides* strides, const uint8_t* mask, int32_t* status, int variant,
                          int block_size, void* stream) {
  return penstock::linalg::columnsCall(context, columns, levels, group_columns, band_count, bands, band_strides, b, x,
                                       strides, mask, status, variant, block_size, stream);
}
