"""Columns in a GPU's memory, for any library that takes DLPack."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from penstock import _core
from penstock.schema import Array, Column, Schema

_ANY_STREAM = -1  # in DLPack


class DeviceArray:
    """A column on a GPU. With `stream` 0 its rows are complete, and any stream may use them."""

    def __init__(self, column: Column, rows: int, address: int, device: int, stream: int, owner: object) -> None:
        self.shape = column.shape(rows)
        self.dtype = column.dtype
        self._array = _core.make_device_array(address, self.shape, self.dtype.kind, self.dtype.itemsize, device, owner)
        self._stream = stream

    def __repr__(self) -> str:
        return f"<{self.dtype} of shape {self.shape} on GPU {self.__dlpack_device__()[1]}>"

    def __array__(self, dtype: object = None, copy: object = None) -> Array:
        raise TypeError("this column is on the GPU; take it with torch.from_dlpack or cupy.from_dlpack")

    def __dlpack_device__(self) -> Any:
        return self._array.__dlpack_device__()

    def __dlpack__(self, *, stream: int | None = None, **options: Any) -> Any:
        if self._stream != 0 and stream not in (self._stream, _ANY_STREAM):
            raise BufferError("work on another stream would race with the job's; do it all within "
                              "`with torch.cuda.stream(torch.cuda.ExternalStream(out.stream))` or the like")
        return self._array.__dlpack__(**options)


class DeviceRows:
    """One collection of a batch on the GPU, valid for the call and for the work that it queues on `stream`.

    `offsets` is on the host: event i has the rows from offsets[i] up to offsets[i + 1].
    """

    def __init__(self, schema: Schema, offsets: Sequence[int], addresses: Sequence[int], device: int, stream: int) -> None:
        self.offsets: Array = np.array(offsets, np.int64)
        self.device = device
        self.stream = stream
        self._columns = {column.name: (column, address) for column, address in zip(schema.columns, addresses)}

    def __len__(self) -> int:
        return int(self.offsets[-1])

    def __getitem__(self, name: str) -> DeviceArray:
        if name not in self._columns:
            raise KeyError(f"there is no column '{name}', only {', '.join(self._columns)}")
        column, address = self._columns[name]
        return DeviceArray(column, len(self), address, self.device, self.stream, owner=self)
