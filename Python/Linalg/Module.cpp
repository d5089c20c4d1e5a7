// The Linalg plugin's C interface, on DLPack capsules. penstock/linalg checks the arrays, and copies those that need
// it.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>
#include <penstock_linalg.h>

#include <algorithm>
#include <memory>
#include <stdexcept>
#include <string_view>
#include <utility>

namespace penstock::python {
namespace {

namespace nb = nanobind;

using Tensor = nb::ndarray<nb::ro>;
using Result = nb::ndarray<>;

// In entries. Libraries give any stride to an axis of length 1, so it gets the one that it would have in C's order.
std::vector<std::int64_t> stridesOf(const Tensor& tensor) {
  std::vector<std::int64_t> strides(tensor.ndim());
  std::int64_t span = 1;
  for (std::size_t axis = tensor.ndim(); axis-- > 0;) {
    strides[axis] = tensor.shape(axis) > 1 ? tensor.stride(axis) : span;
    span = strides[axis] * tensor.shape_ptr()[axis];
  }
  return strides;
}

struct Lines {
  int layout;
  std::int64_t leading;
};

// Nothing unless a matrix has contiguous rows or columns, which do not overlap.
std::optional<Lines> linesOf(const Tensor& matrix) {
  const std::int64_t rows = matrix.shape_ptr()[0];
  const std::int64_t columns = matrix.shape_ptr()[1];
  const std::vector<std::int64_t> strides = stridesOf(matrix);
  if (matrix.size() == 0) return Lines{PENSTOCK_LINALG_ROW_MAJOR, std::max<std::int64_t>(1, columns)};
  if (strides[0] == 1 && columns == 1) return Lines{PENSTOCK_LINALG_COLUMN_MAJOR, rows};
  if (strides[0] == 1 && strides[1] >= rows) return Lines{PENSTOCK_LINALG_COLUMN_MAJOR, strides[1]};
  if (strides[1] == 1 && strides[0] >= columns) return Lines{PENSTOCK_LINALG_ROW_MAJOR, strides[0]};
  return std::nullopt;
}

Lines requireLines(const Tensor& matrix) {
  if (const auto lines = linesOf(matrix)) return *lines;
  throw std::invalid_argument("a matrix needs contiguous rows or columns");
}

// Passes on an info that is no failure.
std::int64_t checked(std::int64_t info) {
  if (info >= 0) return info;
  const std::string_view cause = penstock_linalg_last_error();
  // It starts with the argument's position, which is not the one in Python.
  if (info != PENSTOCK_LINALG_FAILED) throw std::invalid_argument(std::string(cause.substr(cause.find(": ") + 2)));
  const nb::gil_scoped_acquire gil;
  PyErr_SetString(nb::module_::import_("penstock.errors").attr("Error").ptr(), std::string(cause).c_str());
  throw nb::python_error();
}

// Calls `work` with the result's numbers and the routine for their type.
template <class Single, class Double, class Work>
std::int64_t callOn(const Result& result, Single* forFloat, Double* forDouble, const Work& work) {
  return checked(result.dtype() == nb::dtype<float>() ? work(static_cast<float*>(result.data()), forFloat)
                                                      : work(static_cast<double*>(result.data()), forDouble));
}

// NOLINTNEXTLINE(performance-no-int-to-ptr): Python has a stream as a number
void* streamAt(std::uintptr_t address) { return reinterpret_cast<void*>(address); }

// The dense routines work in place.
class Context {
 public:
  Context(const std::vector<int>& devices, std::size_t memory) {
    penstock_linalg_context* made = nullptr;
    checked(penstock_linalg_create(&made, devices.data(), static_cast<int>(devices.size()), memory));
    context_.reset(made);
  }

  std::int64_t potrf(const Result& a, bool lower, bool zeroOther, std::uintptr_t stream) {
    return onTriangle(penstock_linalg_spotrf, penstock_linalg_dpotrf, a, lower, zeroOther, stream);
  }

