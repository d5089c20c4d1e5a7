"""Reads the files of RootOutput through uproot, so without ROOT. docs/using/root.md gives their layout."""

from __future__ import annotations

import contextlib
import functools
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from penstock.errors import Error
from penstock.schema import Array, Column, Product, Schema

if TYPE_CHECKING:
    from penstock.events import Table

FORMAT = "penstock-rntuple"
FORMAT_VERSION = 1
EVENTS = "Events"
RECORD = "Penstock"
IDS = ("number", "run", "event")


def is_root_file(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(4) == b"root"
    except OSError as error:
        raise Error(f"cannot read '{path}': {error.strerror}") from None


def field_name_of(product: Product) -> str:
    return re.sub(r"[ /\\]", "_", product.short_name)


def digest_of(values: Array) -> int:
    import xxhash

    return xxhash.xxh3_64_intdigest(np.ascontiguousarray(values).reshape(-1).view(np.uint8).data)


def read_root(path: Path) -> tuple[dict[str, Array], list[Table]]:
    with _blaming(path):
        file = _File(path)
        return {name: file.ids(name) for name in IDS}, [file.table(index) for index in range(len(file.products))]


@contextlib.contextmanager
def _blaming(path: Path) -> Iterator[None]:
    """uproot meets damage with any kind of exception."""
    try:
        yield
    except Error as error:
        raise Error(f"cannot read '{path}': {error}") from None
    except Exception as error:
        raise Error(f"cannot read '{path}': it is truncated, damaged or not one of Penstock's; copy or make it again. "
                    f"uproot says: {str(error).partition(chr(10))[0] or type(error).__name__}") from error


def _product_of(described: Any) -> Product:
    columns = (Column(column["name"], np.dtype(column["type"]), column["width"], column["unit"], column["target"])
               for column in described["columns"])
    return Product(described["name"], Schema(described["collection"], tuple(columns)), described["targets"],
                   described["inputs"], described["short_name"])


class _File:
    """uproot ignores the checksums of pages, so every array is checked against the record's."""

    def __init__(self, path: Path) -> None:
        import uproot

        self._path = path
        # It would take a name for a URL, or split it at a colon.
        file = uproot.open(path.open("rb"), array_cache=None, use_threads=False)
        record = json.loads(file[RECORD].description)
        if record["format"] != FORMAT:
            raise Error("it is a ROOT file, but not one of Penstock's")
        if record["format_version"] > FORMAT_VERSION:
            raise Error(f"its format has version {record['format_version']}, and this Penstock reads up to version "
                        f"{FORMAT_VERSION}; use a newer one")
        self.products = [_product_of(described) for described in record["products"]]
        self._events = file[EVENTS]
        self._clusters = record["clusters"]
        self._starts = np.cumsum([0, *(cluster["events"] for cluster in self._clusters)])
        if self._events.num_entries != self._starts[-1]:
            raise Error(f"its {self._events.num_entries} events are not those that its record lists. Join files with "
                        "`penstock merge`, not hadd")

    def ids(self, name: str) -> Array:
        values = np.asarray(self._events[name].array()) if self._clusters else np.empty(0, np.uint64)
        self._verify(name, np.split(values, self._starts[1:-1]), [one["ids"][IDS.index(name)] for one in self._clusters])
        return values

    def table(self, index: int) -> Table:
        from penstock.events import Table

        product = self.products[index]
        # uproot gives the offsets only with a column.
        narrowest = min(product.schema.columns, key=lambda column: column.dtype.itemsize * column.width)
        offsets = np.concatenate([[0], np.cumsum(self._lists(product, narrowest)[0])], dtype=np.int64)
        pieces = [offsets[first:last + 1] - offsets[first] for first, last in zip(self._starts, self._starts[1:])]
        self._verify(f"the offsets of {product.name}", pieces, [one["products"][index]["offsets"] for one in self._clusters])
        return Table(product, offsets, functools.partial(self._column, index, offsets))

    def _column(self, index: int, offsets: Array, name: str) -> Array:
        product = self.products[index]
        place = [column.name for column in product.schema.columns].index(name)
        with _blaming(self._path):
            values = self._lists(product, product.schema.columns[place])[1]
            self._verify(f"'{name}' of {product.name}", np.split(values, offsets[self._starts[1:-1]]),
                         [one["products"][index]["columns"][place] for one in self._clusters])
        return values

    def _lists(self, product: Product, column: Column) -> tuple[Array, Array]:
        """Each event's count of rows, and all rows."""
        import awkward as ak

        if not self._clusters:
            return np.empty(0, np.int64), np.empty(column.shape(0), column.dtype)
        lists = self._events[field_name_of(product)][column.name].array()
        return ak.to_numpy(ak.num(lists)), ak.to_numpy(ak.flatten(lists))

    @staticmethod
    def _verify(what: str, clusters: list[Array], digests: list[int]) -> None:
        for number, (values, digest) in enumerate(zip(clusters, digests)):
            if digest_of(values) != digest:
                raise Error(f"it is damaged in {what}, in cluster {number}; copy or make it again")
