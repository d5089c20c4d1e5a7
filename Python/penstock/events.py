"""Events as one Awkward array, in which an index column becomes the rows that it names."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import awkward as ak
import numpy as np

from penstock.errors import Error
from penstock.schema import NO_ROW, Array, Column, Product, find_stray, for_each_row

Form = Any
Reader = Callable[[], Array]


@dataclass(frozen=True)
class Table:
    """A product's rows of all events. Each column is read when it is first needed."""

    product: Product
    offsets: Array
    read: Callable[[str], Array]


def to_awkward(ids: Mapping[str, Array], tables: list[Table], *, links: bool, lazy: bool) -> ak.Array:
    builder = _Builder({table.product.name: table for table in tables}, links)
    fields = {name: builder.numbers(Column(name, values.dtype), functools.partial(ids.__getitem__, name))
              for name, values in ids.items()}
    records = builder.all_records()
    for table in tables:
        fields[table.product.short_name] = builder.lists(functools.partial(np.asarray, table.offsets),
                                                         _record(records[table.product.name]))
    buffers = {key: read if lazy else read() for key, read in builder.buffers.items()}
    return ak.from_buffers(_record(fields), len(ids["number"]), buffers, buffer_key="{form_key}")


def _record(fields: Mapping[str, Form]) -> Form:
    return ak.forms.RecordForm(list(fields.values()), list(fields))


def _offsets_of(counts: Array) -> Array:
    return np.concatenate([[0], np.cumsum(counts)], dtype=np.int64)


class _Builder:
    def __init__(self, tables: Mapping[str, Table], links: bool) -> None:
        self.tables = tables
        self.buffers: dict[str, Reader] = {}
        self._links = links
        self._fields: dict[str, dict[str, Form]] = {}

    def numbers(self, column: Column, read: Reader) -> Form:
        flat = ak.forms.NumpyForm(column.dtype.name, form_key=self._key(read))
        return flat if column.width == 1 else ak.forms.RegularForm(flat, column.width)

    def lists(self, offsets: Reader, content: Form) -> Form:
        return ak.forms.ListOffsetForm("i64", content, form_key=self._key(offsets))

    def all_records(self) -> dict[str, dict[str, Form]]:
        """A table of links also gives its fields to the rows that it describes, and lists those in its targets."""
        records = {name: dict(self._own_fields(name)) for name in self.tables}
        for name, table in self.tables.items():
            described = self._described_by(table)
            if described is None:
                continue
            records[described.name] = self._own_fields(name) | records[described.name]
            for column in table.product.schema.columns:
                if (target := self._target_of(table, column)) is not None:
                    members = self._members(table, column, target, described)
                    records[target.product.name].setdefault(described.output, members)
        return records

    def _key(self, read: Reader) -> str:
        key = str(len(self.buffers))
        self.buffers[key] = functools.cache(lambda: np.ascontiguousarray(read()).reshape(-1))
        return key

    def _target_of(self, table: Table, column: Column) -> Table | None:
        target = self.tables.get(table.product.targets.get(column.name, ""))
        return None if target is table else target

    def _described_by(self, table: Table) -> Product | None:
        inputs = [self.tables[name] for name in table.product.inputs if name in self.tables]
        matches = [other.product for other in inputs if np.array_equal(other.offsets, table.offsets)]
        return matches[0] if self._links and table.product.schema.only_links and matches else None

    def _own_fields(self, name: str) -> dict[str, Form]:
        if name not in self._fields:
            table = self.tables[name]
            # Products that point into one another would have no end, so the second sees only the first's numbers.
            self._fields[name] = {column.name: self.numbers(column, functools.partial(table.read, column.name))
                                  for column in table.product.schema.columns if not (column.target and self._links)}
            self._fields[name] = {column.name: self._fields[name].get(column.name) or self._link(table, column)
                                  for column in table.product.schema.columns}
        return self._fields[name]

    def _link(self, table: Table, column: Column) -> Form:
        """None stands for no row, and a list leaves it out. Without its target, a link is the row's number."""
        read = functools.cache(functools.partial(table.read, column.name))
        target = self._target_of(table, column)
        if target is None:
            content = self.numbers(Column(column.name, column.dtype), read)
            places = functools.cache(
                lambda: np.where(read() == NO_ROW, NO_ROW, np.arange(read().size).reshape(read().shape)))
        else:
            content = _record(self._own_fields(target.product.name))
            places = functools.cache(lambda: _places(table, column, target))
        if column.width == 1:
            return ak.forms.IndexedOptionForm("i64", content, form_key=self._key(places))
        present = ak.forms.IndexedForm("i64", content, form_key=self._key(lambda: places()[places() != NO_ROW]))
        return self.lists(lambda: _offsets_of((places() != NO_ROW).sum(axis=1)), present)

    def _members(self, table: Table, column: Column, target: Table, described: Product) -> Form:
        places = functools.cache(lambda: _places(table, column, target))

        def order() -> Array:
            return np.argsort(places(), kind="stable")[np.count_nonzero(places() == NO_ROW):]

        def offsets() -> Array:
            return _offsets_of(np.bincount(places()[places() != NO_ROW], minlength=target.offsets[-1]))

        content = _record(self._own_fields(described.name))
        return self.lists(offsets, ak.forms.IndexedForm("i64", content, form_key=self._key(order)))


def _places(table: Table, column: Column, target: Table) -> Array:
    """Turns indices within an event into rows of all events."""
    indices = table.read(column.name)
    if (stray := find_stray(indices, table.offsets, np.diff(target.offsets))) is not None:
        raise Error(f"'{column.name}' of {table.product.name} has {stray}, which is no row of its event's "
                    f"{target.product.name}; give links=False to see the numbers")
    return np.where(indices == NO_ROW, NO_ROW, indices + for_each_row(target.offsets[:-1], indices, table.offsets))
