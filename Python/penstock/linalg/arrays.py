"""What differs between NumPy, CuPy and PyTorch. An array stays in its library, which also makes its copies."""

from __future__ import annotations

import math
import sys
from typing import Any, TypeAlias

import numpy as np

from penstock import _linalg

AnyArray: TypeAlias = Any  # of one of the three; only NumPy has to be installed

_CPU = 1  # in DLPack
_NO_SYNCHRONISATION = -1


def library_of(array: object) -> Any:
    for name, kind in (("torch", "Tensor"), ("cupy", "ndarray")):
        if isinstance(array, getattr(sys.modules.get(name), kind, ())):
            return sys.modules[name]
    return np


def is_tensor(array: object) -> bool:
    return bool(library_of(array).__name__ == "torch")


def gpu_of(array: AnyArray) -> int | None:
    if is_tensor(array):
        return int(array.device.index) if array.is_cuda else None
    return None if library_of(array) is np else int(array.device.id)


def to_host(array: AnyArray) -> Any:
    """A CuPy or PyTorch array as NumPy's, and anything else as it is."""
    if library_of(array) is np:
        return array
    return array.numpy(force=True) if is_tensor(array) else array.get()


def type_of(array: AnyArray) -> str:
    return str(array.dtype).removeprefix("torch.") if is_tensor(array) else str(array.dtype.name)


def adopt(name: str, given: Any) -> AnyArray:
    """As an array of real numbers in one of the three libraries, without a copy where it can be."""
    array = given
    if is_tensor(given):
        if given.requires_grad:
            raise TypeError(f"{name} requires a gradient, and these routines record none; pass {name}.detach()")
        if given.device.type not in ("cpu", "cuda") or given.layout != library_of(given).strided:
            raise TypeError(f"{name} must be a dense tensor on the CPU or a CUDA device")
        array = given.resolve_neg()  # DLPack would drop a pending sign
    elif isinstance(given, np.ma.MaskedArray):
        raise TypeError(f"{name} is a masked array, whose mask would be ignored; pass {name}.filled(VALUE)")
    elif library_of(given) is np:
        is_foreign = not isinstance(given, np.ndarray) and hasattr(given, "__dlpack_device__")
        if is_foreign and given.__dlpack_device__()[0] != _CPU:
            raise TypeError(f"{name} is on a device, in a library whose stream is not known; pass "
                            f"cupy.from_dlpack({name}) or torch.from_dlpack({name})")
        array = np.from_dlpack(given) if is_foreign else np.asarray(given)
    kind = type_of(array)
    if not kind.startswith(("bool", "int", "uint")) and kind not in ("float16", "bfloat16", "float32", "float64"):
        raise TypeError(f"{name} must be a dense array of real numbers of up to 64 bits, and its type is {kind}")
    return array


def precision_of(*arrays: AnyArray) -> str:
    return "float32" if all(type_of(array) in ("float16", "bfloat16", "float32") for array in arrays) else "float64"


def is_exportable(array: AnyArray, kind: str) -> bool:
    """Whether it is of that type, aligned, in this machine's byte order, and has no negative stride."""
    if array.dtype != getattr(library_of(array), kind):
        return False
    return is_tensor(array) or (getattr(array.flags, "aligned", True)
                                and all(step >= 0 and step % array.itemsize == 0 for step in array.strides))


def is_writable(array: AnyArray) -> bool:
    return library_of(array) is not np or bool(array.flags.writeable)


def copy_of(array: AnyArray, kind: str, *, keeps_order: bool = True) -> AnyArray:
    """It has no gaps."""
    library = library_of(array)
    if is_tensor(array):
        order = library.preserve_format if keeps_order else library.contiguous_format
        return array.to(getattr(library, kind), copy=True, memory_format=order)
    return array.astype(kind, order="K" if keeps_order else "C")


def zeros_beside(array: AnyArray, shape: tuple[int, ...], kind: str) -> AnyArray:
    library = library_of(array)
    return array.new_zeros(shape, dtype=getattr(library, kind)) if is_tensor(array) else library.zeros(shape, kind)


def export(array: AnyArray) -> object:
    """A DLPack capsule, for one use. The work goes on the library's own current stream, so nothing has to wait."""
    stream = None if gpu_of(array) is None else _NO_SYNCHRONISATION
    # Only NumPy has read-only arrays, which need DLPack 1; PyTorch took the keyword much later.
    return array.__dlpack__(max_version=(1, 0)) if library_of(array) is np else array.__dlpack__(stream=stream)


def export_result(array: AnyArray) -> object:
    """PyTorch is told of the change, so that it refuses a gradient that needs the old values."""
    if is_tensor(array) and not array.is_inference():
        library_of(array).autograd.graph.increment_version(array)
    return export(array)


def strides_of(array: AnyArray) -> list[int]:
    return _linalg.strides(export(array))


def is_finite(array: AnyArray) -> bool:
    """It takes no memory, since a matrix may be larger than there is."""
    return 0 in array.shape or (math.isfinite(float(array.min())) and math.isfinite(float(array.max())))
