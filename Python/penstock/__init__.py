"""Streams events through CPU and GPU modules. The manual is in share/doc/penstock, beside this file."""

import importlib
import warnings
from typing import TYPE_CHECKING

from penstock import _core
from penstock.batches import Batch, Rows
from penstock.device import DeviceRows
from penstock.errors import Error, UsageError, WorkLeftUndone
from penstock.functions import Filter, Module
from penstock.job import Job, describe, shipped
from penstock.root_writer import to_root
from penstock.source import Source
from penstock.stored import open
from penstock.summary import Summary

__version__ = _core.version
__all__ = [
    "Batch",
    "DeviceRows",
    "Error",
    "Filter",
    "Job",
    "Module",
    "Rows",
    "Source",
    "Summary",
    "UsageError",
    "WorkLeftUndone",
    "describe",
    "open",
    "shipped",
    "to_root",
]

if TYPE_CHECKING:
    from penstock import linalg as linalg
else:
    def __getattr__(name):
        # Not every build has it.
        if name == "linalg":
            return importlib.import_module("penstock.linalg")
        raise AttributeError(f"module 'penstock' has no attribute '{name}'")

for _problem in _core.load_plugins():
    warnings.warn(_problem, stacklevel=2)