  void lauum(const Result& a, bool lower, bool writeOpposite, std::uintptr_t stream) {
    onTriangle(penstock_linalg_slauum, penstock_linalg_dlauum, a, lower, writeOpposite, stream);
  }

  void trsm(const Tensor& a, const Result& b, bool lower, bool transposes, double alpha, std::uintptr_t stream) {
    const Lines ofA = requireLines(a);
    const Lines ofB = requireLines(Tensor(b));
    callOn(b, penstock_linalg_strsm, penstock_linalg_dtrsm, [&]<class Real>(Real* x, auto* routine) {
      return routine(context_.get(), ofA.layout, lower ? 'L' : 'U', transposes ? 'T' : 'N', b.shape_ptr()[0],
                     b.shape_ptr()[1], static_cast<Real>(alpha), static_cast<const Real*>(a.data()), ofA.leading,
                     ofB.layout, x, ofB.leading, x, ofB.leading, streamAt(stream));
    });
  }

  // The arrays are groups by columns by levels. The bands have equal strides, and so have b and the solution.
  void columns(const std::vector<Tensor>& bands, const Tensor& b, const Result& solution,
               const std::optional<Tensor>& mask, const Result& status, bool reduces, int blockSize,
               std::uintptr_t stream) {
    const auto stridesArgument = [](const Tensor& tensor) {
      const std::vector<std::int64_t> strides = stridesOf(tensor);
      return penstock_linalg_strides{.level = strides[2], .column = strides[1], .group = strides[0]};
    };
    const penstock_linalg_strides ofBands = stridesArgument(bands.front());
    const penstock_linalg_strides ofVectors = stridesArgument(b);
    const std::int64_t* shape = b.shape_ptr();
    const std::int64_t groupColumns = shape[0] > 1 ? shape[1] : 0;
    if (!std::in_range<int>(groupColumns)) throw std::invalid_argument("a group has fewer than 2^31 columns");
    callOn(solution, penstock_linalg_scolumns, penstock_linalg_dcolumns, [&]<class Real>(Real* x, auto* routine) {
      std::vector<const Real*> starts(bands.size());
      std::ranges::transform(bands, starts.begin(), [](auto& band) { return static_cast<const Real*>(band.data()); });
      return routine(context_.get(), shape[0] * shape[1], shape[2], static_cast<int>(groupColumns),
                     static_cast<int>(starts.size()), starts.data(), &ofBands, static_cast<const Real*>(b.data()), x,
                     &ofVectors, mask ? static_cast<const std::uint8_t*>(mask->data()) : nullptr,
                     static_cast<std::int32_t*>(status.data()), reduces ? PENSTOCK_LINALG_PCR : PENSTOCK_LINALG_THOMAS,
                     blockSize, streamAt(stream));
    });
  }

 private:
  template <class Single, class Double>
  std::int64_t onTriangle(Single* forFloat, Double* forDouble, const Result& a, bool lower, bool option,
                          std::uintptr_t stream) {
    const Lines lines = requireLines(Tensor(a));
    return callOn(a, forFloat, forDouble, [&](auto* numbers, auto* routine) {
      return routine(context_.get(), lines.layout, lower ? 'L' : 'U', a.shape_ptr()[0], numbers, lines.leading, numbers,
                     lines.leading, option ? 1 : 0, streamAt(stream));
    });
  }

  std::unique_ptr<penstock_linalg_context, void (*)(penstock_linalg_context*)> context_{nullptr,
                                                                                        penstock_linalg_destroy};
};

}  // namespace

NB_MODULE(_linalg, module) {
  const nb::call_guard<nb::gil_scoped_release> withoutGil;
  module.def("strides", stridesOf).def("has_lines", [](const Tensor& matrix) { return linesOf(matrix).has_value(); });
  nb::class_<Context>(module, "Context")
      .def(nb::init<const std::vector<int>&, std::size_t>(), withoutGil)
      .def("potrf", &Context::potrf, withoutGil)
      .def("lauum", &Context::lauum, withoutGil)
      .def("trsm", &Context::trsm, withoutGil)
      .def("columns", &Context::columns, withoutGil);
}

}  // namespace penstock::python
