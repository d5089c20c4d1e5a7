"""interface.py BUILD cpu|gpu: the C interface on NumPy arrays and, with a GPU and PyTorch, on tensors."""
import ctypes
import importlib.util
import itertools
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "Plugins/Linalg/Interface"))
from penstock_linalg import Array, Context, Error

Move = Callable[[Array], Array]
BUILD = Path(sys.argv[1])
LIBRARY = BUILD / "lib/penstock/libPenstockLinalg.so"
random = np.random.default_rng(1)


def assert_close(found: Array, expected: Array) -> None:
    tolerance = 200 * np.finfo(found.dtype).eps * np.abs(expected).max()
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)


def info_of(call: Callable[[], object]) -> int:
    try:
        call()
    except Error as error:
        return error.info
    return 0


def positive_definite(n: int) -> Array:
    root = random.standard_normal((n, n))
    return root @ root.T / n + np.eye(n)


def check_dense(context: Context, n: int, place: Move = lambda array: array, fetch: Move = np.asarray) -> None:
    """Falkon's steps, in one array whose lines have gaps. `place` moves an array to where it is to be worked on."""
    for real, order, upper in itertools.product((np.float32, np.float64), "CF", (False, True)):
        def lower(array: Array) -> Array:
            return array.T if upper else array

        matrix = positive_definite(n)
        factor = np.linalg.cholesky(matrix)
        padded = np.full((n + 3, n + 3), np.nan, real, order)
        padded[:n, :n] = lower(np.where(np.tri(n), matrix, np.nan))
        a = place(padded)[:n, :n]
        copy = context.potrf(a, upper=upper, out=place(np.full((n, n), np.nan, real, order)), zero_other=True)
        assert_close(lower(fetch(copy)), factor)
        context.potrf(a, upper=upper)
        assert_close(np.tril(lower(fetch(a))), factor)
        assert np.isnan(fetch(a)).sum() == n * (n - 1) // 2

        b = random.standard_normal((n, 5))
        for transpose, order_of_b in zip((False, True), "CF"):
            x = context.trsm(a, place(b.astype(real, order_of_b)), upper=upper, transpose=transpose, alpha=2)
            assert_close(fetch(x), np.linalg.solve(lower(factor).T if transpose else lower(factor), 2 * b))

        context.lauum(a, upper=upper, write_opposite=True)
        assert_close(lower(fetch(a)), np.tril(factor, -1) + np.triu(factor.T @ factor))

    matrix[n - 7, n - 7] = -1
    assert info_of(lambda: context.potrf(place(matrix))) == n - 6


