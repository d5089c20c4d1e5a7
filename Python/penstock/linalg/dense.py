"""POTRF, TRSM and LAUUM, with SciPy's names and defaults. A result is in the library, and on the device, of the array
that it may overwrite."""

from __future__ import annotations

import math
from typing import Literal

from numpy.linalg import LinAlgError

from penstock import _linalg
from penstock.linalg import arrays
from penstock.linalg.arrays import AnyArray
from penstock.linalg.contexts import Context, queue_for

_TRANSPOSES = {0: False, "N": False, 1: True, "T": True, 2: True, "C": True}


def cholesky(a: AnyArray, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True, *,
             context: Context | None = None) -> AnyArray:
    """U with U.T @ U == a, or with `lower` L with L @ L.T == a, from that triangle of `a`. The other one is zero."""
    return _factorise(a, lower, overwrite_a, check_finite, context, zero_other=True)


def cho_factor(a: AnyArray, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True, *,
               context: Context | None = None) -> tuple[AnyArray, bool]:
    """The same factor and `lower`, for `cho_solve`. The other triangle keeps the entries of `a`."""
    return _factorise(a, lower, overwrite_a, check_finite, context, zero_other=False), lower


def cho_solve(c_and_lower: tuple[AnyArray, bool], b: AnyArray, overwrite_b: bool = False, check_finite: bool = True, *,
              context: Context | None = None) -> AnyArray:
    """x with a @ x == b, given what `cho_factor` made of `a`."""
    if not isinstance(c_and_lower, tuple) or len(c_and_lower) != 2:
        raise TypeError("cho_solve takes the pair (factor, lower), as cho_factor gives it")
    factor, lower = c_and_lower[0], bool(c_and_lower[1])
    return _solve(factor, b, lower, [not lower, lower], 1, overwrite_b, check_finite, context)


def solve_triangular(a: AnyArray, b: AnyArray, trans: Literal[0, 1, 2, "N", "T", "C"] = 0, lower: bool | None = None, *,
                     overwrite_b: bool = False, check_finite: bool = True, alpha: float = 1,
                     context: Context | None = None) -> AnyArray:
    """x with t @ x == alpha * b, where t is a triangle of `a`, or with `trans` its transpose.

    Without `lower` it is the upper one, and `check_finite` also refuses a matrix that is plainly lower triangular.
    """
    if trans not in _TRANSPOSES:
        raise ValueError(f"trans is {trans!r}; give 0 or 'N', or to transpose 1 or 'T'")
    if not math.isfinite(alpha):
        raise ValueError(f"alpha is {alpha}, and must be finite")
    return _solve(a, b, lower, [_TRANSPOSES[trans]], float(alpha), overwrite_b, check_finite, context)


def lauum(c: AnyArray, lower: bool | None = None, overwrite_c: bool = False, check_finite: bool = True, *,
          write_opposite: bool = False, context: Context | None = None) -> AnyArray:
    """`c` with its upper triangle U replaced by that of U @ U.T, or with `lower` its L by that of L.T @ L.

    With `write_opposite` the product goes to the other triangle, so all of the factor but its diagonal stays.
    """
    matrix = _square("c", c)
    with queue_for([matrix], context) as queue:
        matrix = _with_lines(matrix, arrays.precision_of(matrix), is_written=True, may_change=overwrite_c)
        if check_finite:
            _require_finite("c", matrix)
            _require_right_side("c", matrix, lower)
        queue.routines.lauum(arrays.export_result(matrix), bool(lower), bool(write_opposite), queue.stream)
        return matrix


def _factorise(a: AnyArray, lower: bool, overwrite: bool, check_finite: bool, context: Context | None, *,
               zero_other: bool) -> AnyArray:
    matrix = _square("a", a)
    with queue_for([matrix], context) as queue:
        matrix = _with_lines(matrix, arrays.precision_of(matrix), is_written=True, may_change=overwrite)
        if check_finite:
            _require_finite("a", matrix)
        bad_minor = queue.routines.potrf(arrays.export_result(matrix), bool(lower), zero_other, queue.stream)
    if bad_minor:
        raise LinAlgError(f"the leading minor of order {bad_minor} is not positive definite")
    return matrix


def _solve(a: AnyArray, b: AnyArray, lower: bool | None, transposes: list[bool], alpha: float, overwrite: bool,
           check_finite: bool, context: Context | None) -> AnyArray:
    """One solve for each of `transposes`."""
    matrix, x = _square("a", a), arrays.adopt("b", b)
    if x.ndim not in (1, 2) or x.shape[0] != matrix.shape[0]:
        raise ValueError(f"b must be a vector or a matrix with the {matrix.shape[0]} rows of a, and its shape is "
                         f"{tuple(x.shape)}")
    precision = arrays.precision_of(matrix, x)
    with queue_for([matrix, x], context) as queue:
        matrix = _with_lines(matrix, precision)
        x = _with_lines(x, precision, is_written=True, may_change=overwrite)
        if check_finite:
            _require_finite("a", matrix)
            _require_finite("b", x)
            _require_right_side("a", matrix, lower)
        if (check_finite or arrays.gpu_of(matrix) is None) and not matrix.diagonal().all():
            row = arrays.to_host(matrix.diagonal()).tolist().index(0)
            raise LinAlgError(f"the matrix is singular: its diagonal is zero in row {row}, counting from 0")
        for transpose in transposes:
            queue.routines.trsm(arrays.export(matrix), arrays.export_result(_as_matrix(x)), bool(lower), transpose,
                                alpha, queue.stream)
        return x


def _square(name: str, given: AnyArray) -> AnyArray:
    matrix = arrays.adopt(name, given)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"{name} must be one square matrix, and its shape is {tuple(matrix.shape)}")
    return matrix


def _as_matrix(array: AnyArray) -> AnyArray:
    return array if array.ndim == 2 else array[:, None]


def _with_lines(array: AnyArray, precision: str, *, is_written: bool = False, may_change: bool = False) -> AnyArray:
    """The array if LAPACK can take it as it is, and otherwise a copy."""
    may_use = not is_written or (may_change and arrays.is_writable(array))
    if may_use and arrays.is_exportable(array, precision) and _linalg.has_lines(arrays.export(_as_matrix(array))):
        return array
    return arrays.copy_of(array, precision)


def _require_finite(name: str, array: AnyArray) -> None:
    if not arrays.is_finite(array):
        raise ValueError(f"{name} has NaN or an infinity; if that is where it does not count, pass check_finite=False")


def _require_right_side(name: str, matrix: AnyArray, lower: bool | None) -> None:
    """NumPy, CuPy and PyTorch make lower factors, of which SciPy's default would use only the diagonal."""
    if lower is not None or matrix.diagonal(1).any():
        return
    library, rows = arrays.library_of(matrix), 256  # at a time, to take little memory
    starts = range(0, len(matrix), rows)
    if (not any(library.triu(matrix[start:start + rows], start + 1).any() for start in starts)
            and any(library.tril(matrix[start:start + rows], start - 1).any() for start in starts)):
        raise ValueError(f"{name} is lower triangular, and the default is the upper triangle; pass lower=True")
