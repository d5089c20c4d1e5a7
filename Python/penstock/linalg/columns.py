"""Many small banded systems, one for each column of an atmosphere."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import Literal

import numpy as np
from numpy.linalg import LinAlgError

from penstock.linalg import arrays
from penstock.linalg.arrays import AnyArray
from penstock.linalg.contexts import Context, queue_for


def solve_columns(bands: Iterable[AnyArray], b: AnyArray, *, mask: AnyArray = None, status: AnyArray = None,
                  overwrite_b: bool = False, check_finite: bool = True, variant: Literal["thomas", "pcr"] = "thomas",
                  block_size: int = 0, context: Context | None = None) -> AnyArray:
    """Solves a tridiagonal or pentadiagonal system along the last axis of `b`, which has up to three, without pivoting.

    `bands` is 3 or 5 arrays that broadcast to `b`, the lowest first; entry i of each belongs to equation i. A column
    whose `mask` is false keeps its `b`. One with a bad pivot becomes NaN, and `status`, an int32 array, gets that
    pivot's level, from 1. `check_finite` raises for a bad pivot without a `status`, and for any other such solution.
    """
    b = arrays.adopt("b", b)
    matrix = [arrays.adopt("a band", band) for band in bands]
    if len(matrix) not in (3, 5):
        raise ValueError(f"there must be 3 or 5 bands, and there are {len(matrix)}")
    if b.ndim not in (1, 2, 3):
        raise ValueError(f"the shape of b is {tuple(b.shape)}; give (levels,), (columns, levels) or (groups, columns, "
                         "levels)")
    if variant != "thomas" and (variant, len(matrix)) != ("pcr", 3):
        raise ValueError(f"the variant is {variant!r}; give 'thomas' or, for 3 bands, 'pcr'")
    if operator.index(block_size) not in range(0, 1025, 32):
        raise ValueError(f"block_size is {block_size}; give 0, or a multiple of 32 up to 1024")
    shape = tuple(b.shape)
    if status is not None and not (_is_int32(status) and tuple(status.shape) == shape[:-1]
                                   and arrays.library_of(status) is arrays.library_of(b)):
        raise ValueError(f"status must be a writable int32 array of the shape {shape[:-1]}, in the library of b")
    mask = None if mask is None else arrays.adopt("mask", mask)
    operands = [b, *matrix, *(array for array in (mask, status) if array is not None)]
    if len({arrays.gpu_of(array) for array in operands}) > 1:
        raise ValueError("the bands, b, mask and status must all be on the host, or all on one GPU")

    precision = arrays.precision_of(b, *matrix)
    with queue_for(operands, context) as queue:
        matrix = _with_equal_strides(matrix, shape, precision)
        if mask is not None:
            mask = arrays.copy_of(_broadcast("mask", mask != 0, shape[:-1]), "uint8", keeps_order=False)
        b, x = _with_solution(b, precision, overwrite_b, is_masked=mask is not None)
        pivots = arrays.zeros_beside(x, shape[:-1], "int32")
        in_groups = (None,) * (3 - len(shape)) + (...,)
        queue.routines.columns([arrays.export(band[in_groups]) for band in matrix], arrays.export(b[in_groups]),
                               arrays.export_result(x[in_groups]), None if mask is None else arrays.export(mask),
                               arrays.export(pivots), variant == "pcr", operator.index(block_size), queue.stream)
        if status is not None:
            status[...] = pivots
        if check_finite and not arrays.is_finite(x):
            _explain(x, mask, pivots, allows_bad_pivots=status is not None)
        return x


def _is_int32(array: AnyArray) -> bool:
    return hasattr(array, "dtype") and arrays.type_of(array) == "int32" and arrays.is_writable(array)


def _broadcast(name: str, array: AnyArray, shape: tuple[int, ...]) -> AnyArray:
    if array.ndim > len(shape) or any(own not in (1, wanted) for own, wanted in zip(array.shape[::-1], shape[::-1])):
        raise ValueError(f"{name} has the shape {tuple(array.shape)}, which does not broadcast to {shape}")
    return arrays.library_of(array).broadcast_to(array, shape)


def _with_equal_strides(bands: list[AnyArray], shape: tuple[int, ...], precision: str) -> list[AnyArray]:
    bands = [band if arrays.is_exportable(band, precision) else arrays.copy_of(band, precision) for band in bands]
    bands = [_broadcast("a band", band, shape) for band in bands]
    if len({tuple(arrays.strides_of(band)) for band in bands}) == 1:
        return bands
    return [arrays.copy_of(band, precision, keeps_order=False) for band in bands]


def _with_solution(b: AnyArray, precision: str, overwrite: bool, *, is_masked: bool) -> tuple[AnyArray, AnyArray]:
    """The right-hand side and the place for the solution, with equal strides."""
    if arrays.is_exportable(b, precision):
        if overwrite and arrays.is_writable(b) and _is_nested(b):
            return b, b
        # Memory bounds the solve's speed, so a copy that is not needed would show.
        x = arrays.library_of(b).empty_like(b)
        if not is_masked and arrays.strides_of(x) == arrays.strides_of(b):
            return b, x
    x = arrays.copy_of(b, precision)
    return x, x


def _is_nested(array: AnyArray) -> bool:
    """Whether each axis steps over all that those with smaller strides span, so that no two entries are one."""
    span = 1
    for stride, length in sorted(zip(arrays.strides_of(array), array.shape)):
        if length > 1 and stride < span:
            return False
        span += stride * (length - 1)
    return True


def _explain(x: AnyArray, mask: AnyArray, pivots: AnyArray, *, allows_bad_pivots: bool) -> None:
    """Raises for the first column that is not finite and should be."""
    levels = np.atleast_1d(arrays.to_host(pivots))
    is_bad = np.atleast_1d(arrays.to_host(~arrays.library_of(x).isfinite(x).all(-1)))
    if mask is not None:
        is_bad &= arrays.to_host(mask) != 0
    if allows_bad_pivots:
        is_bad &= levels == 0
    if not is_bad.any():
        return
    first = np.argwhere(is_bad)[0].tolist()
    column = f"column {first}, the first of {is_bad.sum()} that fail,"
    if levels[tuple(first)]:
        raise LinAlgError(f"{column} has a pivot that is zero, NaN or extreme at level {levels[tuple(first)]}, "
                          "counting from 1; this solver does not pivot. Pass `status` to go on past such columns")
    raise ValueError(f"{column} has NaN or an infinity in its solution; look for one in its bands and b")
