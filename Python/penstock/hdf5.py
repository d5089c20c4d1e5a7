"""Reads the files of Hdf5Output."""

from __future__ import annotations

import tomllib
import warnings
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import h5py
import numpy as np

from penstock import _core
from penstock.errors import Error
from penstock.events import Table
from penstock.schema import Array, Column, Product, Schema, products_of


def read_hdf5(path: Path) -> tuple[dict[str, Array], list[Table]]:
    # The framework's own reader refuses what is no such file, is from a newer release, or has damaged texts.
    reader = _core.JobFile.parse("source = {type = 'Hdf5Source', with_labels = true}", str(path))
    reader.set("source.path", bytes(path), Path.cwd())
    _core.Run(reader, [], [])
    file = h5py.File(path, "r")

    def read(dataset: Any) -> Array:
        try:
            values = np.asarray(dataset[()])
        except OSError as error:
            raise Error(f"'{path}' is damaged: {dataset.name}: {error}") from error
        if _is_wiped(dataset, values):
            raise Error(f"'{path}' is damaged: {dataset.name}: rows are all zero, against the attribute 'zero_chunks'")
        return values

    def table_of(product: Product, group: Any) -> Table:
        offsets = read(group["offsets"]).astype(np.int64)
        lengths = {len(group[column.name]) for column in product.schema.columns}
        if offsets[0] != 0 or (np.diff(offsets) < 0).any() or lengths != {offsets[-1]}:
            raise Error(f"'{path}' is damaged: the offsets of {product.name} do not fit its rows")
        return Table(product, offsets, lambda column: read(group[column]))

    ids = {name: read(file["events"][name]) for name in ("number", "run", "event")}
    groups = {unquote(name): group for name, group in file["products"].items()}
    products = {name: _product_of(name, group) for name, group in groups.items()}
    if not all(product.short_name for product in products.values()):
        wiring = _wiring_of(_texts(file.attrs["job"])[0], path)
        products = {name: wiring[name] if name in wiring and _fits(wiring[name], product)
                    else replace(product, short_name=_short_name_among(products.values(), product))
                    for name, product in products.items()}
    return ids, [table_of(products[name], group) for name, group in groups.items()]


def _is_wiped(dataset: Any, values: Array) -> bool:
    """A chunk of zeros matches a checksum of zeros."""
    if dataset.compression or not dataset.chunks or dataset.attrs.get("zero_chunks", 1) > 0:
        return False
    rows = dataset.chunks[0]
    return any(not values[first:first + rows].view(np.uint8).any() for first in range(0, len(values), rows))


def _product_of(name: str, group: Any) -> Product:
    datasets = {column: group[column] for column in _texts(group.attrs["columns"])}
    schema = Schema(_texts(group.attrs["collection"])[0], tuple(map(_column_of, datasets.values())))
    targets = {column: _texts(dataset.attrs["target_product"])[0]
               for column, dataset in datasets.items() if "target_product" in dataset.attrs}
    return Product(name, schema, targets, _texts(group.attrs.get("inputs", [])),
                   _texts(group.attrs.get("short_name", ""))[0])


def _short_name_among(stored: Iterable[Product], product: Product) -> str:
    """As a job would name it, as far as the stored products tell."""
    others = [other for other in stored if other is not product]
    rivals = [other for other in others if other.label == product.label
              and (product.schema.only_links or not other.schema.only_links)]
    if product.label == "source":
        name = product.name.removeprefix("source.").replace(".", "_")
        is_free = all(name != other.label for other in others)
    else:
        name, is_free = product.label, product.output == product.label or not rivals
    return name if is_free and name not in ("number", "run", "event") else product.name.replace(".", "_")


def _fits(known: Product, stored: Product) -> bool:
    """The plugin may have changed since the file was written."""
    return [replace(column, unit="") for column in known.schema.columns] == list(stored.schema.columns)


def _texts(attribute: Any) -> list[str]:
    return [text.decode() if isinstance(text, bytes) else str(text) for text in np.atleast_1d(attribute)]


def _column_of(dataset: Any) -> Column:
    width = dataset.shape[1] if dataset.ndim == 2 else 1
    target = _texts(dataset.attrs.get("target", ""))[0]
    return Column(dataset.name.rpartition("/")[2], dataset.dtype, width, target=target)


def _wiring_of(job: str, path: object) -> dict[str, Product]:
    """A file of 0.1.0 does not say which product an index points into, so its job has to."""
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
                      stacklevel=4)
        return {}
