"""The user's own arrays as a job's events."""

from __future__ import annotations

import hashlib
import queue
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from penstock import _core
from penstock.batches import Batch, Rows
from penstock.errors import Error, UsageError
from penstock.schema import Array, Column, Schema, find_stray

_POLL_SECONDS = 0.05
_USED_UP = "the iterator of this Source has been used by a run; make another Source, or give it list(batches)"


class Source:
    """Events from batches of arrays.

    `collections` gives the type of each output, as in {"hits": "Hits"}. `batches` is one batch or an iterable of them.
    A batch has each output under its name: as Rows, or as a list of records for each event, in Awkward or Arrow.
    An iterator, such as a generator, is a stream: one run takes its batches as they come. Anything else is read at once.
    """

    def __init__(self, batches: Any, collections: Mapping[str, str]) -> None:
        if not collections:
            raise UsageError("a Source needs at least one collection, such as {'hits': 'Hits'}")
        self._schemas = {name: Schema.from_plain(_core.find_collection(kind)) for name, kind in collections.items()}
        checked = _check_batches(_each_batch(batches), self._schemas)
        self._stream = [checked] if isinstance(batches, Iterator) else None  # its run empties the list
        self._batches = list(checked) if self._stream is None else []

    def __getstate__(self) -> dict[str, Any]:
        if self._stream is not None:
            raise UsageError("a Source of an iterator cannot be pickled; give it list(batches)")
        return self.__dict__

    def keys_for_job(self) -> dict[str, object]:
        digest = hashlib.blake2b(repr(self._schemas).encode(), digest_size=16)
        for batch in self._batches:
            for array in _arrays_of(batch):
                digest.update(array.data)
        return {"contents": digest.hexdigest()}

    def make_component(self, section: str) -> tuple[_core.Component, object]:
        if section != "source":
            raise UsageError(f"a Source goes under 'source', not '{section}'")
        if self._stream == []:
            raise UsageError(_USED_UP)
        feed = _Feed(self._stream) if self._stream else None
        collections = [(name, schema.to_plain()) for name, schema in self._schemas.items()]
        return _core.make_source(collections, self._batches, feed), feed


class _Feed:
    """Waits for the iterator on a thread of its own, so that the job can be stopped meanwhile."""

    def __init__(self, stream: list[Any]) -> None:
        self.has_ended = False
        self._wishes: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[_core.PlainBatch | BaseException | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=_fetch, args=(stream, self._wishes, self._answers), daemon=True)
        self._is_fetching = False
        weakref.finalize(self, self._wishes.put, False)

    def take(self) -> _core.PlainBatch | None:
        """The next batch, if it comes soon."""
        if self._thread.ident is None:
            self._thread.start()
        if not self._is_fetching:
            self._is_fetching = True
            self._wishes.put(True)
        try:
            answer = self._answers.get(timeout=_POLL_SECONDS)
        except queue.Empty:
            return None
        self._is_fetching = False
        if isinstance(answer, BaseException):
            raise answer
        self.has_ended = answer is None
        return answer


def _fetch(stream: list[Any], wishes: queue.SimpleQueue[bool], answers: queue.SimpleQueue[Any]) -> None:
    try:
        if not stream:
            raise UsageError(_USED_UP)
        batches = stream.pop()
        while wishes.get():
            answers.put(next(batches, None))
    except BaseException as error:
        answers.put(error)


def _arrays_of(batch: _core.PlainBatch) -> list[_core.Bytes]:
    ids, collections = batch
    return [ids, *(array for offsets, columns in collections for array in (offsets, *columns))]


def _check_batches(batches: Iterable[Any], schemas: Mapping[str, Schema]) -> Iterator[_core.PlainBatch]:
    kinds = set()
    for number, batch in enumerate(batches):
        ids, collections = _check_batch(number, batch, schemas)
        if collections[0][0].size > np.dtype(np.int64).itemsize:  # it has events
            kinds.add(ids.size > 0)
        if len(kinds) > 1:
            raise UsageError(f"batch {number} of the source: give the field 'event' in all batches, or in none")
        yield ids, collections


def _check_batch(number: int, batch: Any, schemas: Mapping[str, Schema]) -> _core.PlainBatch:
    try:
        given = {name: _rows_in(batch, name, schema) for name, schema in schemas.items()}
        if len({len(rows.offsets) for rows in given.values()}) > 1:
            raise Error("its collections have different numbers of events")
        offsets = {name: rows.offsets.astype(np.int64) for name, rows in given.items()}
        columns = {name: [column.copy() for column in schemas[name].to_bytes(rows.columns, len(rows))]
                   for name, rows in given.items()}
        _check_indices(schemas, offsets, columns)
        ids = _ids_in(batch, len(next(iter(offsets.values()))) - 1)
    except Error as error:
        raise UsageError(f"batch {number} of the source: {error}") from None
    return ids, [(offsets[name].view(np.uint8), columns[name]) for name in schemas]


def _check_indices(schemas: Mapping[str, Schema], offsets: Mapping[str, Array],
                   columns: Mapping[str, list[_core.Bytes]]) -> None:
    for name, schema in schemas.items():
        for column, data in zip(schema.columns, columns[name]):
            if not column.target:
                continue
            counts = [np.diff(offsets[other]) for other, target in schemas.items() if target.name == column.target]
            rows = np.max(counts, axis=0) if counts else np.full(len(offsets[name]) - 1, np.inf)
            if (stray := find_stray(column.from_bytes(data), offsets[name], rows)) is not None:
                raise Error(f"'{column.name}' of {name} has {stray}, which is no row of its event's "
                            f"{column.target}; an index counts within the event, and -1 is none")


def _ids_in(batch: Any, events: int) -> _core.Bytes:
    if isinstance(batch, Batch):
        return batch.ids.reshape(-1).view(np.uint8).copy()
    names = getattr(batch, "column_names", None) or getattr(batch, "fields", None) or batch.keys()
    if "run" in names and "event" not in names:
        raise Error("it has the field 'run' and no 'event'; give each event's identifier in its run too")
    if "event" not in names:
        return np.empty(0, np.uint8)
    given = {"run": batch["run"] if "run" in names else np.ones(events, np.uint64), "event": batch["event"]}
    for name, values in given.items():
        if isinstance(values, list | tuple) and all(isinstance(value, int) and 0 <= value < 2**64 for value in values):
            given[name] = np.array(values, np.uint64)  # NumPy would round large ones
    columns = [Column(name, np.dtype(np.uint64), 1, "", "").to_bytes(values, events) for name, values in given.items()]
    return np.column_stack([column.view(np.uint64) for column in columns]).reshape(-1).view(np.uint8)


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
