import gc
import logging
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import penstock
import pytest

COUNTED = {"outputs.count": {"type": "Count", "keep": "source"}}
ENDLESS = {"process.events": 10**15}


def command(*words):
    return subprocess.run([sys.executable, "-m", "penstock", *words], capture_output=True, text=True, check=False)


def test_run_gives_the_summary_as_values(ramps):
    summary = ramps.with_settings(COUNTED).run()
    assert (summary.events, summary.results, summary.skipped) == (10, {"count": {"source.samples": 30}}, [])


def test_values_get_the_checks_of_a_job_file(ramps):
    with pytest.raises(penstock.UsageError) as caught:
        ramps.with_settings({"source.lenght": 3, "process.threads": "many"}).check()
    assert "did you mean 'length'" in str(caught.value)
    assert "the setting process.threads" in str(caught.value)


@pytest.mark.parametrize("settings", [{"source.length": 2**64}, {"source.length": object()}, {"outputs.absent": None},
                                      {"nonsense.key": 1}, {"source.length": None}])
def test_refuses_what_no_job_file_could_say(ramps, settings):
    with pytest.raises(penstock.UsageError):
        ramps.with_settings(settings).check()


def test_a_saved_job_means_the_same_from_any_folder(ramps, monkeypatch):
    job = ramps.with_settings({"outputs.tables": {"type": "CsvOutput", "keep": "source", "directory": "tables"},
                               "modules.spare": {"type": "ExampleScale", "samples": "source", "factor": np.float32(3)}})
    home = Path.cwd()
    (home / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    job.save("job.toml")
    with pytest.raises(FileExistsError):
        job.save("job.toml")
    assert command("run", "job.toml").returncode == 0
    assert (home / "tables/source.samples.csv").exists()
    loaded = penstock.Job.load("job.toml", {"outputs.tables": None})
    assert loaded.arrays("spare").spare.voltage[1].tolist() == [3, 6, 9]


def test_pickled_shards_share_the_events(ramps):
    shards = pickle.loads(pickle.dumps(ramps.shards(3)))
    assert [number for shard in shards for number in shard.arrays("source").number.tolist()] == list(range(10))
    with pytest.raises(penstock.UsageError, match="no shard itself"):
        shards[0].shards(2)


def test_work_left_undone_is_an_exception(ramps):
    with pytest.raises(penstock.WorkLeftUndone, match="process.seconds"):
        ramps.with_settings({**COUNTED, **ENDLESS, "process.seconds": 0.01}).run()


def test_warnings_go_to_the_log(ramps, caplog):
    source = penstock.Source({"samples": [[{"voltage": 1}]]}, {"samples": "Samples"})
    with caplog.at_level(logging.WARNING, "penstock"):
        ramps.with_settings({"source": source, **COUNTED}).run()
    assert "the source has only 1" in caplog.text


def test_leaving_the_loop_stops_the_job(ramps):
    calls = []
    job = ramps.with_settings({**ENDLESS, "modules.seen": penstock.Filter(
        lambda samples: calls.append(1) or True, inputs={"samples": "source"})})
    for _ in job.batches("seen"):
        break
    assert not penstock.running._active
    assert len(calls) < 1000


def test_ctrl_c_stops_the_job_and_commits_nothing(ramps):
    once = threading.Lock()

    def interrupt(samples):
        if once.acquire(blocking=False):
            os.kill(os.getpid(), signal.SIGINT)
        return True

    job = ramps.with_settings({**ENDLESS, "modules.stop": penstock.Filter(interrupt, inputs={"samples": "source"}),
                               "outputs.tables": {"type": "CsvOutput", "keep": "stop", "directory": "."}})
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        job.run()
    signal.signal(signal.SIGINT, previous)
    assert os.listdir() == []


@pytest.mark.parametrize("ending", [
    "batches = job.batches('all'); held = next(batches)['all']['accept']",
    "threading.Thread(target=lambda: sum(map(len, job.batches('all'))), daemon=True).start(); began.wait()",
    "cycle = [job.batches('all')]; next(cycle[0]); cycle.append(cycle); del cycle; collects.set(); collected.wait()",
    "batches = job.batches('all'); next(batches); os.fork() and os.wait()",
])
def test_python_may_end_in_the_middle_of_a_job(ending):
    script = """if True:
        import gc, os, threading, time, penstock
        began, collects, collected = (threading.Event() for _ in range(3))
        def accept(samples):
            if began.is_set() and collects.wait(0.2):
                gc.collect()
                collected.set()
            began.set()
            return True
        job = penstock.Job({"process": {"events": 10**15, "threads": 1}, "source.type": "ExampleSource",
                            "modules.all": penstock.Filter(accept, inputs={"samples": "source"})})
        """ + ending
    ended = subprocess.run([sys.executable, "-W", "ignore", "-c", script], capture_output=True, text=True, timeout=100,
                           check=False)
    assert ended.returncode == 0 and "Traceback" not in ended.stderr, ended.stderr


def test_a_job_leaves_the_start_method_open_and_no_thread_behind():
    script = """if True:
        import multiprocessing, threading, penstock
        penstock.Job.load(penstock.shipped("pixel-loose.toml"), {"process.events": 1, "source.pool": 1}).run()
        print(multiprocessing.get_start_method(allow_none=True), threading.active_count())"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["None", "1"]


def test_a_forked_child_is_told_to_spawn(ramps):
    ramps.run()
    with multiprocessing.get_context("fork").Pool(1) as pool, pytest.raises(penstock.UsageError, match="spawn"):
        pool.apply(ramps.run)


def test_a_hundred_jobs_two_at_once_leak_nothing(ramps):
    job = ramps.with_settings({"source.length": 100_000, "process.threads": 2, "modules.all": penstock.Filter(
        lambda samples: True, inputs={"samples": "source"})})

    def total(_):
        return sum(len(batch["samples"]) for batch in job.batches(["source", "all"]))

    def held():
        gc.collect()
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        return np.array([len(os.listdir("/proc/self/task")), len(os.listdir("/proc/self/fd")), pages * 4096 >> 20])

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(total, range(20)))
        before = held()
        assert set(pool.map(total, range(100))) == {1_000_000}
        growth = held() - before
    assert (growth <= [2, 0, 100]).all()  # each job holds 4 MiB of rows


def test_the_command_is_the_program():
    assert command("--version").stdout.startswith(f"penstock {penstock.__version__}")
    assert command("run").returncode == 2


def test_jobs_and_reports_draw_themselves_with_users_text_as_text(pixel_job, ramps):
    assert "&lt;b&gt;" in ramps.with_settings({"outputs.<b>": {"type": "Count", "keep": "source"}})._repr_html_()
    report = penstock.Job.load(penstock.shipped("pixel-performance.toml"), {
        "process.events": 1, "source.pileup": 2, "outputs.performance.path": "page.html"}).run()
    assert "&lt;svg" in report._repr_html_()
