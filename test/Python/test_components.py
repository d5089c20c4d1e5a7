import contextlib
import itertools
import pickle
import subprocess
import sys
import threading
from pathlib import Path

import awkward as ak
import numpy as np
import penstock
import pyarrow.parquet
import pytest

SAMPLES = {"samples": "Samples"}
FROM_SOURCE = {"samples": "source"}


def voltages(batches):
    return penstock.Job({"source": penstock.Source(batches, SAMPLES)}).arrays("source").samples.voltage.tolist()


def test_a_source_takes_any_batches_by_name():
    random = np.random.default_rng(1)
    for _ in range(10):
        counts = random.integers(0, 4, random.integers(1, 9))
        flat = random.integers(-99, 99, counts.sum())
        events = ak.zip({"samples": ak.unflatten(ak.zip({"spare": flat * 2, "voltage": flat}), counts)}, depth_limit=1)
        rows = penstock.Rows({"voltage": flat.astype(">f8")}, np.cumsum([0, *counts]))
        table = ak.to_arrow_table(events, extensionarray=False)
        for batches in (events, iter([events[:2], events[2:]]), {"samples": rows}, table, table.to_batches(2)):
            assert voltages(batches) == events.samples.voltage.tolist()


def test_hits_from_parquet_give_the_same_tracks(pixel_job):
    ak.to_parquet(pixel_job.arrays("hits"), "hits.parquet")
    source = penstock.Source(pyarrow.parquet.ParquetFile("hits.parquet").iter_batches(2), {"hits": "Hits"})
    job = penstock.Job({"source": source, "conditions.detector.type": "PixelSimulatedConditions",
                        "modules.all": {"type": "PixelTrackFinder", "hits": "source"}})
    assert job.arrays("all")["all"].tolist() == pixel_job.arrays("all")["all"].tolist()


def test_one_job_s_batches_feed_another(ramps):
    assert voltages(ramps.batches("source")) == [[n, n + 1, n + 2] for n in range(10)]


def test_a_source_keeps_its_events_identifiers():
    batch = {"samples": [[{"voltage": 1}], []], "run": [5, 6], "event": [2**40, 7]}
    for given in (batch, iter([batch]), ak.Array(batch), pyarrow.table(batch)):
        job = penstock.Job({"source": penstock.Source(given, SAMPLES)})
        events = penstock.Job({"source": penstock.Source(job.batches("source"), SAMPLES)}).arrays("source")
        assert (events.run.tolist(), events.event.tolist()) == ([5, 6], [2**40, 7])
    with pytest.raises(penstock.UsageError, match="'event' holds uint64, which -1"):
        penstock.Source({**batch, "event": [1, -1]}, SAMPLES)
    with pytest.raises(penstock.UsageError, match="'run' and no 'event'"):
        penstock.Source({"samples": batch["samples"], "run": [5, 6]}, SAMPLES)
    with pytest.raises(penstock.UsageError, match="in all batches"):
        penstock.Source([batch, {"samples": batch["samples"]}], SAMPLES)
    large = penstock.Source({**batch, "event": [2**63 + 1, 5]}, SAMPLES)
    assert penstock.Job({"source": large}).arrays("source").event.tolist() == [2**63 + 1, 5]


def test_the_files_of_iterators_keep_what_came_and_merge():
    threads = set()

    def batches(voltages):
        for voltage in voltages:
            threads.add(threading.current_thread())
            yield {"samples": [[{"voltage": 1 / voltage}]]}

    def store(path, voltages):
        penstock.Job({"source": penstock.Source(batches(voltages), SAMPLES),
                      "outputs.file": {"path": path, "keep": "source", "type": "Hdf5Output"}}).run()

    store("whole.h5", [1, 2])
    with pytest.raises(penstock.Error, match="ZeroDivisionError"):
        store("broken.h5", [4, 8, 0])
    assert len(threads) == 2
    subprocess.run([sys.executable, "-m", "penstock", "merge", "--output", "all.h5", "whole.h5", "broken.h5"], check=True)
    assert ak.flatten(penstock.open("all.h5").samples.voltage).tolist() == [1, 0.5, 0.25, 0.125]


def test_an_iterator_is_read_as_the_job_goes_and_only_once():
    made = itertools.count()
    job = penstock.Job({"source": penstock.Source(({"samples": [[{"voltage": n}]]} for n in made), SAMPLES),
                        "process.streams": 2})
    job.check()
    with pytest.raises(penstock.UsageError, match="list"):
        pickle.dumps(job)
    with contextlib.closing(job.batches("source")) as batches:
        assert [batch["samples"]["voltage"][0] for batch in itertools.islice(batches, 50)] == list(range(50))
    assert next(made) < 100
    with pytest.raises(penstock.UsageError, match="has been used"):
        job.run()


