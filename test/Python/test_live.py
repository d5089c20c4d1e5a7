"""CMS's raw data as they arrive, through the program: a followed folder, a pipe, and outputs that roll over."""

import csv
import json
import os
import random
import shutil
import signal
import struct
import subprocess
import time
from pathlib import Path

import h5py
import penstock
import pytest

BIN = (Path(penstock.__file__).parent / "bin").resolve()
JOB = """
process = {threads = 2, batch = 4, quiet = true}
source = {type = "PixelFrdFiles", path = "in", follow = true}
outputs.blocks = {type = "Hdf5Output", keep = "source", path = "out/events.h5", roll = "block"}
outputs.sizes = {type = "CsvOutput", keep = "source.header", directory = "out", roll = "500B"}
"""
FROM_PIPE = ["--set", "source.follow=false", "--set", "source.path=/dev/stdin"]


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF


def event(number):
    """Of 48 bytes. Twenty make a luminosity block."""
    payload = struct.pack("<3Q", 5 << 60 | 1200 << 8, number + 1, 0xA << 60 | 3 << 32)
    return struct.pack("<HH5I", 6, 0, 9, number // 20, number, len(payload), crc32c(payload)) + payload


def raw(numbers, with_header=False):
    events = b"".join(map(event, numbers))
    return (b"RAW_0002" + struct.pack("<HH3IQ", 32, 0, len(numbers), 9, 0, 32 + len(events)) if with_header else b"") + events


def command(*flags):
    return [BIN / "penstock", "run", "job.toml", *flags]


def run(*flags, **options):
    return subprocess.run(command(*flags), capture_output=True, timeout=300, **options)


def in_blocks(folder="out"):
    numbers = []
    for path in sorted(Path(folder).glob("events.piece-*.h5")):
        with h5py.File(path) as file:
            own = file["events/event"][:].tolist()
        assert {f"block{number // 20}" for number in own} <= {path.stem.rpartition("-")[2]}
        numbers += own
    return numbers


def in_sizes(folder="out"):
    return [int(row["event.id"]) for path in sorted(Path(folder).glob("tables.piece-*"))
            for row in csv.DictReader((path / "source.header.csv").read_text().splitlines())]


def wait_until(condition, job):
    deadline = time.monotonic() + 120
    while not condition():
        assert job.poll() is None, job.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.002)


@pytest.fixture(autouse=True)
def folders(in_own_folder):
    Path("job.toml").write_text(JOB)
    Path("in").mkdir()
    Path("out").mkdir()


@pytest.fixture
def start():
    jobs = []

    def start_job(*flags, **options):
        jobs.append(subprocess.Popen(command(*flags), stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options))
        return jobs[-1]

    yield start_job
    for job in jobs:
        with job:
            job.kill()


def test_files_are_taken_however_they_are_written(start):
    job = start()
    generator = random.Random(1)
    for index in range(12):
        data = raw(range(index * 20, index * 20 + 20), with_header=index % 2 == 1)
        path = Path(f"in/{index}.{'RAW' if index == 5 else 'raw'}")
        with path.open("wb", buffering=0) as file:
            if index % 3 == 0:
                file.truncate(len(data))
            cuts = sorted(generator.sample(range(40, len(data)), 6)) if index % 3 else range(32 * (index % 2), len(data), 120)
            for first, end in zip([0, *cuts], [*cuts, len(data)]):
                file.write(data[first:end])
                time.sleep(0.002)
        wait_until(lambda: len(in_blocks()) == index * 20, job)
        if index == 7:
            shutil.copy(path, "in/copy.raw")
            path.rename("in/renamed.raw")
    Path("in/notes.txt").write_text("not data")
    Path("in/END").touch()
    assert job.wait(120) == 0, job.stderr.read()
    assert in_blocks() == in_sizes() == list(range(240))


