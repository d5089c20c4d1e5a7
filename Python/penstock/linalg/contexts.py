"""Where a call runs: on which GPUs, and on which stream."""

from __future__ import annotations

import atexit
import contextlib
import functools
import operator
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

from penstock import _linalg
from penstock.linalg.arrays import AnyArray, gpu_of, is_tensor, library_of

# The arrays' library cannot use what a context keeps.
_DEFAULT_MEMORY = 2 << 30
# CUDA's other name for stream 0, which the C interface would take for none.
_LEGACY_STREAM = 1


class Context:
    """GPUs for the routines to work on, also for arrays on the host, which then need not fit there.

    It keeps up to `memory` bytes on each until it is closed; by default it may take most of what is free. With no
    devices it is the CPU. Calls from several threads take turns.
    """

    def __init__(self, devices: Sequence[int] = (0,), memory: float | None = None) -> None:
        if memory is not None and not 1 <= memory < 2**63:
            raise ValueError(f"memory is {memory}; give a positive number of bytes, or None for what is free")
        numbers = [operator.index(device) for device in devices]
        self._opened: _linalg.Context | None = _linalg.Context(numbers, int(memory or 0))

    def close(self) -> None:
        """Gives its memory back, once the calls under way have ended."""
        self._opened = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@functools.cache
def _default_context(gpu: int) -> Context:
    return Context([gpu], _DEFAULT_MEMORY)


def release_memory() -> None:
    """Gives back the GPUs' memory that calls without a `context` have kept."""
    _default_context.cache_clear()


atexit.register(release_memory)


class Queue(NamedTuple):
    routines: _linalg.Context
    stream: int  # with 0, a routine returns when it is done


@contextlib.contextmanager
def queue_for(arrays: Sequence[AnyArray], context: Context | None) -> Iterator[Queue]:
    """Within it, the arrays' GPU is their library's current one."""
    on_gpu = [array for array in arrays if gpu_of(array) is not None]
    if len({(library_of(array), gpu_of(array)) for array in on_gpu}) > 1:
        raise ValueError("the arrays are on different GPUs, or some are CuPy's and some PyTorch's; move them to one, "
                         "or convert them with from_dlpack")
    gpu = gpu_of(on_gpu[0]) if on_gpu else None
    if context is None:
        # The CPU's costs nothing to make, and so threads need not take turns.
        context = Context([]) if gpu is None else _default_context(gpu)
    routines = context._opened
    if routines is None:
        raise ValueError("the context is closed")
    if gpu is None:
        yield Queue(routines, 0)
        return
    cuda, for_torch = library_of(on_gpu[0]).cuda, is_tensor(on_gpu[0])
    with cuda.device(gpu) if for_torch else cuda.Device(gpu):
        stream = cuda.current_stream() if for_torch else cuda.get_current_stream()
        try:
            yield Queue(routines, (stream.cuda_stream if for_torch else stream.ptr) or _LEGACY_STREAM)
        finally:
            # A library reuses freed device memory in the stream's order, but host memory at once.
            if len(on_gpu) < len(arrays):
                stream.synchronize()
