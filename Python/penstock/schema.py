"""Column lists, and the names by which Python knows a job's products."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from penstock import _core
from penstock.errors import Error

Array: TypeAlias = NDArray[Any]
NO_ROW = -1


@dataclass(frozen=True)
class Column:
    name: str
    dtype: np.dtype[Any]
    width: int = 1  # numbers in a row
    unit: str = ""
    target: str = ""  # the collection that an index points into

    def shape(self, rows: int) -> tuple[int, ...]:
        return (rows,) if self.width == 1 else (rows, self.width)

    def from_bytes(self, data: _core.Bytes) -> Array:
        return data.view(self.dtype).reshape(self.shape(-1))

    def to_bytes(self, values: ArrayLike, rows: int) -> _core.Bytes:
        """Converts the user's values. It rounds floating numbers, and refuses any other change."""
        if self.target:
            values = np.ma.filled(values, NO_ROW)
        if np.ma.is_masked(values):
            raise Error(f"the column '{self.name}' has missing values; fill them")
        given = np.asarray(values)
        if given.size == 0 and rows == 0:
            return np.empty(0, np.uint8)
        if given.shape != self.shape(rows) or given.dtype.kind not in "biuf":
            raise Error(f"the column '{self.name}' must be numbers of shape {self.shape(rows)}, "
                        f"not {given.dtype} of shape {given.shape}")
        with np.errstate(all="ignore"):
            converted = np.ascontiguousarray(given, self.dtype)
        changed = np.isinf(converted) != np.isinf(given) if self.dtype.kind == "f" else converted != given
        if changed.any():
            raise Error(f"the column '{self.name}' holds {self.dtype}, which {given[changed][0]} is not")
        return converted.reshape(-1).view(np.uint8)


@dataclass(frozen=True)
class Schema:
    name: str
    columns: tuple[Column, ...]

    @classmethod
    def from_plain(cls, plain: _core.PlainSchema) -> Schema:
        columns = (Column(name, np.dtype(f"{kind}{size}"), width, unit, target)
                   for name, unit, kind, size, width, target in plain[1])
        return cls(plain[0], tuple(columns))

    def to_plain(self) -> _core.PlainSchema:
        return self.name, [(column.name, column.unit, column.dtype.kind, column.dtype.itemsize, column.width,
                            column.target) for column in self.columns]

    def to_bytes(self, values: Mapping[str, ArrayLike], rows: int) -> list[_core.Bytes]:
        """Takes its columns from the user's, by name."""
        missing = [column.name for column in self.columns if column.name not in values]
        if missing:
            raise Error(f"{self.name} needs the columns {', '.join(missing)}; there are only {', '.join(values)}")
        return [column.to_bytes(values[column.name], rows) for column in self.columns]

    @property
    def only_links(self) -> bool:
        """Such a collection has a row for each row of another, and says what that row belongs to."""
        return all(column.target and column.width == 1 for column in self.columns)


@dataclass(frozen=True)
class Product:
    name: str  # "label.output"
    schema: Schema
    targets: Mapping[str, str]  # for each index column, the product that it points into, if that is known
    inputs: Sequence[str] = ()  # of the module that makes it, if it has only links
    short_name: str = ""

    @property
    def label(self) -> str:
        return self.name.partition(".")[0]

    @property
    def output(self) -> str:
        return self.name.rpartition(".")[2]


def find_stray(indices: Array, offsets: Array, rows_of_target: ArrayLike) -> int | None:
    """The first index that is neither NO_ROW nor a row of its event. `rows_of_target` has a count for each event."""
    stray = (indices < NO_ROW) | (indices >= for_each_row(rows_of_target, indices, offsets))
    return int(indices[stray][0]) if stray.any() else None


def for_each_row(by_event: ArrayLike, column: Array, offsets: Array) -> Array:
    """In a shape that broadcasts against the column."""
    return np.repeat(by_event, np.diff(offsets)).reshape(-1, *[1] * (column.ndim - 1))


def products_of(run: _core.Run) -> dict[str, Product]:
    return {name: Product(name, Schema.from_plain(plain), dict(targets), inputs, short_name)
            for name, plain, targets, inputs, short_name in run.products()}
