"""Kernel ridge regression as a scikit-learn estimator. Each fit and prediction is a run of jobs/ridge.toml."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

try:
    from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
    from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data
except ImportError as error:
    raise ImportError("KernelRidge needs scikit-learn 1.6 or later: pip install -U scikit-learn") from error

from penstock.errors import Error
from penstock.job import Job, shipped
from penstock.linalg.arrays import AnyArray, to_host

Floats = NDArray[np.floating[Any]]

_FIRST_CENTRES = 500
# With fewer points for each centre, the passes cost more than the exact solution.
_LEAST_POINTS_FOR_CENTRE = 4


class _Fit(NamedTuple):
    centres: Floats
    coefficients: Floats
    predictions: Floats


class KernelRidge(MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """scikit-learn's KernelRidge(kernel="rbf"), also for many more points, and on a GPU if there is one.

    Parameters
    ----------
    alpha : the penalty, as in scikit-learn. It is positive.
    kernel : only "rbf", exp(-gamma |x - y|²).
    gamma : one value, or one for each feature. None is 1 / features.
    n_centres : how many points to draw as centres. None doubles them until the fit settles, or else takes all.
    tol : it has settled when that changes its values by less than this share of the targets' deviation, in rms.
    precision : of a fit on drawn centres. "float32" is many times faster on a GPU, and smooths a little more.
    random_state : for drawing the centres.
    process : keys of a job's [process], such as {"backend": "cpu"} or {"devices": [0, 1], "memory": "8GiB"}.

    Attributes
    ----------
    centres_, dual_coef_ : the model is the sum of dual_coef_[j] * kernel(x, centres_[j]).
    """

    def __init__(self, alpha: float = 1.0, *, kernel: Literal["rbf"] = "rbf", gamma: ArrayLike | None = None,
                 n_centres: int | None = None, tol: float = 1e-3, precision: Literal["float64", "float32"] = "float64",
                 random_state: int | np.random.RandomState | None = 0,
                 process: Mapping[str, Any] | None = None) -> None:
        self.alpha = alpha
        self.kernel = kernel
        self.gamma = gamma
        self.n_centres = n_centres
        self.tol = tol
        self.precision = precision
        self.random_state = random_state
        self.process = process

    def fit(self, X: AnyArray, y: AnyArray) -> Self:
        self._check_parameters()
        points, targets = validate_data(self, to_host(X), to_host(y), dtype=(np.float64, np.float32), multi_output=True,
                                        y_numeric=True)
        if not isinstance(targets, np.ndarray):
            raise TypeError("y is sparse, and must be dense; pass y.toarray()")
        sigma = self._widths(points.shape[1])
        model = {"sigma": sigma, "penalty": float(self.alpha) / len(points)}
        fit = self._fit_on_some(points, targets, model) or self._fit_on_all(points, targets, model)
        self.centres_, self.dual_coef_, self._sigma = fit.centres.astype(np.float64), fit.coefficients, sigma
        return self

    def predict(self, X: AnyArray) -> Floats:
        """A NumPy array in float64, which is also the arithmetic."""
        check_is_fitted(self)
        queries = validate_data(self, to_host(X), dtype=np.float64, reset=False)
        return self._evaluate(queries, self.centres_, self.dual_coef_, self._sigma)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "dual_coef_")

    def _check_parameters(self) -> None:
        def is_positive(value: Any, kind: type = Real) -> bool:
            return bool(isinstance(value, kind) and 0 < value < np.inf)  # type: ignore[operator]

        for name, is_right, wanted in (
                ("alpha", is_positive(self.alpha), "one positive number"),
                ("kernel", self.kernel == "rbf", "'rbf', the only one"),
                ("n_centres", self.n_centres is None or is_positive(self.n_centres, Integral), "None or a count"),
                ("tol", is_positive(self.tol) and self.tol < 1, "between 0 and 1"),
                ("precision", self.precision in ("float64", "float32"), "'float64' or 'float32'")):
            if not is_right:
                raise ValueError(f"{name} is {getattr(self, name)!r}, and must be {wanted}")

    def _widths(self, features: int) -> Floats:
        gamma = np.asarray(1 / features if self.gamma is None else self.gamma)
        if (gamma.dtype.kind not in "fiu" or gamma.shape not in ((), (features,))
                or not ((gamma > 1e-30) & (gamma < 1e29)).all()):
            raise ValueError(f"gamma is {self.gamma!r}, and must be None, a number between 1e-30 and 1e29, or one for "
                             f"each of the {features} features")
        return np.atleast_1d(np.sqrt(0.5 / gamma.astype(np.float64)))

    def _fit_on_some(self, points: Floats, targets: Floats, model: dict[str, Any]) -> _Fit | None:
        """None if it takes all points as centres."""
        if len(points) <= (self.n_centres or 2 * _FIRST_CENTRES * _LEAST_POINTS_FOR_CENTRE):
            return None
        model = model | {"max_residual": self.tol / 100}
        drawn = check_random_state(self.random_state).permutation(len(points))
        with _RidgeJob(self.process, self.precision, points=points, targets=targets) as job:
            if self.n_centres is not None:
                return job.fit(model, centres=points[drawn[:self.n_centres]])
            return self._settle(job, points, targets, model, drawn)

    def _fit_on_all(self, points: Floats, targets: Floats, model: dict[str, Any]) -> _Fit:
        with _RidgeJob(self.process, "float64", points=points, targets=targets) as job:
            return job.fit(model | {"exact": True})

    def _settle(self, job: _RidgeJob, points: Floats, targets: Floats, model: dict[str, Any],
                drawn: NDArray[np.intp]) -> _Fit | None:
        """Doubles the centres, which are the first of `drawn`, until that no longer changes the fit."""
        wanted = targets.reshape(len(targets), -1).astype(np.float64)
        # A constant target has only its size to be measured against.
        units = np.where(np.ptp(wanted, axis=0) > 0, wanted.std(axis=0), np.where(wanted[0] != 0, abs(wanted[0]), 1))
        count, before = _FIRST_CENTRES, None
        while count * _LEAST_POINTS_FOR_CENTRE <= len(points):
            # About as many passes as the exact solution would cost.
            patience = int(np.clip(len(points)**2 / count / 1000, 100, 1000))
            try:
                fit = job.fit(model | {"patience": patience}, centres=points[drawn[:count]])
            except Error as error:
                if "above source.max_residual" not in str(error):
                    raise
                count *= 2  # more centres also make a better preconditioner
                continue
            misses = (wanted - fit.predictions.reshape(wanted.shape)) / units
            if before is not None and np.mean((misses - before)**2, axis=0).max() <= self.tol**2:
                return fit
            # Chance would pass over a few lonely points every time, and the fit would seem to have settled.
            company = self._evaluate(points, fit.centres, np.ones(count), model["sigma"])
            neediest = np.argsort(-((misses**2).sum(axis=1) / (1 + company)**2)[drawn[count:]])[:count // 8] + count
            drawn = np.concatenate([drawn[:count], drawn[neediest], np.delete(drawn, neediest)[count:]])
            count, before = 2 * count, misses
        return None

    def _evaluate(self, queries: Floats, centres: Floats, coefficients: Floats, sigma: Floats) -> Floats:
        with _RidgeJob(self.process, "float64", queries=queries, centres=centres, coefficients=coefficients) as job:
            return job.run({"sigma": sigma}, "predictions")[0]


class _RidgeJob:
    """The job, with its arrays as files in a temporary folder."""

    def __init__(self, process: Mapping[str, Any] | None, precision: str, **inputs: Floats) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="penstock-")
        self._precision = precision
        self._job = Job.load(shipped("ridge.toml"), {"source": self._save(inputs), "process": process or {}})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._folder.cleanup()

    def run(self, source: Mapping[str, Any], *outputs: str) -> list[Floats]:
        folder = tempfile.mkdtemp(dir=self._folder.name)
        paths = {f"{name}_path": Path(folder, f"{name}.npy") for name in outputs}
        self._job.with_settings({"source": source, "outputs.fit": paths}).run()
        return [np.load(path) for path in paths.values()]

    def fit(self, source: dict[str, Any], **inputs: Floats) -> _Fit:
        try:
            return _Fit(*self.run(source | self._save(inputs), *_Fit._fields))
        except Error as error:
            error.add_note("In KernelRidge the penalty is alpha / points, and a larger gamma is a smaller sigma. A "
                           "larger alpha or tol needs fewer steps and centres, and n_centres fixes their number.")
            raise

    def _save(self, inputs: Mapping[str, Floats]) -> dict[str, Path]:
        folder = tempfile.mkdtemp(dir=self._folder.name)
        for name, array in inputs.items():
            np.save(Path(folder, f"{name}.npy"), array.astype(self._precision, copy=False))
        return {f"{name}_file": Path(folder, f"{name}.npy") for name in inputs}
