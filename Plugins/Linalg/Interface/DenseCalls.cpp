#include "Plugins/Linalg/Interface/Call.h"

namespace penstock::linalg {
namespace {

Order orderArgument(int layout, int position) {
  requireArgument(layout == PENSTOCK_LINALG_ROW_MAJOR || layout == PENSTOCK_LINALG_COLUMN_MAJOR, position,
                  "a layout is PENSTOCK_LINALG_ROW_MAJOR or PENSTOCK_LINALG_COLUMN_MAJOR");
  return layout == PENSTOCK_LINALG_ROW_MAJOR ? Order::ByRow : Order::ByColumn;
}

Triangle triangleArgument(char uplo) {
  const bool isLower = uplo == 'L' || uplo == 'l';
  requireArgument(isLower || uplo == 'U' || uplo == 'u', 3, "uplo is 'L' or 'U'");
  return isLower ? Triangle::Lower : Triangle::Upper;
}

Footprint footprintOf(const MatrixView& matrix) {
  return {matrix.data,
          static_cast<std::int64_t>(wordBytes(matrix.precision)),
          {{{1, matrix.lineLength()}, {matrix.leading, matrix.lines()}}}};
}

// The leading dimension is the argument after the pointer.
template <class Real>
MatrixView matrixArgument(Call& call, const Real* data, int position, std::int64_t rows, std::int64_t columns,
                          std::int64_t leading, Order order) {
  MatrixView view{
      reinterpret_cast<std::byte*>(const_cast<Real*>(data)), rows, columns, leading, order, precisionOf<Real>};
  requireArgument(leading >= std::max<std::int64_t>(1, view.lineLength()), position + 1,
                  "a leading dimension is at least 1, and at least the length of a contiguous line");
  view.memory = call.locate(footprintOf(view), position);
  return view;
}

template <class Real>
MatrixView resultArgument(Call& call, Real* data, int position, std::int64_t leading, const MatrixView& input) {
  const MatrixView view = matrixArgument(call, data, position, input.rows, input.columns, leading, input.order);
  const bool isInPlace = view.data == input.data && leading == input.leading;
  requireArgument(isInPlace || !shareMemory(footprintOf(view), footprintOf(input)), position,
                  "the result overlaps its input; in place, give the same pointer and leading dimension");
  return view;
}

// The arguments that POTRF and LAUUM share, as views of their lower triangles.
struct SquareArguments {
  template <class Real>
  SquareArguments(Call& call, int layout, char uplo, std::int64_t n, const Real* a, std::int64_t lda, Real* out,
                  std::int64_t leading) {
    const Order order = orderArgument(layout, 2);
    const Triangle triangle = triangleArgument(uplo);
    requireArgument(n >= 0, 4, "n is negative");
    const MatrixView whole = matrixArgument(call, a, 5, n, n, lda, order);
    input = whole.withLower(triangle);
    result = resultArgument(call, out, 7, leading, whole).withLower(triangle);
  }

  MatrixView input;
  MatrixView result;
};

template <class... Matrices>
std::int64_t potrfCall(penstock_linalg_context* context, int zeroOther, void* stream, Matrices... matrices) {
  return guarded(context, stream, [&](Call& call) {
    const SquareArguments square(call, matrices...);
    const std::int64_t info = call.solver().potrf(square.input, square.result, call.caller());
    if (info == 0 && zeroOther != 0) call.solver().zeroUpper(square.result);
    return info;
  });
}

template <class... Matrices>
std::int64_t lauumCall(penstock_linalg_context* context, int writeOpposite, void* stream, Matrices... matrices) {
  return guarded(context, stream, [&](Call& call) {
    const SquareArguments square(call, matrices...);
    call.solver().lauum(square.input, writeOpposite != 0 ? square.result.transposed() : square.result, call.caller());
    call.finish();
    return 0;
  });
}

template <class Real>
std::int64_t trsmCall(penstock_linalg_context* context, int layout, char uplo, char trans, std::int64_t n,
                      std::int64_t m, Real alpha, const Real* a, std::int64_t lda, int layoutOfB, const Real* b,
                      std::int64_t ldb, Real* x, std::int64_t ldx, void* stream) {
  return guarded(context, stream, [&](Call& call) {
    const Order order = orderArgument(layout, 2);
    const Triangle triangle = triangleArgument(uplo);
    const bool transposes = std::string_view("TtCc").find(trans) != std::string_view::npos;
    requireArgument(transposes || trans == 'N' || trans == 'n', 4, "trans is 'N' or 'T'");
    requireArgument(n >= 0, 5, "n is negative");
    requireArgument(m >= 0, 6, "m is negative");
    const MatrixView matrix = matrixArgument(call, a, 8, n, n, lda, order);
    const MatrixView input = matrixArgument(call, b, 11, n, m, ldb, orderArgument(layoutOfB, 10));
    const MatrixView result = resultArgument(call, x, 13, ldx, input);
    requireArgument(!shareMemory(footprintOf(result), footprintOf(matrix)), 13,
                    "the result overlaps the triangular matrix");
    call.solver().trsm(alpha, transposes ? matrix.transposed() : matrix, transposes ? opposite(triangle) : triangle,
                       input, result, call.caller());
    call.finish();
    return 0;
  });
}

}  // namespace
}  // namespace penstock::linalg

int64_t penstock_linalg_spotrf(penstock_linalg_context* context, int layout, char uplo, int64_t n, const float* a,
                               int64_t lda, float* factor, int64_t ldf, int zero_other, void* stream) {
  return penstock::linalg::potrfCall(context, zero_other, stream, layout, uplo, n, a, lda, factor, ldf);
}

int64_t penstock_linalg_dpotrf(penstock_linalg_context* context, int layout, char uplo, int64_t n, const double* a,
                               int64_t lda, double* factor, int64_t ldf, int zero_other, void* stream) {
  return penstock::linalg::potrfCall(context, zero_other, stream, layout, uplo, n, a, lda, factor, ldf);
}

int64_t penstock_linalg_slauum(penstock_linalg_context* context, int layout, char uplo, int64_t n, const float* a,
                               int64_t lda, float* product, int64_t ldp, int write_opposite, void* stream) {
  return penstock::linalg::lauumCall(context, write_opposite, stream, layout, uplo, n, a, lda, product, ldp);
}

int64_t penstock_linalg_dlauum(penstock_linalg_context* context, int layout, char uplo, int64_t n, const double* a,
                               int64_t lda, double* product, int64_t ldp, int write_opposite, void* stream) {
  return penstock::linalg::lauumCall(context, write_opposite, stream, layout, uplo, n, a, lda, product, ldp);
}

int64_t penstock_linalg_strsm(penstock_linalg_context* context, int layout, char uplo, char trans, int64_t n, int64_t m,
                              float alpha, const float* a, int64_t lda, int layout_b, const float* b, int64_t ldb,
                              float* x, int64_t ldx, void* stream) {
  return penstock::linalg::trsmCall(context, layout, uplo, trans, n, m, alpha, a, lda, layout_b, b, ldb, x, ldx,
                                    stream);
}

int64_t penstock_linalg_dtrsm(penstock_linalg_context* context, int layout, char uplo, char trans, int64_t n, int64_t m,
                              double alpha, const double* a, int64_t lda, int layout_b, const double* b, int64_t ldb,
                              double* x, int64_t ldx, void* stream) {
  return penstock::linalg::trsmCall(context, layout, uplo, trans, n, m, alpha, a, lda, layout_b, b, ldb, x, ldx,
                                    stream);
}
