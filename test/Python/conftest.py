import os
from pathlib import Path

import penstock
import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def pixel_job():
    return penstock.Job({
        "process": {"events": 5, "batch": 2, "backend": "cpu"},
        "source": {"type": "PixelSimulation", "pileup": 5},
        "modules": {
            "digis": {"type": "PixelUnpacker", "raw": "source"},
            "clusters": {"type": "PixelClusterizer", "digis": "digis"},
            "hits": {"type": "PixelHitFinder", "clusters": "clusters"},
            "all": {"type": "PixelTrackFinder", "hits": "hits"},
            "tracks": {"type": "PixelTrackSelector", "tracks": "all"},
            "vertices": {"type": "PixelVertexFinder", "tracks": "tracks"},
        },
    })


@pytest.fixture(scope="session")
def ramps():
    """Event n has the voltages n, n + 1 and n + 2."""
    return penstock.Job({"process": {"events": 10, "batch": 4, "backend": "cpu"},
                         "source": {"type": "ExampleSource", "length": 3}})


@pytest.fixture(scope="session")
def emulated():
    """Settings for the tests' device of host threads."""
    library = Path(penstock.__file__).parent / "bin/../lib/libTestModules.so"
    if not library.exists():
        pytest.skip("needs the tests' build")
    return {"process.plugins": library.resolve(), "process.backend": "emulated"}


@pytest.fixture(scope="session")
def torch():
    if "PENSTOCK_REQUIRE_GPU" in os.environ:
        return __import__("torch")
    module = pytest.importorskip("torch", reason="needs PyTorch and a GPU")
    if not module.cuda.is_available():
        pytest.skip("needs a GPU")
    return module
