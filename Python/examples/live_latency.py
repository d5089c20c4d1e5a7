"""Feeds raw files to a running job at a steady rate, and times each event from its file's arrival to its vertices.

    python live_latency.py /dev/shm [--rate 20000]
"""

import argparse
import multiprocessing
import struct
import tempfile
import time
from collections.abc import Iterator
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np
import penstock

EVENT_HEADER = struct.Struct("<HH5I")


def simulate(folder: Path, pileup: float) -> Iterator[tuple[list[int], bytes]]:
    path = folder / "sample"
    penstock.Job.load(penstock.shipped("pixel-write-frd.toml"),
                      {"process.events": 32, "source.pileup": pileup, "outputs.file.path": path}).run()
    with path.open("rb") as file:
        while header := file.read(EVENT_HEADER.size):
            fields = list(EVENT_HEADER.unpack(header))
            yield fields, file.read(fields[5])


def write_files(folder: Path, pileup: float, files: int, events_each: int) -> None:
    sample = list(simulate(folder, pileup))
    for index in range(files):
        with (folder / f"{index}.raw").open("wb") as file:
            for number in range(index * events_each, (index + 1) * events_each):
                fields, payload = sample[number % len(sample)]
                file.write(EVENT_HEADER.pack(*fields[:4], number, *fields[5:]) + payload)


def deliver(folder: Path, files: range, seconds_each: float, start: Connection) -> None:
    start.send(None)
    first = start.recv()
    for place, index in enumerate(files):
        time.sleep(max(first + place * seconds_each - time.monotonic(), 0))
        (folder / f"{index}.raw").rename(folder / "in" / f"{index}.raw")
    (folder / "in" / "END").touch()


def measure(folder: Path, options: argparse.Namespace) -> None:
    seconds_each = options.events_each / options.rate
    timed = round(options.seconds / seconds_each)
    warm = max(timed // 4, 1)
    (folder / "in").mkdir()
    write_files(folder, options.pileup, warm + timed, options.events_each)
    for index in range(warm):
        (folder / f"{index}.raw").rename(folder / "in" / f"{index}.raw")
    own_end, other_end = multiprocessing.Pipe()
    feeder = multiprocessing.get_context("spawn").Process(
        target=deliver, args=(folder, range(warm, warm + timed), seconds_each, other_end), daemon=True)
    feeder.start()
    own_end.recv()

    job = penstock.Job.load(penstock.shipped("pixel-frd.toml"), {
        "source": {"path": folder / "in", "follow": True}, "conditions.detector.type": "PixelSimulatedConditions",
        "outputs.counts": None, "process.batch": options.batch})
    done_at = np.zeros((warm + timed) * options.events_each)
    start = 0.0
    for batch in job.batches("vertices"):
        done_at[batch.ids[:, 1]] = time.monotonic()
        if batch.numbers[-1] + 1 == warm * options.events_each:
            own_end.send(start := time.monotonic() + 0.01)
    # From when each file was due, so that a job which falls behind cannot hide it.
    latencies = done_at.reshape(-1, options.events_each)[warm:] - (start + np.arange(timed) * seconds_each)[:, None]
    assert latencies.min() > 0
    median, most, longest = 1000 * np.quantile(latencies, [0.5, 0.99, 1])
    print(f"{latencies.size} events at {options.rate:.0f}/s: half within {median:.2f} ms, 99% within {most:.2f} ms, "
          f"all within {longest:.2f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="with room for all events, best in memory")
    parser.add_argument("--rate", type=float, default=20_000, help="events a second")
    parser.add_argument("--seconds", type=float, default=2)
    parser.add_argument("--events-each", type=int, default=20, help="in a file")
    parser.add_argument("--pileup", type=float, default=50)
    parser.add_argument("--batch", type=int, default=0, help="events in a slot; 0 is the default")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as scratch:
        measure(Path(scratch), arguments)
