"""penstock.linalg against NumPy and SciPy, in each library and on each device that there is."""

import itertools
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import penstock
import pytest

linalg = pytest.importorskip("penstock.linalg", reason="needs the plugin Linalg", exc_type=ImportError)


@pytest.fixture
def random():
    return np.random.default_rng(1)


@pytest.fixture(scope="module")
def gpu_context():
    """Two logical devices, with room for only a few tiles."""
    try:
        context = linalg.Context([0, 0], memory=4 << 20)
    except penstock.Error as error:
        if "PENSTOCK_REQUIRE_GPU" in os.environ:
            raise
        pytest.skip(f"needs a GPU: {error}")
    with context:
        yield context


class Place:
    """A library and a device. `put` copies an array there, with its order."""

    def __init__(self, name, request):
        self.name, self.options, self.order = name, {}, 60
        if name not in ("numpy", "torch"):
            context, self.order = request.getfixturevalue("gpu_context"), 500
            if name in ("numpy-through-gpu", "torch-pinned"):
                self.options = {"context": context}
        library = name.split("-")[0]
        self.library = pytest.importorskip(library, reason=f"needs {library}")

    def put(self, array):
        array = np.array(array, order="K")
        if self.name.startswith("torch"):
            tensor = self.library.from_numpy(array)
            return tensor.cuda() if self.name == "torch-cuda" else tensor.pin_memory() if self.options else tensor
        return self.library.array(array, order="K")

    def get(self, array):
        assert type(array) is type(self.put([0])) and array.device == self.put([0]).device
        return array.cpu().numpy() if self.name.startswith("torch") else array.get() if self.name == "cupy" else array

    def layouts(self, array):
        """The array with all kinds of strides, and NaN in the gaps."""
        def within(shape, order, part):
            whole = np.full(shape, np.nan, array.dtype, order)
            whole[part] = array
            return self.put(whole)[part]

        for order in "CF":
            yield self.put(np.array(array, order=order))
            yield within([n + 3 for n in array.shape], order, tuple(slice(1, n + 1) for n in array.shape))
            yield within([2 * n for n in array.shape], order, (slice(None, None, 2),) * array.ndim)
        if not self.name.startswith("torch"):
            yield self.put(array[::-1])[::-1]
        if self.name.startswith("numpy"):
            yield array.astype(array.dtype.newbyteorder())
            packed = np.zeros(array.shape, [("flag", "u1"), ("value", array.dtype)])
            packed["value"] = array
            yield packed["value"]
            yield np.broadcast_to(array, array.shape)  # read-only


@pytest.fixture(params=["numpy", "torch", "numpy-through-gpu", "torch-pinned", "torch-cuda", "cupy"])
def place(request):
    return Place(request.param, request)


def assert_close(found, expected):
    assert found.shape == expected.shape
    tolerance = 200 * np.finfo(found.dtype).eps * np.nanmax(np.abs(expected))
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)


def positive_definite(random, n):
    root = random.standard_normal((n, n))
    return root @ root.T / n + np.eye(n)


