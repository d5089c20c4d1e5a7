"""penstock.linalg.KernelRidge against scikit-learn's own. It runs on a GPU if there is one."""

import pickle
import tempfile
from pathlib import Path

import numpy as np
import penstock
import pytest

pytest.importorskip("sklearn", reason="needs scikit-learn")
pytest.importorskip("penstock.linalg", reason="needs the plugin Linalg", exc_type=ImportError)

from penstock.linalg import KernelRidge  # noqa: E402
from sklearn import kernel_ridge  # noqa: E402
from sklearn.metrics.pairwise import rbf_kernel  # noqa: E402
from sklearn.model_selection import GridSearchCV  # noqa: E402
from sklearn.pipeline import make_pipeline  # noqa: E402
from sklearn.preprocessing import StandardScaler  # noqa: E402
from sklearn.utils.estimator_checks import check_estimator  # noqa: E402


def make_data(count, features, seed=1):
    random = np.random.default_rng(seed)
    points = random.standard_normal((count, features))
    return points, np.sin(points).sum(1) + 0.1 * random.standard_normal(count)


def error_of(model, points, targets, **options):
    """Against scikit-learn's, at the points and at others like them; in rms, as a share of the targets' deviation."""
    exact = kernel_ridge.KernelRidge(kernel="rbf", **options).fit(points.astype(np.float64), targets.astype(np.float64))
    queries = np.vstack([points[:300], make_data(300, points.shape[1], seed=2)[0]])
    found, expected = model.predict(queries), exact.predict(queries)
    assert found.shape == expected.shape
    return np.max(np.sqrt(np.mean((found - expected)**2, axis=0)) / np.where(targets.std(0) > 0, targets.std(0), 1))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_it_passes_the_estimator_checks():
    results = check_estimator(KernelRidge())
    # scikit-learn leaves that one out unless SciPy was imported under SCIPY_ARRAY_API=1.
    assert {result["check_name"] for result in results if result["status"] != "passed"} <= {"check_array_api_input"}
    assert len(results) > 40


@pytest.mark.parametrize("count", [1, 2, 300])
@pytest.mark.parametrize("options", [
    {}, {"alpha": 1e6}, {"alpha": 1e-6, "gamma": 1e-3}, {"alpha": 1e-10, "gamma": 100}])
def test_small_data_give_the_exact_model(count, options):
    points, targets = make_data(count, 3)
    points[-1] = points[0] + 0.1 * (count > 1)
    for x, y in ((points, targets), (np.asfortranarray(points, np.float32), targets[:, None].astype(np.float32)),
                 (points, np.column_stack([1e-30 * targets, 0 * targets, np.round(targets)]))):
        assert error_of(KernelRidge(**options).fit(x, y), x, y, **options) < 1e-6


@pytest.mark.parametrize(("features", "options", "centres"), [
    (2, {}, 1000),
    (2, {"precision": "float32", "tol": 1e-2}, 1000),
    (8, {"gamma": 1}, 4100),  # it does not settle
    (2, {"alpha": 1e-5}, 4100),  # it does not converge
])
def test_more_data_get_the_centres_that_they_need(features, options, centres):
    points, targets = make_data(4100, features)
    model = KernelRidge(**options).fit(points, targets)
    assert len(model.centres_) == centres
    shared = {key: options[key] for key in options.keys() & {"alpha", "gamma"}}
    assert error_of(model, points, targets, **shared) < (model.tol if centres < len(points) else 1e-6)


def test_points_whose_kernel_would_not_fit_in_memory_of_which_a_few_are_lonely():
    """Repeating a point is the same as giving it that weight."""
    points, targets = make_data(300, 1)
    points, repeats = np.tanh(points / 2), np.full(300, 30)
    points[:3, 0], repeats[:3] = [10, 20, 30], 1
    model = KernelRidge(process={"memory": "256MiB"}).fit(points.repeat(repeats, 0), targets.repeat(repeats))
    expected = kernel_ridge.KernelRidge(kernel="rbf").fit(points, targets, repeats).predict(points)
    np.testing.assert_allclose(model.predict(points), expected, atol=1e-3)


def test_chosen_centres_and_a_gamma_for_each_feature_give_the_direct_solution():
    points, targets = make_data(500, 3)
    gamma = np.array([2, 0.5, 0.1])
    model = KernelRidge(0.1, gamma=gamma, n_centres=40).fit(points, targets)
    kernel, of_centres = (rbf_kernel(x * gamma**0.5, model.centres_ * gamma**0.5, 1) for x in (points, model.centres_))
    expected = kernel @ np.linalg.solve(kernel.T @ kernel + 0.1 * of_centres, kernel.T @ targets)
    np.testing.assert_allclose(model.predict(points), expected, atol=1e-3)
    np.testing.assert_allclose(model.predict(points), kernel @ model.dual_coef_, atol=1e-10)
    first = model.centres_
    assert first.shape == (40, 3) and (model.fit(points, targets).centres_ == first).all()
    assert (model.set_params(random_state=1).fit(points, targets).centres_ != first).any()


def test_a_search_over_a_pipeline_finds_what_it_finds_with_scikit_learns_and_pickles(monkeypatch):
    points, targets = make_data(120, 2)
    Path("temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(Path("temporary").absolute()))
    grid = {"kernelridge__alpha": np.logspace(-4, 0, 3), "kernelridge__gamma": [0.1, 1]}
    ours, theirs = (GridSearchCV(make_pipeline(StandardScaler(), kind(kernel="rbf")), grid, cv=2, error_score="raise")
                    .fit(100 * points, targets) for kind in (KernelRidge, kernel_ridge.KernelRidge))
    np.testing.assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"], atol=1e-8)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(ours)).predict(points), theirs.predict(points), atol=1e-8)
    assert not any(Path("temporary").iterdir())


@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_it_takes_the_other_libraries_arrays(library):
    module = pytest.importorskip(library, reason=f"needs {library}")
    if library == "cupy" and not module.is_available():
        pytest.skip("needs a GPU")
    device = {"device": "cuda"} if library == "torch" and module.cuda.is_available() else {}
    points, targets = make_data(50, 2)
    x, y = module.asarray(points, **device), module.asarray(targets, **device)
    expected = KernelRidge().fit(points, targets).predict(points)
    np.testing.assert_array_equal(KernelRidge().fit(x, y).predict(x), expected)


@pytest.mark.parametrize("options", [
    {"alpha": 0}, {"alpha": [1, 2]}, {"alpha": np.nan}, {"kernel": "linear"}, {"gamma": 0}, {"gamma": "scale"},
    {"gamma": [1, 2, 3]}, {"n_centres": 2.5}, {"n_centres": 0}, {"tol": 1}, {"precision": "half"}])
def test_a_bad_parameter_is_named(options):
    with pytest.raises(ValueError, match=f"^{next(iter(options))} is"):
        KernelRidge(**options).fit(*make_data(10, 2))


def test_a_failed_fit_says_what_to_change_and_leaves_no_model():
    model = KernelRidge(alpha=1e-30, gamma=1e-3)
    with pytest.raises(penstock.Error, match="(?s)not positive definite.*larger alpha"):
        model.fit(*make_data(100, 1))
    with pytest.raises(ValueError, match="not fitted"):
        model.predict([[0]])