def test_a_job_ends_while_its_iterator_waits_and_fails_with_it():
    goes_on = threading.Event()

    def batches(then):
        yield {"samples": [[{"voltage": 1}]]}
        then()

    for batch in penstock.Job({"source": penstock.Source(batches(goes_on.wait), SAMPLES)}).batches("source"):
        assert len(batch) == 1
        break
    goes_on.set()
    with pytest.raises(penstock.Error, match="(?s)the source.*ZeroDivisionError"):
        voltages(batches(lambda: 1 / 0))


@pytest.mark.parametrize(("collections", "batch", "cause"), [
    (SAMPLES, {"samples": [[{"volts": 1}]]}, "needs the columns voltage; there are only volts"),
    (SAMPLES, {"other": [[{"voltage": 1}]]}, "batch 0 of the source: it has no 'samples'"),
    (SAMPLES, {"samples": [{"voltage": 1}]}, "a list of records for each event"),
    (SAMPLES, {"samples": [[{"voltage": 1}, {"voltage": None}]]}, "missing values"),
    (SAMPLES, {"samples": [[{"voltage": 1e300}]]}, "holds float32, which 1e\\+300 is not"),
    (SAMPLES, {"samples": [[{"voltage": "one"}]]}, "must be numbers"),
    (SAMPLES, {"samples": penstock.Rows({"voltage": np.ones(2)}, [0, 3])}, "of shape \\(3,\\)"),
    (SAMPLES, {"samples": penstock.Rows({"voltage": np.ones(2)}, [0, 3, 2])}, "never fall"),
    ({"d": "Decision"}, {"d": [[{"accept": 256}]]}, "holds uint8, which 256 is not"),
    ({"d": "Decision"}, {"d": [[{"accept": 0.5}]]}, "holds uint8, which 0.5 is not"),
    ({"d": "TrackLinks"}, {"d": [[{"vertex": -2}]]}, "no row of its event"),
    ({"a": "Samples", "b": "Samples"}, {"a": [[{"voltage": 1}]], "b": [[{"voltage": 1}], []]}, "numbers of events"),
    ({"samples": "Smaples"}, {}, "did you mean 'Samples'"),
])
def test_a_source_refuses_what_it_would_have_to_change(collections, batch, cause):
    with pytest.raises(penstock.UsageError, match=cause):
        penstock.Source(batch, collections)


def test_resume_knows_a_source_by_its_arrays():
    def job(voltage):
        return penstock.Job({"source": penstock.Source({"samples": [[{"voltage": voltage}]]}, SAMPLES),
                             "outputs.tables": {"type": "CsvOutput", "keep": "source", "directory": "."},
                             "process.resume": True})

    job(1).run()
    assert "already complete" in job(1).run().results["tables"]
    with pytest.raises(penstock.UsageError, match="another input"):
        job(2).run()


def test_a_resumed_iterator_stores_no_event_twice():
    def run(sizes, first=0):
        starts = first + np.cumsum([0, *sizes])
        batches = ({"samples": penstock.Rows({"voltage": np.arange(start, start + size)}, np.arange(size + 1))}
                   for start, size in zip(starts, sizes))
        output = {"type": "Hdf5Output", "keep": "source", "path": "out.h5", "roll": "run"}
        penstock.Job({"source": penstock.Source(batches, SAMPLES), "outputs.file": output, "process.resume": True}).run()

    def stored():
        pieces = sorted(Path().glob("out.piece-*.h5"))
        return [voltage for piece in pieces for [voltage] in penstock.open(piece).samples.voltage.tolist()]

    run([3, 3])
    for sizes, event in [([2, 2, 2], 0), ([6], 0), ([3, 4], 3), ([3, 0, 1, 2], 3)]:
        with pytest.raises(penstock.Error, match=f"the batch at event {event} .*stored twice"):
            run(sizes)
        assert stored() == list(range(6))
    run([0, 3, 3, 2])
    assert stored() == list(range(8))
    run([4], first=8)
    assert stored() == list(range(12))


def test_functions_feed_compiled_modules_and_filter_them(ramps):
    seen = []
    job = ramps.with_settings({"modules": {
        "odd": penstock.Filter(lambda samples: seen.append(samples["voltage"]) or samples["voltage"][0] % 2 == 1,
                               inputs=FROM_SOURCE),
        "last": penstock.Module(lambda samples: {"voltage": samples["voltage"][-1:]}, inputs=FROM_SOURCE, makes="Samples"),
        "last.when": "odd",
        "twice": {"type": "ExampleScale", "samples": "last"}}})
    events = job.arrays("twice")
    assert (events.number.tolist(), events.twice.voltage.tolist()) == ([1, 3, 5, 7, 9], [[6], [10], [14], [18], [22]])
    assert sorted(held.tolist() for held in seen) == [[n, n + 1, n + 2] for n in range(10)]


