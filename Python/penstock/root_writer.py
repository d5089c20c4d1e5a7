"""Writes the layout of RootOutput through uproot, so without ROOT."""

from __future__ import annotations

import contextlib
import glob
import json
import os
import re
import secrets
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np

from penstock import _core
from penstock.batches import Batch
from penstock.errors import Error, UsageError
from penstock.job import Job
from penstock.root import EVENTS, FORMAT, FORMAT_VERSION, IDS, RECORD, digest_of, field_name_of, is_root_file
from penstock.schema import Array, Product
from penstock.summary import Summary

_CLUSTER_BYTES = 16 << 20
_COMPRESSION = 1


def to_root(job: Job, path: str | os.PathLike[str], keep: str | Sequence[str], *, overwrite: bool = False) -> Summary:
    """Runs the job, and stores the collections that `keep` names as RootOutput would. The file appears whole or not at
    all. With `overwrite` it replaces a ROOT file, unless the job reads that."""
    import uproot

    target = Path(path).resolve()
    job_file, components = job._build()
    text = "" if components else job_file.write_out()
    _require_free(target, overwrite, _inputs_of(job_file))
    with contextlib.closing(job.batches(keep)) as batches, _published(target, overwrite) as scratch:
        products = list(batches.products.values())
        _require_storable(products)
        with uproot.recreate(scratch, compression=uproot.ZSTD(_COMPRESSION)) as file:
            events = _Events(file, products)
            for batch in batches:
                events.add(batch)
            events.flush()
            summary = batches.summary
            assert summary is not None
            record = _record_of(text, products, summary, events.clusters)
            file.mkrntuple(RECORD, {"none": np.dtype(np.uint8)}, json.dumps(record))
    return summary


def _inputs_of(job: _core.JobFile) -> list[Path]:
    names = [str(folder / path.expanduser()) for folder, path in job.source_paths()]
    return [Path(match) for name in names for match in (name, *glob.glob(name))]


def _require_free(target: Path, overwrite: bool, inputs: list[Path]) -> None:
    if not target.exists():
        return
    if not overwrite:
        raise UsageError(f"'{target}' exists; choose another path, or replace it with overwrite=True")
    if any(path.exists() and path.samefile(target) for path in inputs):
        raise UsageError(f"'{target}' is an input of the job; choose another path")
    if not target.is_file() or (target.stat().st_size > 0 and not is_root_file(target)):
        raise UsageError(f"'{target}' exists and is no ROOT file; choose another path")


def _require_storable(products: list[Product]) -> None:
    fields = [field_name_of(product) for product in products]
    for field, product in zip(fields, products):
        if fields.count(field) > 1:
            raise UsageError(f"two products would be the field '{field}'; rename the module of {product.name}")
        for column in product.schema.columns:
            if re.search(r"^$|[. /\\\x00-\x1f]", column.name):
                raise UsageError(f"RNTuple allows no dot, space or slash in '{column.name}' of {product.name}; rename it")
            if column.dtype.kind == "f" and column.dtype.itemsize not in (4, 8):
                raise UsageError(f"the column '{column.name}' of {product.name} is of {column.dtype}, which RNTuple "
                                 "cannot hold")


@contextlib.contextmanager
def _published(target: Path, overwrite: bool) -> Iterator[IO[bytes]]:
    scratch = target.with_name(f".penstock-{secrets.token_hex(8)}.partial")
    try:
        with scratch.open("xb+") as file:
            if target.exists():
                shutil.copymode(target, scratch)
            # uproot closes what it is given.
            with open(file.fileno(), "rb+", closefd=False) as lent:
                yield lent
            os.fsync(file.fileno())
        if not overwrite and os.path.lexists(target):
            kept = scratch.rename(target.with_stem(f"{target.stem}-{secrets.token_hex(4)}"))
            raise Error(f"'{target}' has appeared meanwhile, so the events are in '{kept}'")
        scratch.replace(target)
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    except OSError as error:
        raise Error(f"cannot write '{target}': {error.strerror or error}") from error
    finally:
        scratch.unlink(missing_ok=True)


