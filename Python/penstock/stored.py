"""Reads the files of Hdf5Output."""

from __future__ import annotations

import os
import tomllib
import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import numpy as np

from penstock import _core
from penstock.errors import Error, UsageError
from penstock.schema import Array, Column, Product, Schema, products_of, with_short_names

if TYPE_CHECKING:
    import awkward as ak


def open(path: str | os.PathLike[str], *, links: bool = True) -> ak.Array:
    """The file's events, in the form of Job.arrays. A column is read when it is first used."""
    import h5py

    from penstock.events import Table, to_awkward

    # The framework's own reader refuses what is no such file, is from a newer release, or has damaged texts.
    reader = _core.JobFile.parse("source = {type = 'Hdf5Source', with_labels = true}", os.fspath(path))
    reader.set("source.path", os.fsencode(path), Path.cwd())
    _core.Run(reader, [], [])

    if not Path(path).is_file():
        raise UsageError(f"'{path}' names several files; open each, or join them with `penstock merge`")
    file = h5py.File(path, "r")

    def read(dataset: Any) -> Array:
        try:
            return np.asarray(dataset[()])
        except OSError as error:
            raise Error(f"'{path}' is damaged: {dataset.name}: {error}") from error

    def product_of(name: str, group: Any) -> Product:
        columns = (_column_of(group[column]) for column in _texts(group.attrs["columns"]))
        return Product(name, Schema(_texts(group.attrs["collection"])[0], tuple(columns)), {})

    def table_of(product: Product, group: Any) -> Table:
        offsets = read(group["offsets"]).astype(np.int64)
        lengths = {len(group[column.name]) for column in product.schema.columns}
        if offsets[0] != 0 or (np.diff(offsets) < 0).any() or lengths != {offsets[-1]}:
            raise Error(f"'{path}' is damaged: the offsets of {product.name} do not fit its rows")
        return Table(product, offsets, lambda column: read(group[column]))

    wiring = _wiring_of(_texts(file.attrs["job"])[0], path)
    ids = {name: read(file["events"][name]) for name in ("number", "run", "event")}
    groups = {unquote(name): group for name, group in file["products"].items()}
    stored = with_short_names(product_of(name, group) for name, group in groups.items())
    tables = [table_of(wiring[name] if name in wiring and _fits(wiring[name], stored[name]) else stored[name], group)
              for name, group in groups.items()]
    return to_awkward(ids, tables, links=links, lazy=True)


def _fits(known: Product, stored: Product) -> bool:
    """The plugin may have changed since the file was written."""
    return [replace(column, unit="") for column in known.schema.columns] == list(stored.schema.columns)


def _texts(attribute: Any) -> list[str]:
    return [text.decode() if isinstance(text, bytes) else str(text) for text in np.atleast_1d(attribute)]


def _column_of(dataset: Any) -> Column:
    width = dataset.shape[1] if dataset.ndim == 2 else 1
    return Column(dataset.name.rpartition("/")[2], dataset.dtype, width, target=_texts(dataset.attrs.get("target", ""))[0])


def _wiring_of(job: str, path: object) -> dict[str, Product]:
    """Only the job that wrote a file knows which product an index points into."""
    file = _core.JobFile.parse(job, f"the job in {path}")
    sections = tomllib.loads(job)
    file.remove("process")  # with its plugins: opening a file loads no code that the file names
    for label in sections.get("outputs", {}):
        file.remove(f"outputs.{label}")
    known = {"source", *sections.get("conditions", {})}
    modules = sections.get("modules", {})
    for label, keys in modules.items():  # each is after those that it reads
        named = {value.partition(".")[0] for key, value in keys.items() if key != "when" and isinstance(value, str)}
        if _core.has_type(keys["type"]) and named & set(modules) - {label} <= known:
            known.add(label)
            file.set(f"modules.{label}.when", [], Path.cwd())
        else:
            file.remove(f"modules.{label}")
    try:
        return products_of(_core.Run(file, [], []))
    except Error as error:
        warnings.warn(f"the links in '{path}' stay row numbers, since its job cannot be checked here: {error}",
                      stacklevel=3)
        return {}
