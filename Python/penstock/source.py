"""The user's own arrays as a job's events."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from penstock import _core
from penstock.batches import Rows
from penstock.errors import Error, UsageError
from penstock.schema import NO_ROW, Array, Schema


class Source:
    """Events from batches of arrays, which it reads at once and keeps in memory.

    `collections` gives the type of each output, as in {"hits": "Hits"}. `batches` is one batch or an iterable of them.
    A batch has each output under its name: as Rows, or as a list of records for each event, in Awkward or Arrow.
    """

    def __init__(self, batches: Any, collections: Mapping[str, str]) -> None:
        if not collections:
            raise UsageError("a Source needs at least one collection, such as {'hits': 'Hits'}")
        self._schemas = {name: Schema.from_plain(_core.find_collection(kind)) for name, kind in collections.items()}
        counts: dict[str, list[Array]] = {name: [np.zeros(1, np.int64)] for name in collections}
        pieces: dict[str, list[list[_core.Bytes]]] = {name: [] for name in collections}
        for number, batch in enumerate(_each_batch(batches)):
            try:
                given = {name: _rows_in(batch, name, schema) for name, schema in self._schemas.items()}
                if len({len(rows.offsets) for rows in given.values()}) > 1:
                    raise Error("its collections have different numbers of events")
                for name, rows in given.items():
                    counts[name].append(np.diff(rows.offsets).astype(np.int64))
                    pieces[name].append(self._schemas[name].to_bytes(rows.columns, len(rows)))
            except Error as error:
                raise UsageError(f"batch {number} of the source: {error}") from None
        self._offsets = {name: np.cumsum(np.concatenate(counts[name])) for name in collections}
        self._columns = {name: [np.concatenate([np.empty(0, np.uint8), *(piece[index] for piece in pieces[name])])
                                for index in range(len(schema.columns))] for name, schema in self._schemas.items()}
        self._check_indices()

    def _check_indices(self) -> None:
        for name, schema in self._schemas.items():
            for column, data in zip(schema.columns, self._columns[name]):
                if not column.target:
                    continue
                indices = column.from_bytes(data).reshape(-1, column.width)
                counts = [np.diff(self._offsets[other]) for other, target in self._schemas.items()
                          if target.name == column.target]
                ends = np.repeat(np.max(counts, axis=0), np.diff(self._offsets[name]))[:, None] if counts else np.inf
                stray = (indices < NO_ROW) | (indices >= ends)
                if stray.any():
                    raise UsageError(f"'{column.name}' of the source's {name} has {indices[stray][0]}, which is no row "
                                     f"of its event's {column.target}; an index counts within the event, and -1 is none")

    def keys_for_job(self) -> dict[str, object]:
        digest = hashlib.blake2b(repr(self._schemas).encode(), digest_size=16)
        for name, offsets in self._offsets.items():
            for array in (offsets, *self._columns[name]):
                digest.update(array.data)
        return {"contents": digest.hexdigest()}

    def make_component(self, section: str) -> tuple[_core.Component, object]:
        if section != "source":
            raise UsageError(f"a Source goes under 'source', not '{section}'")
        return _core.make_source([(name, schema.to_plain(), self._offsets[name].view(np.uint8), self._columns[name])
                                  for name, schema in self._schemas.items()]), self


def _each_batch(batches: Any) -> Iterable[Any]:
    if hasattr(batches, "columns") and not hasattr(batches, "schema"):
        raise UsageError("a flat table does not say where its events end; give {NAME: Rows(columns, offsets)}")
    is_one = isinstance(batches, Mapping) or hasattr(batches, "to_arrow") or _is_array(batches)
    return [batches] if is_one else batches


def _is_array(batch: Any) -> bool:
    return type(batch).__module__.startswith(("awkward", "pyarrow")) and hasattr(batch, "__getitem__")


def _rows_in(batch: Any, name: str, schema: Schema) -> Rows:
    try:
        given = batch[name]
    except (KeyError, IndexError):
        raise Error(f"it has no '{name}'") from None
    rows = given if isinstance(given, Rows) else _from_lists(given, name, schema)
    offsets = rows.offsets
    if offsets.dtype.kind not in "iu" or offsets.ndim != 1 or offsets[:1].tolist() != [0] or (
            offsets[1:] < offsets[:-1]).any():
        raise Error(f"the offsets of '{name}' must be whole numbers that start at 0 and never fall")
    return rows


def _from_lists(given: Any, name: str, schema: Schema) -> Rows:
    import awkward as ak

    events = ak.from_arrow(given) if type(given).__module__.startswith("pyarrow") else ak.Array(given)
    if events.ndim != 2 or not events.fields or ak.any(ak.is_none(events)):
        raise Error(f"'{name}' must be a list of records for each event, not {events.type}")
    rows = ak.flatten(events)
    columns: dict[str, Any] = dict.fromkeys(rows.fields)
    for column in schema.columns:
        if column.name not in columns:
            continue
        values = rows[column.name]
        if column.target and values.ndim == 2 and not values.fields:
            values = ak.pad_none(values, column.width)
        try:
            columns[column.name] = ak.to_numpy(values)
        except ValueError:
            raise Error(f"the column '{column.name}' of '{name}' must have {column.width} numbers in each row, "
                        f"and is {values.type}") from None
    return Rows(columns, np.concatenate([[0], np.cumsum(ak.to_numpy(ak.num(events)))], dtype=np.int64))
