"""These tests run in ROOT's environment, but by the Python that has the main build's package: see scripts/test-root."""

import json
import subprocess
from pathlib import Path

import penstock
import pytest

BUILD = Path(__file__).resolve().parents[3] / "build-conda"
MODULES = ["libRecordModules.so", "libRootTestModules.so"]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Program:
    """The `penstock` that has ROOT."""

    def __call__(self, *words, prefix=(), status=0):
        done = subprocess.run([*prefix, BUILD / "bin/penstock", *words], capture_output=True, text=True,
                              errors="replace", timeout=300, check=False)
        assert status is None or done.returncode == status, done.stdout + done.stderr
        return done

    def run(self, settings, *flags, **options):
        settings = {"process.plugins": [str(BUILD / "lib" / name) for name in MODULES], "process.quiet": True, **settings}
        Path("job.toml").write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items()))
        return self("run", "job.toml", *flags, **options)

    def summary(self, settings, *flags, **options):
        return json.loads(self.run(settings, "--summary=/dev/stdout", *flags, **options).stdout.splitlines()[-1])


@pytest.fixture(scope="session")
def program():
    return Program()


@pytest.fixture(scope="session")
def job_without_root():
    libraries = [(Path(penstock.__file__).parent / "bin/../lib" / name).resolve() for name in MODULES]
    return lambda settings: penstock.Job({"process.plugins": libraries, "process.backend": "cpu", **settings})