def solve_densely(bands, b):
    matrices = sum(np.broadcast_to(band, b.shape)[..., None] * np.eye(b.shape[-1], k=index - len(bands) // 2)
                   for index, band in enumerate(bands))
    return np.linalg.solve(matrices, b[..., None].astype(np.float64))[..., 0]


def dominant_bands(random, count, *shape):
    bands = random.random((count, *shape))
    bands[count // 2] += count
    return bands


@pytest.mark.parametrize("real", [np.float32, np.float64])
@pytest.mark.parametrize("lower", [False, True])
def test_dense_routines_take_any_strides_and_leave_their_inputs(place, random, real, lower):
    def side(array):
        return array if lower else array.T

    matrix = positive_definite(random, place.order)
    factor = np.linalg.cholesky(matrix)
    rubbish = np.triu(random.random(matrix.shape), 1)
    given = side(np.tril(matrix) + rubbish).astype(real)
    for a in place.layouts(given):
        found = place.get(linalg.cholesky(a, lower, **place.options))
        assert found.dtype == real
        assert_close(side(found), factor)
        assert_close(side(place.get(linalg.cho_factor(a, lower, **place.options)[0])), factor + rubbish)
        np.testing.assert_array_equal(place.get(a), given)

    given = side(factor + rubbish).astype(real)
    vector, several = random.standard_normal(place.order).astype(real), random.random((place.order, 5)).astype(real)
    for c, one, many in zip(place.layouts(given), place.layouts(vector), [*place.layouts(several)][::-1]):
        product = factor.T @ factor
        assert_close(side(place.get(linalg.lauum(c, lower, **place.options))), np.tril(product) + rubbish)
        assert_close(side(place.get(linalg.lauum(c, lower, write_opposite=True, **place.options))),
                     np.tril(factor, -1) + np.triu(product))
        for b, values in ((one, vector), (many, several)):
            assert_close(place.get(linalg.cho_solve((c, lower), b, **place.options)), np.linalg.solve(matrix, values))
            for trans, triangle in ((0, side(factor)), ("T", side(factor).T)):
                x = linalg.solve_triangular(c, b, trans, lower, alpha=-2, **place.options)
                assert_close(place.get(x), np.linalg.solve(triangle, -2 * values))
            np.testing.assert_array_equal(place.get(b), values)
        np.testing.assert_array_equal(place.get(c), given)


@pytest.mark.parametrize("order", "CF")
def test_overwriting_works_in_place_and_keeps_to_the_triangle(place, random, order):
    n = place.order
    matrix, values = positive_definite(random, n), random.random((n, 3))
    padded = np.full((n + 3, n + 3), np.nan, order=order)
    padded[:n, :n] = np.where(np.tri(n), matrix, np.nan)
    padded[:n, n:] = values
    whole = place.put(padded)
    options = {"check_finite": False, **place.options}
    factor = linalg.cho_factor(whole[:n, :n], lower=True, overwrite_a=True, **options)
    linalg.cho_solve(factor, whole[:n, n:], overwrite_b=True, **options)
    linalg.lauum(whole[:n, :n], lower=True, overwrite_c=True, **options)
    expected = np.linalg.cholesky(matrix)
    padded[:n, :n] = np.where(np.tri(n), expected.T @ expected, np.nan)
    padded[:n, n:] = np.linalg.solve(matrix, values)
    assert_close(place.get(whole), padded)


def test_any_small_shape_and_type_gives_what_scipy_gives(place, random):
    scipy = pytest.importorskip("scipy.linalg")
    for n, m, kind, kind_of_b in itertools.product((0, 1, 3), (0, 1, 2), ("f4", "f8", "i8"), ("f4", "f8")):
        a = (np.ones((n, n)) + 3 * np.eye(n)).astype(kind)
        for b in place.layouts(random.random((n, m)).astype(kind_of_b)):
            expected = scipy.cho_solve((scipy.cholesky(a), False), place.get(b))
            x = linalg.cho_solve((linalg.cholesky(place.put(a)), False), b, overwrite_b=True)
            assert (place.get(x).shape, place.get(x).dtype) == (expected.shape, expected.dtype)
            np.testing.assert_allclose(place.get(x), expected, atol=1e-6)


def test_dense_routines_say_what_is_wrong(place, random):
    matrix = positive_definite(random, 300)
    lower, ones = place.put(np.linalg.cholesky(matrix)), place.put(np.ones(300))
    for call in (lambda: linalg.solve_triangular(lower, ones), lambda: linalg.lauum(lower)):
        with pytest.raises(ValueError, match="pass lower=True"):
            call()
    assert_close(place.get(linalg.solve_triangular(lower, ones, lower=False)), 1 / place.get(lower).diagonal())
    far = np.eye(300)
    far[299, 0] = 1
    with pytest.raises(ValueError, match="pass lower=True"):
        linalg.solve_triangular(place.put(far), ones)
    far[297, 299] = 1
    assert place.get(linalg.solve_triangular(place.put(far), ones))[297] == 0

    for value in (np.nan, np.inf, -np.inf):
        ones[7] = value
        with pytest.raises(ValueError, match="b has NaN or an infinity"):
            linalg.cho_solve((lower, True), ones)
    lower[5, 5] = 0
    with pytest.raises(np.linalg.LinAlgError, match="zero in row 5"):
        linalg.solve_triangular(lower, lower, lower=True)
    matrix[293, 293] = -1
    with pytest.raises(np.linalg.LinAlgError, match="minor of order 294"):
        linalg.cholesky(place.put(matrix), **place.options)
    square = place.put(np.eye(3))
    with pytest.raises(ValueError, match="^the result overlaps the triangular matrix"):
        linalg.solve_triangular(square, square, overwrite_b=True)


@pytest.mark.parametrize(("count", "variant", "real"), [(3, "thomas", "f8"), (3, "pcr", "f4"), (5, "thomas", "f4")])
@pytest.mark.parametrize("shape", [(9,), (1, 9), (70, 1), (300, 9), (3, 16, 64), (3, 1, 7), (1, 5, 7)])
def test_columns_take_any_strides_and_leave_their_inputs(place, random, count, variant, real, shape):
    bands, values = dominant_bands(random, count, *shape).astype(real), random.random(shape).astype(real)
    expected = solve_densely(bands, values)
    each_band = [[*place.layouts(band)] for band in bands]
    for index, b in enumerate(place.layouts(values)):
        alike = [layouts[-index] for layouts in each_band]
        for given in (alike, [each_band[0][index], *alike[1:]]):
            assert_close(place.get(linalg.solve_columns(given, b, variant=variant, block_size=64)), expected)
        np.testing.assert_array_equal(place.get(b), values)
        assert_close(place.get(linalg.solve_columns(alike, b, overwrite_b=True)), expected)


def test_columns_share_a_matrix_and_work_within_a_field(place, random):
    given = random.random((5, 4, 16, 63))
    given[:, 1] += 3
    field = place.put(given)
    shared = [given[0, band, 0] for band in range(3)]
    assert_close(place.get(linalg.solve_columns(place.put(shared), field[:, 3])), solve_densely(shared, given[:, 3]))
    repeated = place.library.broadcast_to(field[0, 3, 0], (7, 63))
    assert_close(place.get(linalg.solve_columns(place.put(shared), repeated, overwrite_b=True)),
                 solve_densely(shared, np.tile(given[0, 3, 0], (7, 1))))
    linalg.solve_columns([field[:, band] for band in range(3)], field[:, 3], overwrite_b=True)
    given[:, 3] = solve_densely([given[:, band] for band in range(3)], given[:, 3])
    assert_close(place.get(field), given)
    assert linalg.solve_columns(place.put(shared), field[:0, 3]).shape == (0, 16, 63)


def test_columns_report_bad_pivots_and_leave_masked_ones(place, random):
    bands, values = dominant_bands(random, 3, 4, 20, 9), random.random((4, 20, 9))
    expected = solve_densely(bands, values)
    bands[0, ..., 0] = bands[2, ..., -1] = np.nan  # outside the matrices
    mask = np.ones((4, 20), order="F")
    mask[3, 2], bands[:, 3, 2], values[3, 2, 4] = 0, np.nan, np.nan
    expected[3, 2] = values[3, 2]
    x = linalg.solve_columns(place.put(bands), place.put(values), mask=place.put(mask / 2))
    assert_close(place.get(x), expected)

    bands[1, 1, 17, 0], expected[1, 17] = 0, np.nan
    with pytest.raises(np.linalg.LinAlgError, match=r"column \[1, 17\], the first of 1 that fail, .* at level 1"):
        linalg.solve_columns(place.put(bands), place.put(values), mask=place.put(mask))
    status = place.put(np.full((20, 4), -1, np.int32)).T
    x = linalg.solve_columns(place.put(bands), place.put(values), mask=place.put(mask), status=status)
    assert_close(place.get(x), expected)
    np.testing.assert_array_equal(place.get(status), np.isnan(expected).all(-1))

    values[2, 2, 2] = np.inf
    with pytest.raises(ValueError, match=r"column \[2, 2\].* NaN or an infinity in its solution"):
        linalg.solve_columns(place.put(bands), place.put(values), mask=place.put(mask), status=status)
    with pytest.raises(np.linalg.LinAlgError, match="at level 1"):
        linalg.solve_columns(place.put(np.zeros((3, 4))), place.put(np.ones(4)))


ONES = np.ones((2, 4))


@pytest.mark.parametrize(("call", "kind", "message"), [
    (lambda: linalg.cholesky(ONES), ValueError, r"one square matrix, and its shape is \(2, 4\)"),
    (lambda: linalg.cholesky(np.eye(2) * 1j), TypeError, "its type is complex128"),
    (lambda: linalg.cholesky([["1"]]), TypeError, "real numbers"),
    (lambda: linalg.cholesky(None), TypeError, "real numbers"),
    (lambda: linalg.cholesky(np.ma.array(np.eye(2))), TypeError, "masked"),
    (lambda: linalg.cho_solve(np.eye(2), ONES), TypeError, "the pair"),
    (lambda: linalg.solve_triangular(np.eye(4), ONES), ValueError, "the 4 rows of a"),
    (lambda: linalg.solve_triangular(np.eye(2), ONES, "transpose"), ValueError, "trans is 'transpose'"),
    (lambda: linalg.solve_triangular(np.eye(2), ONES, alpha=np.nan), ValueError, "alpha is nan"),
    (lambda: linalg.solve_columns([ONES] * 4, ONES), ValueError, "3 or 5 bands, and there are 4"),
    (lambda: linalg.solve_columns([ONES, ONES, ONES[:, 1:]], ONES), ValueError, r"\(2, 3\), which does not broadcast"),
    (lambda: linalg.solve_columns([1, 3, 1], np.ones(1025)), ValueError, "1 to 1024 levels"),
    (lambda: linalg.solve_columns([1, 3, 1], np.ones((2,) * 4)), ValueError, "the shape of b"),
    (lambda: linalg.solve_columns([ONES] * 5, ONES, variant="pcr"), ValueError, "for 3 bands, 'pcr'"),
    (lambda: linalg.solve_columns([1, 3, 1], ONES, block_size=2**40), ValueError, "a multiple of 32"),
    (lambda: linalg.solve_columns([1, 3, 1], ONES, mask=[1, 1, 1]), ValueError, "mask has the shape"),
    (lambda: linalg.solve_columns([1, 3, 1], ONES, status=np.zeros(2)), ValueError, "status must be"),
    (lambda: linalg.Context([], memory=-1), ValueError, "positive number of bytes"),
    (lambda: linalg.Context([-1]), ValueError, "numbered from 0"),
    (lambda: linalg.Context([999]), penstock.Error, "(?i)cuda|gpu|device"),
])
def test_bad_input_is_refused(call, kind, message):
    with pytest.raises(kind, match=message):
        call()


def test_a_closed_context_is_refused():
    with linalg.Context([]) as context:
        assert linalg.cholesky([[4]], context=context).tolist() == [[2]]
    with pytest.raises(ValueError, match="closed"):
        linalg.cholesky([[4]], context=context)


def test_other_libraries_come_in_by_dlpack():
    class Foreign:
        def __init__(self, device):
            self.__dlpack_device__ = lambda: (device, 0)

        def __dlpack__(self, **options):
            return (4 * np.eye(2)).__dlpack__(**options)

    np.testing.assert_array_equal(linalg.cholesky(Foreign(1)), 2 * np.eye(2))
    with pytest.raises(TypeError, match=r"cupy.from_dlpack\(a\)"):
        linalg.cholesky(Foreign(2))


def test_pytorch_keeps_its_gradients_and_signs_right():
    torch = pytest.importorskip("torch", reason="needs torch")
    weights, a = torch.ones(2, 2, requires_grad=True), 4 * torch.eye(2)
    with pytest.raises(TypeError, match="detach"):
        linalg.cholesky(weights)
    loss = (weights * a).sum()
    linalg.cholesky(a, overwrite_a=True)
    with pytest.raises(RuntimeError, match="inplace operation"):
        loss.backward()
    assert linalg.solve_columns([0, (a[0, :1] * -1j).conj().imag.double(), 0], [6.0]).tolist() == [3]
    with torch.inference_mode():
        assert linalg.cholesky(4 * torch.eye(1, dtype=torch.bfloat16)).tolist() == [[2]]


def test_a_mapped_file_is_factorised_in_place_and_the_command_agrees(random):
    matrix = positive_definite(random, 200)
    np.save("a.npy", matrix)
    linalg.cholesky(np.load("a.npy", mmap_mode="r"), overwrite_a=True)
    linalg.cholesky(np.load("a.npy", mmap_mode="r+"), lower=True, overwrite_a=True)
    assert_close(np.load("a.npy"), np.linalg.cholesky(matrix))
    with open("swapped.npy", "wb") as file:
        np.lib.format.write_array(file, matrix.astype(">f4", "F"), version=(2, 0))
    program = Path(penstock.__file__).parent / "bin/penstock"
    subprocess.run([program, "linalg", "potrf", "swapped.npy", "-o", "out.npy"], check=True)
    assert_close(np.load("out.npy"), np.load("a.npy"))


def test_threads_may_call_at_once(place, random):
    matrices = [positive_definite(random, 50 + n) for n in range(16)]
    with ThreadPoolExecutor(4) as pool:
        factors = pool.map(lambda a: linalg.cholesky(place.put(a), lower=True, **place.options), matrices)
    for factor, matrix in zip(factors, matrices):
        assert_close(place.get(factor), np.linalg.cholesky(matrix))


def run_python(code):
    result = subprocess.run([sys.executable, "-B", "-c", code], capture_output=True, text=True, timeout=300)
    assert (result.returncode, result.stderr) == (0, "")


def test_the_manuals_example_runs():
    page = (Path(__file__).parents[2] / "docs/plugins/linalg-python.md").read_text()
    pytest.importorskip("sklearn", reason="needs scikit-learn")
    names = {}
    exec(page.split("```python")[1].split("```")[0], names)
    assert_close(names["x"], np.ones(2))


def test_the_gil_is_free():
    """Python never asks the worker for the GIL, so the main thread goes on only where the worker lets go of it."""
    run_python("""if 1:
        import sys, threading
        import numpy as np
        from penstock import _linalg
        sys.setswitchinterval(1000)
        context, a, seen = _linalg.Context([], 0), np.eye(300), threading.Event()
        def work():
            while not seen.is_set():
                context.potrf(a.__dlpack__(), True, False, 0)
        threading.Thread(target=work).start()
        seen.set()""")


def test_it_loads_only_what_is_used_and_says_what_is_missing():
    run_python("""if 1:
        import sys, penstock, pytest
        assert "penstock._linalg" not in sys.modules
        sys.modules["penstock._linalg"] = None
        with pytest.raises(ImportError, match="built without its plugin Linalg"):
            penstock.linalg
        del sys.modules["penstock._linalg"]
        sys.modules["sklearn"] = None
        assert penstock.linalg.cholesky([[4]]) == 2
        assert not {"scipy", "torch", "cupy"} & set(sys.modules)
        with pytest.raises(ImportError, match="needs scikit-learn"):
            from penstock.linalg import KernelRidge""")


STATE_OF_PROCESS = """if 1:
    import ctypes, itertools, numpy as np
    def state():
        environ = ctypes.POINTER(ctypes.c_char_p).in_dll(ctypes.CDLL(None), "environ")
        status = dict(line.split(":", 1) for line in open("/proc/self/status"))
        standard_signals = (int(status["SigCgt"], 16) | int(status["SigIgn"], 16)) & 0x7FFFFFFF
        return list(itertools.takewhile(bool, (environ[index] for index in itertools.count()))), standard_signals
    before = state()
    from penstock import linalg
    linalg.cholesky(np.eye(3))
    assert state() == before
"""


def test_the_process_keeps_its_environment_and_signals():
    run_python(STATE_OF_PROCESS)


@pytest.mark.usefixtures("gpu_context")
def test_the_cpu_starts_no_driver_and_a_thread_keeps_its_gpu():
    run_python(STATE_OF_PROCESS + """
    driver, not_initialised, current = ctypes.CDLL("libcuda.so.1"), 3, ctypes.c_void_p()
    assert driver.cuDeviceGetCount(ctypes.byref(ctypes.c_int())) == not_initialised
    with linalg.Context([0]) as context:
        linalg.cholesky(np.eye(300), context=context)
    driver.cuCtxGetCurrent(ctypes.byref(current))
    assert (state(), current.value) == (before, None)""")


SPIN = 'extern "C" __global__ void spin() { for (long long start = clock64(); clock64() - start < 300000000;) {} }'


@pytest.mark.parametrize("name", ["torch-cuda", "cupy"])
def test_work_takes_its_place_in_the_current_stream(name, request, random):
    """The right-hand side is made after a long kernel, on a stream that the default one does not wait for."""
    place = Place(name, request)
    cuda = place.library.cuda
    matrix, values = np.linalg.cholesky(positive_definite(random, 300)), random.random((300, 4))
    bands = dominant_bands(random, 3, 300, 4)
    bands_there, values_there, matrix_there = place.put(bands), place.put(values), place.put(matrix)
    for _ in range(2):  # the first round loads kernels, which waits
        for solve, expected in (
                (lambda b: linalg.solve_triangular(matrix_there, b, lower=True, check_finite=False),
                 np.linalg.solve(matrix, values)),
                (lambda b: linalg.solve_triangular(matrix.astype(">f8"), b, lower=True, check_finite=False),
                 np.linalg.solve(matrix, values)),
                (lambda b: linalg.solve_columns(bands_there, b, check_finite=False), solve_densely(bands, values))):
            b = place.put(np.zeros_like(values))
            if name == "cupy":
                cuda.Device().synchronize()
                stream = cuda.Stream(non_blocking=True)
            else:
                cuda.synchronize()
                stream = cuda.stream(cuda.Stream())
            with stream:
                if name == "cupy":
                    place.library.RawKernel(SPIN, "spin")((1,), (1,), ())
                else:
                    cuda._sleep(300000000)
                b += values_there
                assert_close(place.get(solve(b) + 0), expected)
    with pytest.raises(ValueError, match="not among the context's devices"):
        linalg.cholesky(matrix_there, context=linalg.Context([]))
    with pytest.raises(ValueError, match="all be on the host, or all on one GPU"):
        linalg.solve_columns(bands, values_there)
    linalg.release_memory()
