"""A job's products as NumPy views, and as Arrow arrays that share their memory."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from penstock import _core
from penstock.device import DeviceArray
from penstock.errors import UsageError
from penstock.schema import Array, Product


class Rows:
    """One collection's columns, for some events: event i has the rows from offsets[i] up to offsets[i + 1]."""

    def __init__(self, columns: Mapping[str, Array], offsets: ArrayLike) -> None:
        self._columns = columns
        self.offsets: Array = np.asarray(offsets)

    __iter__ = None  # pandas would take the columns' names for rows

    @property
    def columns(self) -> dict[str, Array]:
        return dict(self._columns)

    def keys(self) -> list[str]:
        return list(self._columns)

    def __contains__(self, name: str) -> bool:
        return name in self.keys()

    def __reduce__(self) -> tuple[type[Rows], tuple[dict[str, Array], Array]]:
        return Rows, (self.columns, self.offsets)

    def __len__(self) -> int:
        return int(self.offsets[-1])

    def __getitem__(self, name: str) -> Array:
        if name not in self:
            raise KeyError(f"there is no column '{name}', only {', '.join(self._columns)}")
        return self._columns[name]

    def __repr__(self) -> str:
        return f"<{len(self)} rows of {len(self.offsets) - 1} events: {', '.join(self._columns)}>"

    def to_arrow(self) -> Any:
        """A pyarrow.RecordBatch of all the rows."""
        import pyarrow

        def to_array(column: Array) -> Any:
            numbers = pyarrow.array(np.reshape(np.asanyarray(column), -1))
            return numbers if column.ndim == 1 else pyarrow.FixedSizeListArray.from_arrays(numbers, column.shape[1])

        return pyarrow.record_batch({name: to_array(column) for name, column in self.columns.items()})

    def __arrow_c_array__(self, requested_schema: object = None) -> Any:
        return self.to_arrow().__arrow_c_array__(requested_schema)


class _Views(Mapping[str, Any]):
    """Makes a view only of the columns that are asked for, since a GPU gives thousands of batches a second."""

    def __init__(self, batch: _core.Batch, product: Product) -> None:
        self._batch = batch
        self._product = product

    def __len__(self) -> int:
        return len(self._product.schema.columns)

    def __iter__(self) -> Iterator[str]:
        return (column.name for column in self._product.schema.columns)

    def __getitem__(self, name: str) -> Array | DeviceArray:
        batch, product = self._batch, self._product.name
        for index, column in enumerate(self._product.schema.columns):
            if column.name != name:
                continue
            if (device := batch.device(product)) is None:
                return column.from_bytes(batch.column(product, index))
            rows = int(batch.offsets(product).view(np.int64)[-1])
            return DeviceArray(column, rows, batch.address(product, index), device, stream=0, owner=batch)
        raise KeyError(name)


class Batch:
    """Consecutive events. Its arrays are read-only views, each of which keeps the batch's memory for as long as it lives."""

    def __init__(self, batch: _core.Batch, products: Mapping[str, Product]) -> None:
        self._batch = batch
        self._products = products

    __iter__ = None

    def keys(self) -> list[str]:
        return list(self._products)

    def __contains__(self, name: str) -> bool:
        return name in self._products

    @property
    def numbers(self) -> Array:
        """Of its events, counting from 0 in the source. Those that were skipped or rejected are left out."""
        return self._batch.numbers().view(np.uint64)

    @property
    def ids(self) -> Array:
        """A row for each event: its run, and its identifier in the run."""
        return self._batch.ids().view(np.uint64).reshape(-1, 2)

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, name: str) -> Rows:
        product = self._products.get(name) or next((one for one in self._products.values() if one.name == name), None)
        if product is None:
            raise UsageError(f"the batch has no '{name}', only {', '.join(self._products)}; name it in `keep`")
        return Rows(_Views(self._batch, product), self._batch.offsets(product.name).view(np.int64))

    def __repr__(self) -> str:
        return f"<batch of {len(self)} events: {', '.join(self._products)}>"

    def to_arrow(self) -> Any:
        """A pyarrow.RecordBatch with a row for each event, and a list of records for each collection."""
        import pyarrow

        columns = {"number": self.numbers, "run": self.ids[:, 0], "event": self.ids[:, 1]}
        for name in self._products:
            rows = self[name]
            columns[name] = pyarrow.LargeListArray.from_arrays(rows.offsets, rows.to_arrow().to_struct_array())
        return pyarrow.record_batch(columns)

    def __arrow_c_array__(self, requested_schema: object = None) -> Any:
        return self.to_arrow().__arrow_c_array__(requested_schema)
