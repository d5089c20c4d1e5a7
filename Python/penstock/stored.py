"""Opens a file of events, whatever its format."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from penstock.errors import Error, UsageError
from penstock.root import is_root_file, read_root

if TYPE_CHECKING:
    import awkward as ak


def open(path: str | os.PathLike[str], *, links: bool = True) -> ak.Array:
    """The events of an HDF5 or ROOT file, in the form of Job.arrays. A column is read when it is first used."""
    from penstock.events import to_awkward
    from penstock.hdf5 import read_hdf5

    file = Path(path)
    if not file.is_file():
        if Path(f"{file}.partial").exists():
            raise Error(f"cannot read '{path}': the job that writes it has not finished")
        raise UsageError(f"'{path}' is no file. To open several as one, join them with `penstock merge`")
    ids, tables = read_root(file) if is_root_file(file) else read_hdf5(file)
    return to_awkward(ids, tables, links=links, lazy=True)