@pytest.mark.parametrize("with_header", [True, False])
def test_a_file_of_full_size_may_be_filled_between_any_two_reads(start, with_header):
    job = start(env=os.environ | {"LD_PRELOAD": str(BIN / "../lib/libFailingDisk.so"), "DISK_READ_DELAY_US": "2000"})
    Path("in/first.raw").write_bytes(raw([0, 20]))
    wait_until(in_blocks, job)
    for index in range(1, 21):
        data = raw([20 + index], with_header)
        early = 0 if with_header else 4  # the version, which says that an event has begun
        with Path(f"in/{index}.raw").open("wb", buffering=0) as file:
            file.truncate(len(data))
            file.write(data[:early])
            time.sleep(index / 2000)
            file.write(data[early:])
        time.sleep(0.04)
    Path("in/END").touch()
    assert job.wait(120) == 0, job.stderr.read()
    assert sorted(in_blocks()) == [0, *range(20, 41)]


@pytest.mark.parametrize(("data", "cause"), [
    (raw(range(20, 30))[:-5], b"an event's payload"),
    (raw(range(20, 30), True)[:-48], b"that the header states"),
    (raw(range(20, 30)) + bytes(48), b"version 5 or 6, not 0"),
    (b"", b"truncated"),
    (raw(range(20, 30))[:-9] + b"\xff" * 9, b"checksum"),
    (raw([0, 1, 3, *range(20, 40)]), b"goes on with other events"),
], ids=["within an event", "between events", "not filled in", "empty", "damaged", "another with the same start"])
def test_a_file_that_is_not_whole_at_the_end_fails_the_job(data, cause):
    Path("in/1.raw").write_bytes(raw(range(20)))
    Path("in/2.raw").write_bytes(data)
    Path("in/END").touch()
    ran = run("--streams", "1", "--batch", "1")
    assert (ran.returncode, b"2.raw" in ran.stderr, cause in ran.stderr) == (1, True, True), ran.stderr
    assert in_blocks()[:20] == list(range(20))

    Path("in/3.raw").write_bytes(raw(range(60, 65)))
    for flag in ("--overwrite", "--resume"):
        assert run(flag, "--set", "process.on_error=skip").returncode == 0
        assert in_blocks() == in_sizes() and in_blocks()[-5:] == list(range(60, 65))
        assert sum(table.read_text().count("2.raw") for table in Path("out").glob("*/skipped.csv")) == 1


def test_no_event_comes_in_twice(start):
    job = start()
    Path("in/1.raw").write_bytes(raw(range(20)))
    Path("in/2.raw").write_bytes(raw([20]))
    wait_until(in_blocks, job)
    Path("in/1.raw").unlink()
    Path("in/3.raw").write_bytes(raw(range(20)))
    Path("in/END").touch()
    assert job.wait(120) == 0
    assert in_blocks() == list(range(21))
    assert b"follow" in run(*FROM_PIPE, "--resume", input=raw(range(21))).stderr
    copy = 'outputs.copy = {type = "PixelFrdOutput", raw = "source", path = "in/copy.raw", roll = "run"}'
    Path("job.toml").write_text(JOB + copy)
    assert b"as its own input" in run("--overwrite").stderr
    assert in_blocks() == list(range(21))


def test_a_signal_closes_the_outputs_and_resume_goes_on(start):
    Path("in/b.raw").write_bytes(raw(range(30)))
    job = start()
    wait_until(in_blocks, job)
    job.terminate()
    assert job.wait(120) == -signal.SIGTERM and b"events" in job.stdout.read()
    assert in_blocks() == in_sizes() == list(range(len(in_blocks())))
    assert not list(Path("out").glob("*.partial"))

    Path("in/a.raw").write_bytes(raw(range(30, 50)))
    Path("in/END").touch()
    assert run().returncode == 2
    assert run("--resume").returncode == 0
    assert sorted(in_blocks()) == sorted(in_sizes()) == list(range(50))
    pieces = sorted(Path("out").glob("events.piece-*.h5"))
    subprocess.run([BIN / "penstock", "merge", "--output", "all.h5", *pieces], check=True, capture_output=True)
    assert penstock.open("all.h5").event.tolist() == in_blocks()