def check_columns(context: Context, place: Move = lambda array: array, fetch: Move = np.asarray) -> None:
    for count, order, variant in ((3, "C", "thomas"), (3, "F", "pcr"), (5, "F", "thomas")):
        bands = random.random((count, 300, 9))
        bands[count // 2] += count
        bands[count // 2, 17, 0] = 0
        b = random.random((300, 9))
        mask = np.arange(300) != 280
        matrices = sum(band[:, :, None] * np.eye(9, k=index - count // 2) for index, band in enumerate(bands))
        expected = np.where(mask[:, None], np.linalg.solve(matrices, b[:, :, None])[:, :, 0], b)
        expected[17] = np.nan
        status = place(np.full(300, -1, np.int32))
        x = context.columns([place(band.copy(order)) for band in bands], place(b.copy(order)), mask=place(mask),
                            status=status, variant=variant, block_size=64)
        np.testing.assert_allclose(fetch(x), expected, rtol=0, atol=1e-14)
        np.testing.assert_array_equal(fetch(status), np.arange(300) == 17)


def check_field(context: Context, place: Move = lambda array: array, fetch: Move = np.asarray) -> None:
    """Bands, right-hand side and solution are components of one field, with 16 columns in each element."""
    for levels in (63, 64):
        given = random.random((5, 5, 16, levels))
        given[:, 1] += 3
        matrices = sum(given[:, band, :, :, None] * np.eye(levels, k=band - 1) for band in range(3))
        field = place(given.copy())
        context.columns([field[:, band] for band in range(3)], field[:, 3], out=field[:, 4])
        given[:, 4] = np.linalg.solve(matrices, given[:, 3, :, :, None])[..., 0]
        assert_close(fetch(field), given)


def check_overlaps(context: Context) -> None:
    whole = np.eye(8)
    square = whole[:4, :4]
    assert info_of(lambda: context.potrf(square, out=whole[3:7, 3:7])) == -7
    assert info_of(lambda: context.lauum(square, out=whole.reshape(16, 4)[:4])) == -7
    assert info_of(lambda: context.trsm(square, whole[4:, :2], out=whole[4:, 1:3])) == -13
    assert info_of(lambda: context.trsm(square, np.eye(4), out=whole[3:7, :4])) == -13
    ones = np.ones((5, 4))
    assert info_of(lambda: context.columns([np.ones((4, 4))] * 3, ones[:4], out=ones[1:])) == -9
    assert info_of(lambda: context.columns([square] * 3, whole[3:7, 3:7])) == -9
    assert info_of(lambda: context.columns([square] * 3, ones[:4], status=whole[3].view(np.int32)[:4])) == -12
    np.testing.assert_array_equal(whole, np.eye(8))
    context.potrf(square, out=whole[:4, 4:])
    np.testing.assert_array_equal(whole[:4, 4:], np.eye(4))


def check_files(context: Context) -> None:
    """A mapped file is factorised in place, and NumPy and the command read each other's files."""
    matrix = positive_definite(200)
    with tempfile.TemporaryDirectory() as folder:
        path, out = Path(folder, "a.npy"), Path(folder, "out.npy")
        np.save(path, matrix)
        context.potrf(np.load(path, mmap_mode="r+"), zero_other=True)
        assert_close(np.load(path), np.linalg.cholesky(matrix))
        with path.open("wb") as file:
            np.lib.format.write_array(file, matrix.astype(">f4", "F"), version=(2, 0))
        subprocess.run([BUILD / "bin/penstock", "linalg", "potrf", path, "-o", out], check=True, capture_output=True)
        assert_close(np.load(out), np.linalg.cholesky(matrix))


def check_refusals(context: Context) -> None:
    overlapping = np.lib.stride_tricks.as_strided(np.ones(9), (3, 3), (8, 8))
    assert info_of(lambda: context.potrf(overlapping)) == -6
    ones = np.ones((2, 1025))
    assert info_of(lambda: context.columns([ones] * 3, ones)) == -3
    assert info_of(lambda: context.columns([ones[:, :4]] * 4, ones[:, :4])) == -5
    assert info_of(lambda: context.columns([overlapping] * 3, overlapping)) == -10
    assert info_of(lambda: context.columns([ones[:, :4]] * 5, ones[:, :4], variant="pcr")) == -13
    repeated = np.lib.stride_tricks.as_strided(np.ones(9), (3, 2), (32, 0))
    assert info_of(lambda: context.columns([repeated] * 3, repeated)) == -10
    assert info_of(lambda: Context(LIBRARY, [999])) == -1000
    assert info_of(lambda: context.potrf(np.ones((0, 0)))) == 0


def check_torch(context: Context) -> None:
    import torch

    def fetch(tensor: Array) -> Array:
        return tensor.cpu().numpy()

    for move in (lambda tensor: tensor, torch.Tensor.pin_memory, torch.Tensor.cuda):
        def place(array: Array) -> Array:
            return move(torch.from_numpy(array))

        check_dense(context, 500, place, fetch)
        check_columns(context, place, fetch)
        check_field(context, place, fetch)
    assert info_of(lambda: Context(LIBRARY).potrf(torch.eye(3).cuda())) == -5

    # A thread that has chosen no GPU is left with none.
    fours = 4 * torch.eye(3).cuda()
    stream = torch.cuda.Stream()
    torch.cuda.synchronize()
    with ThreadPoolExecutor(1) as other:
        other.submit(context.potrf, fours, stream=stream).result()
        ones = other.submit(context.potrf, np.eye(3), stream=stream).result()
        assert other.submit(state_of_process).result()[2] is None
    assert_close(fetch(fours), 2 * ones)

    # The right-hand side is made on the stream after a long kernel, and the host waits for neither.
    factor = torch.linalg.cholesky(torch.from_numpy(positive_definite(300)).cuda())
    expected = torch.randn(300, 4, dtype=torch.float64, device="cuda")
    b = torch.zeros_like(expected)
    for cycles in (1, 2 * 10**9):  # the first round loads the kernels
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(cycles)
            b.copy_(factor @ expected)
            x = context.trsm(factor, b, stream=torch.cuda.current_stream()).clone()
            assert cycles == 1 or not torch.cuda.current_stream().query()
            assert_close(fetch(x), fetch(expected))
    with torch.cuda.stream(torch.cuda.Stream()):  # and so it is with no stream named
        torch.cuda._sleep(10**9)
        b.copy_(factor @ expected)
        assert_close(fetch(context.trsm(factor, b)), fetch(expected))
    print("PyTorch", torch.__version__, "passed")


def state_of_process() -> tuple[list[bytes], int, int | None]:
    """The environment, the standard signals that are caught or ignored, and this thread's CUDA context."""
    environ = ctypes.POINTER(ctypes.c_char_p).in_dll(ctypes.CDLL(None), "environ")
    variables = list(itertools.takewhile(bool, (environ[index] for index in itertools.count())))
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    context = ctypes.c_void_p()
    if sys.argv[2] == "gpu":
        ctypes.CDLL("libcuda.so.1").cuCtxGetCurrent(ctypes.byref(context))
    return variables, (int(status["SigCgt"], 16) | int(status["SigIgn"], 16)) & 0x7FFFFFFF, context.value


def main() -> None:
    on_gpu = sys.argv[2] == "gpu"
    before = state_of_process()
    if on_gpu:
        Context(LIBRARY).potrf(np.eye(3))
        not_initialised = 3
        assert ctypes.CDLL("libcuda.so.1").cuDeviceGetCount(ctypes.byref(ctypes.c_int())) == not_initialised
    with Context(LIBRARY, [0, 0] if on_gpu else [], memory_cap=4 << 20) as context:
        check_dense(context, 500 if on_gpu else 60)
        for check in (check_columns, check_field, check_overlaps, check_files, check_refusals):
            check(context)
        assert state_of_process() == before
        print("NumPy", np.__version__, "passed")
        if on_gpu and importlib.util.find_spec("torch"):
            check_torch(context)


main()
