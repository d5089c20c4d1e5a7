"""Penstock's C interface for linear algebra, on NumPy arrays and PyTorch tensors. See docs/plugins/linalg-c.md."""
from __future__ import annotations

import ctypes
import operator
import os
import re
import sys
from collections.abc import Sequence
from ctypes import c_char, c_int, c_int64, c_size_t, c_void_p
from typing import Any

__all__ = ["Context", "Error"]

Array = Any  # a numpy.ndarray or a torch.Tensor; neither package has to be installed

ROW_MAJOR, COLUMN_MAJOR = 101, 102
VARIANTS = ("thomas", "pcr")


class Error(RuntimeError):
    """`info` is what the routine returned: above 0, the order of the first minor that is not positive definite."""

    def __init__(self, info: int, message: str) -> None:
        super().__init__(message)
        self.info = info


class _Array:
    """The address, type, shape and strides, in entries, of an array or a tensor."""

    def __init__(self, array: Array, types: Sequence[str] = ("float32", "float64"), like: _Array | None = None,
                 written: bool = False) -> None:
        self.array = array  # keeps a temporary alive
        self.type: str = str(array.dtype).replace("torch.", "")
        self.shape: tuple[int, ...] = tuple(array.shape)
        if self.type not in types:
            raise TypeError(f"an array is {self.type}, and must be {' or '.join(types)}")
        if like is not None and (self.type, self.shape) != (like.type, like.shape):
            raise ValueError(f"an array must be {like.type} of the shape {like.shape}")
        if hasattr(array, "data_ptr"):
            self.address, self.strides = array.data_ptr(), tuple(array.stride())
        elif not array.flags.aligned or (written and not array.flags.writeable):
            raise ValueError("an array is not aligned, or a result is read-only")
        else:
            self.address, self.strides = array.ctypes.data, tuple(step // array.itemsize for step in array.strides)

    def matrix(self, layouts: Sequence[int] = (ROW_MAJOR, COLUMN_MAJOR)) -> tuple[int, tuple[c_void_p, c_int64]]:
        """Its layout, and its address and leading dimension as arguments. A vector is one column."""
        if len(self.shape) not in (1, 2):
            raise ValueError(f"an array of the shape {self.shape} is neither a matrix nor a vector")
        shape, strides = (self.shape + (1,))[:2], (self.strides + (1,))[:2]
        for layout in layouts:
            fast = 1 if layout == ROW_MAJOR else 0
            if strides[fast] == 1 or shape[fast] == 1 or 0 in shape:
                leading = strides[1 - fast] if shape[1 - fast] > 1 and 0 not in shape else max(shape[fast], 1)
                return layout, (c_void_p(self.address), c_int64(leading))
        raise ValueError("a matrix needs contiguous rows or columns, and a result the same as its input")

    def square(self) -> tuple[int, tuple[c_void_p, c_int64]]:
        if len(self.shape) != 2 or self.shape[0] != self.shape[1]:
            raise ValueError(f"a matrix of the shape {self.shape} is not square")
        return self.matrix()


class Context:
    """No devices means the CPU. A routine works in place unless it has an `out`, and returns its result.

    `stream` is a torch.cuda.Stream or a cudaStream_t as a number. With one, keep the arrays until it has passed.
    With none, work on CUDA tensors follows PyTorch's current stream, and is waited for."""

    def __init__(self, library: str | os.PathLike[str], devices: Sequence[int] = (), memory_cap: float = 0) -> None:
        self._context = c_void_p()
        self._library = ctypes.CDLL(os.path.realpath(library))
        self._library.penstock_linalg_last_error.restype = ctypes.c_char_p
        numbers = (c_int * len(devices))(*devices)
        self._call("create", ctypes.byref(self._context), numbers, len(devices), c_size_t(int(memory_cap)))

    def close(self) -> None:
        """Gives the GPUs' memory back."""
        if self._context:
            self._library.penstock_linalg_destroy(self._context)
        self._context = c_void_p()

    __del__ = close

    def __enter__(self) -> Context:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def potrf(self, a: Array, *, upper: bool = False, out: Array = None, zero_other: bool = False,
              stream: Any = None) -> Array:
        return self._on_triangle("potrf", a, upper, out, zero_other, stream)

    def lauum(self, a: Array, *, upper: bool = False, out: Array = None, write_opposite: bool = False,
              stream: Any = None) -> Array:
        return self._on_triangle("lauum", a, upper, out, write_opposite, stream)

    def trsm(self, a: Array, b: Array, *, upper: bool = False, transpose: bool = False, alpha: float = 1.0,
             out: Array = None, stream: Any = None) -> Array:
        out = b if out is None else out
        matrix = _Array(a)
        layout, matrix_arguments = matrix.square()
        given = _Array(b, types=(matrix.type,))
        layout_b, b_arguments = given.matrix()
        _, x_arguments = _Array(out, like=given, written=True).matrix((layout_b,))
        n, m = (given.shape + (1,))[:2]
        if n != matrix.shape[0]:
            raise ValueError(f"the matrix has {matrix.shape[0]} rows, and the right-hand side {n}")
        real = ctypes.c_float if matrix.type == "float32" else ctypes.c_double
        self._run("trsm", (a, b, out), stream, layout, c_char(b"U" if upper else b"L"),
                  c_char(b"T" if transpose else b"N"), c_int64(n), c_int64(m), real(alpha), *matrix_arguments, layout_b,
                  *b_arguments, *x_arguments)
        return out

    def columns(self, bands: Sequence[Array], b: Array, *, out: Array = None, mask: Array = None, status: Array = None,
                variant: str = "thomas", block_size: int = 0, stream: Any = None) -> Array:
        """`bands` is 3 or 5 arrays, the lowest first. Like `b` they have any strides, and the shape (columns, levels)
        or (groups, columns, levels). `mask` and `status` have that shape without the levels."""
        out = b if out is None else out
        given = _Array(b)
        if len(given.shape) not in (2, 3):
            raise ValueError(f"b has the shape {given.shape}, and not (columns, levels) or (groups, columns, levels)")
        if variant not in VARIANTS:
            raise ValueError(f"the variant is {' or '.join(VARIANTS)}, not {variant!r}")
        groups, columns, levels = ((1,) + given.shape)[-3:]
        result = _Array(out, like=given, written=True)
        bands = [_Array(band, like=given) for band in bands]
        if result.strides != given.strides or len({band.strides for band in bands}) != 1:
            raise ValueError("the bands must have equal strides, and so must b and out")

        def strides(array: _Array) -> ctypes.Array[c_int64]:
            return (c_int64 * 3)(*array.strides[::-1])

        def for_each_column(array: Array, **wanted: Any) -> c_void_p | None:
            if array is None:
                return None
            flags = _Array(array, **wanted)
            is_contiguous = array.is_contiguous() if hasattr(array, "data_ptr") else array.flags.c_contiguous
            if flags.shape != given.shape[:-1] or not is_contiguous:
                raise ValueError(f"a mask or a status must be contiguous, and have the shape {given.shape[:-1]}")
            return c_void_p(flags.address)

        self._run("columns", (b, out), stream, c_int64(groups * columns), c_int64(levels),
                  columns if groups > 1 else 0, len(bands),
                  (c_void_p * len(bands))(*(band.address for band in bands)), strides(bands[0]),
                  c_void_p(given.address), c_void_p(result.address), strides(given),
                  for_each_column(mask, types=("bool", "uint8")),
                  for_each_column(status, types=("int32",), written=True),
                  VARIANTS.index(variant), operator.index(block_size))
        return out

    def _on_triangle(self, name: str, a: Array, upper: bool, out: Array, option: bool, stream: Any) -> Array:
        out = a if out is None else out
        matrix = _Array(a)
        layout, arguments = matrix.square()
        _, result_arguments = _Array(out, like=matrix, written=True).matrix((layout,))
        self._run(name, (a, out), stream, layout, c_char(b"U" if upper else b"L"), c_int64(matrix.shape[0]), *arguments,
                  *result_arguments, int(option))
        return out

    def _run(self, name: str, arrays: Sequence[Array], stream: Any, *arguments: object) -> None:
        on_gpu = [array for array in arrays if getattr(array, "is_cuda", False)]
        waits = stream is None and on_gpu
        if waits:
            stream = sys.modules["torch"].cuda.current_stream(on_gpu[0].device)
        # CUDA's other name for the default stream is 1, which the interface can tell from none.
        handle = None if stream is None else c_void_p(getattr(stream, "cuda_stream", stream) or 1)
        self._call(("s" if _Array(arrays[0]).type == "float32" else "d") + name, self._context, *arguments, handle)
        if waits:
            stream.synchronize()

    def _call(self, name: str, *arguments: object) -> None:
        function = getattr(self._library, "penstock_linalg_" + name)
        function.restype = c_int64
        info = function(*arguments)
        if info != 0:
            # Python's arguments have other positions than C's.
            message = self._library.penstock_linalg_last_error().decode()
            raise Error(info, re.sub(r"^argument \d+ is wrong: ", "", message))