class _Events:
    """Gathers batches, and writes a cluster whenever it has enough of them."""

    def __init__(self, file: Any, products: list[Product]) -> None:
        self.clusters: list[dict[str, Any]] = []
        self._products = products
        self._start_cluster()
        self._ntuple = file.mkrntuple(EVENTS, self._take_cluster()[0].layout.form)

    def _start_cluster(self) -> None:
        self._bytes = 0
        self._ids = [np.empty((0, len(IDS)), np.uint64)]
        self._counts: list[list[Array]] = [[np.zeros(1, np.int64)] for _ in self._products]
        self._columns: list[list[list[Array]]] = [
            [[np.empty(column.shape(0), column.dtype)] for column in product.schema.columns]
            for product in self._products]

    def add(self, batch: Batch) -> None:
        self._ids.append(np.column_stack([batch.numbers, batch.ids]))
        self._bytes += self._ids[-1].nbytes
        for product, counts, columns in zip(self._products, self._counts, self._columns):
            rows = batch[product.short_name]
            counts.append(np.diff(rows.offsets))
            for column, pieces in zip(product.schema.columns, columns):
                pieces.append(rows[column.name].copy())
                self._bytes += pieces[-1].nbytes
        if self._bytes >= _CLUSTER_BYTES:
            self.flush()

    def flush(self) -> None:
        events, record = self._take_cluster()
        if len(events) > 0:
            self._ntuple.extend(events)
            self.clusters.append(record)

    def _take_cluster(self) -> tuple[Any, dict[str, Any]]:
        import awkward as ak

        def field_of(values: Array, unit: str = "") -> Any:
            flat = ak.contents.NumpyArray(values.reshape(-1))
            shaped = flat if values.ndim == 1 else ak.contents.RegularArray(flat, values.shape[1])
            return shaped.copy(parameters={"__doc__": unit})

        ids = np.concatenate(self._ids).T.copy()
        fields = dict(zip(IDS, map(field_of, ids)))
        listed = []
        for product, counts, pieces in zip(self._products, self._counts, self._columns):
            offsets = np.cumsum(np.concatenate(counts))
            columns = {column: np.concatenate(own) for column, own in zip(product.schema.columns, pieces)}
            rows = ak.contents.RecordArray([field_of(values, column.unit) for column, values in columns.items()],
                                           [column.name for column in columns])
            fields[field_name_of(product)] = ak.contents.ListOffsetArray(
                ak.index.Index64(offsets), rows, parameters={"__doc__": product.schema.name})
            listed.append({"rows": int(offsets[-1]), "offsets": digest_of(offsets),
                           "columns": [digest_of(values) for values in columns.values()]})
        self._start_cluster()
        events = ak.Array(ak.contents.RecordArray(list(fields.values()), list(fields)))
        return events, {"events": len(events), "ids": [digest_of(values) for values in ids], "products": listed}


def _record_of(job: str, products: list[Product], summary: Summary, clusters: list[dict[str, Any]]) -> dict[str, Any]:
    kept = {product.name for product in products}
    return {
        "format": FORMAT, "format_version": FORMAT_VERSION, "penstock_version": _core.version, "job": job,
        "identity": "", "shard": 0, "shards": 1, "compression": _COMPRESSION, "hardware": [],
        "products": [{
            "name": product.name, "short_name": product.short_name, "collection": product.schema.name,
            "columns": [{"name": column.name, "type": column.dtype.name, "width": column.width, "unit": column.unit,
                         "target": column.target} for column in product.schema.columns],
            "targets": {column: target for column, target in product.targets.items() if target in kept},
            "inputs": [name for name in product.inputs if name in kept],
        } for product in products],
        "skipped": [event | {"job": 0} for event in summary.skipped], "skipped_earlier": [], "rejected": {},
        "clusters": clusters,
    }
