import runpy
import subprocess
import sys

import penstock
import pytest
from conftest import ROOT

EXAMPLES = ROOT / "Python/examples"


def output_of(name, *arguments):
    return subprocess.run([sys.executable, EXAMPLES / name, *arguments], stdout=subprocess.PIPE, text=True,
                          check=True).stdout


def test_dask_workers_give_the_spectrum_of_the_whole_job():
    pytest.importorskip("distributed")
    job = penstock.Job.load(penstock.shipped("pixel-loose.toml"),
                            {"process.events": 8, "source.pool": 0, "source.pileup": 10})
    whole = runpy.run_path(EXAMPLES / "dask_shards.py")["spectrum"](job)
    assert whole.sum() > 100
    assert output_of("dask_shards.py").strip() == str(whole)


def test_the_benchmark_of_live_input_times_every_event():
    small = ["--rate", "200", "--seconds", "0.1", "--events-each", "2", "--pileup", "1"]
    assert output_of("live_latency.py", ".", *small).startswith("20 events at 200/s")


@pytest.mark.usefixtures("torch")
def test_a_model_scores_tracks_on_the_gpu():
    assert "tracks scored" in output_of("score_tracks.py")


def test_the_notebook_ends_in_a_root_file_of_its_events():
    nbclient, nbformat, uproot = map(pytest.importorskip, ("nbclient", "nbformat", "uproot"))
    notebook = nbformat.read(EXAMPLES / "first-analysis.ipynb", as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell("print(events.loose.pt.tolist())"))
    nbclient.execute(notebook, extra_arguments=["--transport=ipc"])
    stored = uproot.open("tracks.root")["Events"].arrays()
    assert "".join(output.text for output in notebook.cells[-1].outputs).strip() == str(stored.loose.pt.tolist())
    assert sum("image/png" in output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])) == 2
