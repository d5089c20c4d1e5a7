"""Cholesky factors, triangular and banded solves, and kernel ridge regression, on NumPy, CuPy and PyTorch arrays."""

import importlib
import importlib.util
from typing import TYPE_CHECKING

from numpy.linalg import LinAlgError

if importlib.util.find_spec("penstock._linalg") is None:
    raise ImportError("this Penstock was built without its plugin Linalg; install OpenBLAS (libopenblas-dev and "
                      "liblapacke-dev), and then Penstock again", name=__name__)

from penstock.linalg.columns import solve_columns
from penstock.linalg.contexts import Context, release_memory
from penstock.linalg.dense import cho_factor, cho_solve, cholesky, lauum, solve_triangular

__all__ = [
    "Context",
    "LinAlgError",
    "cho_factor",
    "cho_solve",
    "cholesky",
    "lauum",
    "release_memory",
    "solve_columns",
    "solve_triangular",
]

if TYPE_CHECKING:
    from penstock.linalg.ridge import KernelRidge as KernelRidge
else:
    def __getattr__(name):
        # It needs scikit-learn, which is optional, and slow to import.
        if name == "KernelRidge":
            return importlib.import_module("penstock.linalg.ridge").KernelRidge
        raise AttributeError(f"module 'penstock.linalg' has no attribute '{name}'")
