"""A job: a file or values, and the ways to run it."""

from __future__ import annotations

import copy
import html
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from penstock import _core
from penstock.errors import UsageError
from penstock.functions import Module
from penstock.running import Batches, run_to_end
from penstock.schema import Array
from penstock.source import Source
from penstock.summary import Summary

if TYPE_CHECKING:
    import awkward as ak

Settings = Mapping[str, Any]
Lent = tuple[_core.Component, object]  # with what it borrows from


def shipped(name: str) -> Path:
    """The path of a job file that comes with Penstock, such as "pixel.toml"."""
    return Path(__file__).parent / "share" / "penstock" / "jobs" / name


def describe(name: str = "") -> str:
    """The keys and outputs of a type, or of "process"; with no name, the list of types."""
    return _core.describe_type(name) if name else _core.describe_types()


class _Run(_core.Run):
    def __init__(self, file: _core.JobFile, components: list[Lent], keep: list[str], on_device: bool = False) -> None:
        super().__init__(file, [component for component, _ in components], keep, on_device)
        self._lenders = [lender for _, lender in components]


class Job:
    """Its settings never change, and each run reads its file anew. It can be pickled.

    Settings are keys of a job file, with dots or as nested mappings. In place of a section, they may give a Source, a
    Module or a Filter, or None to drop it. A relative path starts from the working directory of the call that gives it.
    """

    def __init__(self, settings: Settings | None = None) -> None:
        self._path: Path | None = None
        self._settings = _flatten(settings)

    @classmethod
    def load(cls, path: str | os.PathLike[str], settings: Settings | None = None) -> Job:
        job = cls(settings)
        job._path = Path(path).absolute()
        job._build()
        return job

    def with_settings(self, settings: Settings) -> Job:
        changed = copy.copy(self)
        changed._settings = self._settings + _flatten(settings)
        return changed

    def shards(self, count: int) -> list[Job]:
        """Independent jobs that share this one's events."""
        if count < 1 or any(key == "process.shard" for key, _, _ in self._settings):
            raise UsageError("ask for one shard or more, of a job that is no shard itself")
        return [self.with_settings({"process.shard": f"{index}/{count}"}) for index in range(count)]

    def check(self) -> str:
        """Raises UsageError with all faults of the job, or says where each module would run."""
        return _Run(*self._build(), []).placement()

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Writes a job file for `penstock run`, with absolute paths."""
        file, components = self._build()
        if components:
            raise UsageError("a job with Python's arrays or functions cannot be a job file; pickle it instead")
        text = file.write_out()
        with open(path, "w" if overwrite else "x", encoding="utf-8") as saved:
            saved.write(text)

    def run(self) -> Summary:
        return run_to_end(_Run(*self._build(), []))

    def batches(self, keep: str | Sequence[str], *, on_device: bool = False) -> Batches:
        """Runs the job, and gives the collections that `keep` names, each by a label or "label.output".

        With `on_device`, those that a GPU has made stay there, as columns for torch.from_dlpack or cupy.from_dlpack.
        """
        names = [keep] if isinstance(keep, str) else list(keep)
        if not names:
            raise UsageError("name at least one collection in `keep`")
        return Batches(_Run(*self._build(), names, on_device))

    def arrays(self, keep: str | Sequence[str], *, links: bool = True) -> ak.Array:
        """The same as one Awkward array of events. With `links`, an index becomes the row that it names."""
        from penstock.events import Table, to_awkward

        batches = self.batches(keep)
        ids = [np.empty((0, 3), np.uint64)]
        counts = {name: [np.zeros(1, np.int64)] for name in batches.products}
        pieces: dict[str, dict[str, list[Array]]] = {
            name: {column.name: [np.empty(column.shape(0), column.dtype)] for column in product.schema.columns}
            for name, product in batches.products.items()}
        for batch in batches:
            ids.append(np.column_stack([batch.numbers, batch.ids]))
            for name, columns in pieces.items():
                rows = batch[name]
                counts[name].append(np.diff(rows.offsets))
                for column, copies in columns.items():
                    copies.append(rows[column].copy())
        tables = [Table(product, np.cumsum(np.concatenate(counts[name])),
                        {column: np.concatenate(pieces[name].pop(column)) for column in list(pieces[name])}.__getitem__)
                  for name, product in batches.products.items()]
        return to_awkward(dict(zip(("number", "run", "event"), np.concatenate(ids).T)), tables, links=links, lazy=False)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self.check())}</pre>"

    def _build(self) -> tuple[_core.JobFile, list[Lent]]:
        file = _core.JobFile.read(self._path) if self._path else _core.JobFile.parse("", "the job")
        components: dict[str, Lent] = {}
        for key, value, folder in self._settings:
            if value is not None and not isinstance(value, Source | Module):
                file.set(key, _plain(key, value), folder)
                continue
            if not file.remove(key) and value is None:
                raise UsageError(f"None drops a whole section, and the job has no [{key}]")
            components.pop(key, None)
            if value is not None:
                components[key] = value.make_component(key)
                for name, own in value.keys_for_job().items():
                    file.set(f"{key}.{name}", _plain(key, own), folder)
        return file, list(components.values())


def _flatten(settings: Settings | None) -> list[tuple[str, Any, Path]]:
    def walk(mapping: Settings, prefix: str) -> Iterator[tuple[str, Any, Path]]:
        for key, value in mapping.items():
            if isinstance(value, Mapping):
                yield from walk(value, f"{prefix}{key}.")
            else:
                yield f"{prefix}{key}", copy.deepcopy(value) if isinstance(value, list | np.ndarray) else value, Path.cwd()

    # Giving a section another type clears it, so that comes before its other keys.
    flat = list(walk(settings or {}, ""))
    for index in [index for index, (key, _, _) in enumerate(flat) if key.endswith(".type")]:
        section = flat[index][0].removesuffix("type")
        flat.insert(next(first for first, (key, _, _) in enumerate(flat) if key.startswith(section)), flat[index])
        del flat[index + 1]
    return flat


def _plain(key: str, value: object) -> object:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, str | os.PathLike):
        return os.fsencode(value)
    if isinstance(value, list | tuple | range):
        return [_plain(key, element) for element in value]
    if isinstance(value, float) or (isinstance(value, int) and -2**63 <= value < 2**63):
        return value
    raise UsageError(f"the setting {key} is {value!r}; give a number of up to 64 bits, text, a path, or a list of those")