def test_merged_pieces_keep_their_numbers():
    Path("in/a.raw").write_bytes(raw(range(90)))
    Path("in/END").touch()
    place = "source.header.event_number - 20 * source.header.luminosity_block"
    assert run("--set", f"outputs.blocks.when=all({place} < 15)").returncode == 0
    pieces = sorted(Path("out").glob("events.piece-*.h5"))
    kept = [number for number in range(90) if number % 20 < 15]

    def merged(name, *inputs):
        subprocess.run([BIN / "penstock", "merge", "--output", name, *inputs], check=True, capture_output=True)
        with h5py.File(name) as file:
            return file["events/number"][:].tolist()

    assert merged("all.h5", *pieces) == kept
    assert merged("gaps.h5", pieces[1], pieces[3]) == kept[15:30] + kept[45:60]
    assert merged("early.h5", *pieces[:2]) + merged("late.h5", *pieces[2:]) == kept
    assert merged("both.h5", "early.h5", "late.h5") == kept
    assert merged("turned.h5", pieces[1], pieces[0]) == [*range(20, 35), *range(40, 55)]


def test_every_event_is_stored_once_after_fifty_kills():
    """Meanwhile files come in any order, closed pieces are taken away, and so are the inputs that they hold."""
    library = BIN / "../lib/libFailingDisk.so"
    if not library.exists():
        pytest.skip("needs the tests' build")
    generator = random.Random(2)
    Path("moved").mkdir()
    Path("in/END").touch()
    inputs = {}
    kills = events = 0
    while kills < 50 or events < 200:
        while len(inputs) < 4:
            numbers = range(events, events := events + generator.randint(1, 30))
            inputs[path := Path(f"in/{generator.random()}.raw")] = set(numbers)
            path.write_bytes(raw(numbers, generator.random() < 0.5))
        ran = run("--resume", "--batch", str(generator.randint(1, 9)),
                  env={**os.environ, "LD_PRELOAD": str(library), "DISK_KILL_AT": str(generator.randint(1, 150))})
        assert ran.returncode in (0, -signal.SIGKILL), ran.stderr
        kills += ran.returncode != 0
        for piece in Path("out").glob("[et]*.piece-*"):
            assert not Path("moved", piece.name).exists()
            piece.rename(Path("moved", piece.name))
        stored = set(in_blocks("moved")) & set(in_sizes("moved"))
        for path in [path for path, numbers in inputs.items() if numbers <= stored]:
            del inputs[path]
            path.unlink()
    assert run("--resume").returncode == 0
    assert in_blocks("moved") + in_blocks() == in_sizes("moved") + in_sizes()
    assert sorted(in_blocks("moved") + in_blocks()) == list(range(events))


def test_a_pipe_is_read_and_may_be_sent_again():
    first = raw(range(10), True) + raw(range(10, 45))
    ran = run(*FROM_PIPE, input=first + event(45)[:30])
    assert ran.returncode == 1 and b"end within an event" in ran.stderr
    assert in_blocks() == in_sizes() == list(range(45))
    ran = run(*FROM_PIPE, "--resume", "--summary", "summary.json", input=raw(range(20, 70)))
    assert ran.returncode == 0, ran.stderr
    assert in_blocks() == in_sizes() == list(range(70))
    assert json.loads(Path("summary.json").read_text())["events"] == 25
    assert b"as the file header states" in run(*FROM_PIPE, "--overwrite", input=raw(range(9), True)[:-48]).stderr


def test_a_named_pipe_waits_for_its_writer(start):
    os.mkfifo("pipe")
    job = start(*FROM_PIPE, "--set", "source.path=pipe")
    with open("pipe", "wb", buffering=0) as pipe:
        pipe.write(raw(range(21)))
        wait_until(in_blocks, job)
        pipe.write(raw(range(21, 25)))
    assert job.wait(120) == 0
    assert in_blocks() == list(range(25))


def test_files_that_are_not_followed_roll_over_too():
    Path("in/1.raw").write_bytes(raw(range(50)))
    flags = ["--set", "source.follow=false", "--set", "source.path=in/*.raw", "--resume"]
    for _ in range(2):
        assert run(*flags).returncode == 0
        assert in_blocks() == in_sizes() == list(range(50))