def test_an_exception_names_its_event_and_module_or_skips_the_event(ramps):
    job = ramps.with_settings({"modules.mine": penstock.Module(
        lambda samples: {"inverse": [1 / (int(samples["voltage"][0]) - 7)]}, inputs=FROM_SOURCE,
        makes={"inverse": "float64"})})
    with pytest.raises(penstock.Error, match="(?s)event 7, module 'mine'.*ZeroDivisionError"):
        job.arrays("mine")
    batches = job.with_settings({"process.on_error": "skip"}).batches("mine")
    assert sum(map(len, batches)) == 9
    assert [event["number"] for event in batches.summary.skipped] == [7]


@pytest.mark.parametrize(("component", "cause"), [
    (penstock.Filter(lambda samples: samples["voltage"] > 0, inputs=FROM_SOURCE), "True or False"),
    (penstock.Module(lambda samples: None, inputs=FROM_SOURCE, makes="Samples"), "columns by name"),
    (penstock.Module(lambda samples: {"a": [1], "b": [1, 2]}, inputs=FROM_SOURCE, makes={"a": "i4", "b": "i4"}), "shape"),
    (penstock.Module(lambda samples: {}, inputs={"samples": "nowhere"}, makes="Samples"), "label 'nowhere'"),
    (penstock.Module(gpu=lambda out, samples: None, inputs=FROM_SOURCE, makes="Samples"), "no CPU implementation"),
])
def test_a_faulty_function_is_an_error(ramps, component, cause):
    with pytest.raises(penstock.Error, match=cause):
        ramps.with_settings({"modules.mine": component}).arrays("mine")


@pytest.mark.parametrize("makes", [{}, {"a": ("f4", 0)}, {"a": "U3"}, {"a b": "f4"}, {"a": ("f4", (2, 2))}])
def test_refuses_columns_that_no_collection_can_have(makes):
    with pytest.raises(penstock.UsageError):
        penstock.Module(lambda samples: {}, inputs=FROM_SOURCE, makes=makes)


def on_the_device(array_of):
    """Between two compiled modules: a filter, and a module of two columns."""
    def accept(out, samples):
        with array_of(out) as array:
            array(out["accept"])[:] = array(samples["voltage"])[samples.offsets[:-1].tolist()] % 4 == 2

    def square(out, samples):
        with array_of(out) as array:
            array(out["voltage"])[:] = array(samples["voltage"]) ** 2

    return {"modules": {
        "twice": {"type": "ExampleScale", "samples": "source"},
        "odd": penstock.Filter(gpu=accept, inputs={"samples": "twice"}),
        "square": penstock.Module(gpu=square, inputs={"samples": "twice"}, makes="Samples"),
        "square.when": "odd",
        "half": {"type": "ExampleScale", "samples": "square", "factor": 0.5}}}


HALF_SQUARES = [[2 * (n + i) ** 2 for i in range(3)] for n in range(1, 200, 2)]


def test_functions_run_in_a_chain_on_the_emulated_device(ramps, emulated):
    job = ramps.with_settings({**on_the_device(lambda out: contextlib.nullcontext(np.from_dlpack)), **emulated,
                               "process.events": 200, "modules.twice.backend": "cpu", "modules.half.backend": "cpu"})
    assert job.arrays("half").half.voltage.tolist() == HALF_SQUARES


def scaled_voltages(ramps, settings, to_list, on_device):
    job = ramps.with_settings({**settings, "modules.twice": {"type": "ExampleScale", "samples": "source"}})
    columns = [batch["twice"]["voltage"] for batch in job.batches("twice", on_device=on_device)]
    return [voltage for column in columns for voltage in to_list(column)]


def test_batches_stay_on_the_host_without_a_gpu(ramps):
    assert scaled_voltages(ramps, {}, lambda column: np.from_dlpack(column).tolist(), True) == [
        2 * (n + row) for n in range(10) for row in range(3)]


@pytest.mark.usefixtures("torch")
@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_batches_stay_on_the_gpu(ramps, library):
    def to_list(column):
        assert column.__dlpack_device__() == (2, 0)
        return pytest.importorskip(library).from_dlpack(column).tolist()

    on_gpu = {"process.backend": "cuda"}
    assert scaled_voltages(ramps, on_gpu, to_list, True) == scaled_voltages(ramps, on_gpu, np.ndarray.tolist, False)


def test_functions_run_in_a_chain_on_the_gpu(ramps, torch):
    @contextlib.contextmanager
    def array_of(out):
        with torch.cuda.stream(torch.cuda.ExternalStream(out.stream, out.device)):
            yield torch.from_dlpack

    job = ramps.with_settings({**on_the_device(array_of), "process": {"events": 200, "backend": "cuda"}})
    assert job.arrays("half").half.voltage.tolist() == HALF_SQUARES
    careless = ramps.with_settings({**on_the_device(lambda out: contextlib.nullcontext(torch.from_dlpack)),
                                    "process.backend": "cuda"})
    with pytest.raises(penstock.Error, match="another stream"):
        careless.arrays("half")
