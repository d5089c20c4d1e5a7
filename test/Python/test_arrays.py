import gc
import pickle
from pathlib import Path

import awkward as ak
import h5py
import numpy as np
import penstock
import pyarrow
import pytest

KEPT = ["hits", "tracks", "vertices"]


@pytest.fixture(scope="module")
def events(pixel_job):
    return pixel_job.arrays(KEPT)


@pytest.fixture(scope="module")
def unlinked(pixel_job):
    return pixel_job.arrays(KEPT, links=False)


def store(job, keep):
    job.with_settings({"outputs.file": {"type": "Hdf5Output", "path": "events.h5", "keep": keep}}).run()


def test_views_are_read_only_and_outlive_their_job(ramps):
    views = [(batch.numbers, batch["samples"].offsets, batch["source.samples"]["voltage"])
             for batch in ramps.with_settings({"process.events": 100}).batches("source")]
    gc.collect()
    assert sum(len(numbers) for numbers, _, _ in views) == 100
    for numbers, offsets, voltages in views:
        assert offsets.tolist() == list(range(0, 3 * len(numbers) + 1, 3))
        assert np.array_equal(voltages.reshape(-1, 3), numbers[:, None] + np.arange(3))
        assert not voltages.flags.writeable


def test_arrow_and_dlpack_share_the_batch_s_memory(pixel_job):
    batch = next(pixel_job.batches(KEPT))
    tracks = batch["tracks"]
    address = tracks["pt"].ctypes.data
    assert pyarrow.record_batch(tracks)["pt"].buffers()[1].address == address
    assert pyarrow.record_batch(batch)["tracks"].values.field("pt").buffers()[1].address == address
    assert np.from_dlpack(tracks["pt"]).ctypes.data == address
    assert pyarrow.record_batch(tracks)["covariance"][0].as_py() == tracks["covariance"][0].tolist()


def test_a_wrong_name_lists_the_right_ones(pixel_job):
    batch = next(pixel_job.batches(KEPT))
    with pytest.raises(penstock.UsageError, match="only hits, tracks, vertices, vertices_links"):
        batch["digis"]
    with pytest.raises(KeyError, match="sum_pt2"):
        batch["vertices"]["pt"]


def test_links_are_the_rows_that_the_indices_name(events, unlinked):
    for event, plain in zip(events.tolist(), unlinked.tolist(), strict=True):
        owners = [link["vertex"] for link in plain["vertices_links"]]
        for track, numbers, owner in zip(event["tracks"], plain["tracks"], owners, strict=True):
            assert track["hits"] == [plain["hits"][hit] for hit in numbers["hits"] if hit != -1]
            assert (track["vertex"] and track["vertex"]["z"]) == (None if owner == -1 else plain["vertices"][owner]["z"])
        for number, vertex in enumerate(event["vertices"]):
            members = [track for track, owner in zip(event["tracks"], owners) if owner == number]
            assert [(one["pt"], one["hits"]) for one in vertex["tracks"]] == [(one["pt"], one["hits"]) for one in members]
    assert ak.any(unlinked.tracks.hits == -1) and ak.any(unlinked.vertices_links.vertex == -1)
    assert ak.sum(ak.num(events.vertices.tracks, axis=2)) > 0


def test_without_its_target_a_link_is_a_number_and_never_minus_one(pixel_job, unlinked):
    assert pixel_job.arrays("tracks").tracks.hits.tolist() == [
        [[hit for hit in track if hit != -1] for track in event] for event in unlinked.tracks.hits.tolist()]


def test_vertices_get_no_tracks_but_those_that_they_were_made_of(pixel_job):
    assert "tracks" not in pixel_job.arrays(["all", "vertices"]).vertices.fields


def test_a_link_that_could_mean_two_products_stays_a_number(pixel_job):
    job = pixel_job.with_settings({"modules": {
        "some": penstock.Module(lambda hits: {name: rows[3:] for name, rows in hits.columns.items()},
                                inputs={"hits": "hits"}, makes="Hits"),
        "all.hits": "some",
        "copy": penstock.Module(lambda hits, tracks: tracks, inputs={"hits": "hits", "tracks": "tracks"}, makes="Tracks")}})
    events = job.arrays(["hits", "some", "tracks", "copy"])
    assert "z" in events.tracks.hits.fields and events["copy"].hits.fields == []
    store(job, ["hits", "tracks"])
    read_back = penstock.Job({"source": {"type": "Hdf5Source", "path": "events.h5"}}).arrays("source")
    assert read_back.tracks.hits.fields == penstock.open("events.h5").tracks.hits.fields == []


def test_a_file_keeps_its_links_without_its_job_or_that_job_s_input(pixel_job, events):
    store(pixel_job, KEPT)
    penstock.Job({"source": {"type": "Hdf5Source", "path": "events.h5"},
                  "outputs.file": {"type": "Hdf5Output", "path": "again.h5", "keep": "source"}}).run()
    Path("events.h5").unlink()
    assert penstock.open("again.h5").vertices.tolist() == events.vertices.tolist()


@pytest.mark.parametrize("name", ["plain.h5", "compressed.h5"])
def test_a_file_of_the_first_release_opens_with_its_links(name):
    release = Path(__file__).parents[1] / "Plugins/Hdf5/Release-0.1.0"
    opened = penstock.open(release / name)
    tracks = np.genfromtxt(release / "loose.tracks.csv", delimiter=",", names=True)
    links = np.genfromtxt(release / "vertices.links.csv", delimiter=",", names=True)
    assert np.array_equal(ak.flatten(opened.loose.pt), tracks["pt"].astype("f4"))
    assert ak.count(opened.vertices.tracks.pt) == np.count_nonzero(links["vertex"] >= 0) > 0


def test_a_python_filter_costs_a_file_no_links(pixel_job, events):
    store(pixel_job.with_settings({"modules.any": penstock.Filter(lambda hits: True, inputs={"hits": "hits"}),
                                   "modules.vertices.when": "any"}), KEPT)
    assert penstock.open("events.h5").tolist() == events.tolist()


def test_names_do_not_depend_on_what_else_is_kept_and_rows_can_be_pickled(pixel_job):
    batch = next(pixel_job.batches("vertices.links"))
    assert batch.keys() == ["vertices_links"] and "vertex" in batch["vertices_links"]
    assert np.array_equal(pickle.loads(pickle.dumps(batch["vertices_links"]))["vertex"], batch["vertices_links"]["vertex"])


def test_a_job_of_no_events_has_all_its_fields(pixel_job, events):
    empty = pixel_job.with_settings({"process.events": 0}).arrays(KEPT)
    assert (len(empty), empty.type.content) == (0, events.type.content)


def test_a_stored_file_opens_in_the_same_form(pixel_job, events, unlinked):
    store(pixel_job, KEPT)
    assert penstock.open("events.h5").tolist() == events.tolist()
    assert penstock.open(Path("events.h5"), links=False).tolist() == unlinked.tolist()


def test_links_survive_a_job_that_reads_them_and_stores_them_again(pixel_job, events):
    store(pixel_job, KEPT)
    reading = penstock.Job({"source": {"type": "Hdf5Source", "path": "events.h5"}})
    assert reading.arrays("source").vertices.tolist() == events.vertices.tolist()


def test_only_the_columns_in_use_are_read_and_damage_is_an_error(pixel_job, events):
    store(pixel_job, KEPT)
    with h5py.File("events.h5") as file:
        start = file["products/tracks.tracks/eta"].id.get_chunk_info(0).byte_offset
    damaged = bytearray(Path("events.h5").read_bytes())
    damaged[start + 2] ^= 0x10
    Path("events.h5").write_bytes(damaged)
    opened = penstock.open("events.h5")
    assert opened.tracks.pt.tolist() == events.tracks.pt.tolist()
    with pytest.raises(penstock.Error, match="damaged.*eta"):
        opened.tracks.eta.tolist()


def test_a_stored_index_past_its_event_is_an_error(pixel_job):
    store(pixel_job, KEPT)
    with h5py.File("events.h5", "r+") as file:
        file["products/tracks.tracks/hits"][0, 0] = file["products/hits.hits/offsets"][1]
    with pytest.raises(penstock.Error, match="no row of its event"):
        penstock.open("events.h5")["tracks", "hits", "z"].tolist()


def test_refuses_what_is_no_file_of_events():
    Path("notes.h5").write_text("notes")
    for name in ("notes.h5", "absent.h5"):
        with pytest.raises(penstock.Error, match=name):
            penstock.open(name)


def test_a_wiped_chunk_is_not_taken_for_zeros(ramps):
    ramps.with_settings({"outputs.file": {"type": "Hdf5Output", "keep": "source"}}).run()
    with h5py.File("events.h5") as file:
        chunk = file["products/source.samples/voltage"].id.get_chunk_info(0)
    with open("events.h5", "r+b") as file:
        file.seek(chunk.byte_offset)
        file.write(bytes(chunk.size))
    with pytest.raises(penstock.Error, match="all zero"):
        penstock.open("events.h5").samples.voltage.tolist()


def test_a_python_function_does_not_hide_the_input_from_to_root(ramps, tmp_path):
    penstock.to_root(ramps, "in.root", keep="source")
    (tmp_path / "job.toml").write_text("source = {type = 'Hdf5Source', path = 'in.*'}")
    job = penstock.Job.load("job.toml").with_settings({"modules.all": penstock.Filter(bool, inputs={"rows": "source"})})
    with pytest.raises(penstock.UsageError, match="is an input of the job"):
        penstock.to_root(job, "in.root", keep="source", overwrite=True)


def test_the_order_of_settings_does_not_matter(ramps):
    job = ramps.with_settings({"outputs.file": {"type": "Count", "keep": "source"}})
    job.with_settings({"outputs.file": {"path": "mine.h5", "when": "event.number > 6", "type": "Hdf5Output",
                                        "keep": "source"}}).run()
    assert penstock.open("mine.h5").number.tolist() == [7, 8, 9]


def test_a_cut_names_what_a_stored_job_made(ramps):
    ramps.with_settings({"modules.twice": {"type": "ExampleScale", "samples": "source"},
                         "outputs.file": {"type": "Hdf5Output", "keep": ["source", "twice"]}}).run()
    job = penstock.Job({"source": {"type": "Hdf5Source", "path": "events.h5", "with_labels": True},
                        "outputs.file": {"type": "Hdf5Output", "keep": "source", "path": "cut.h5",
                                         "when": "max(source.twice.scaled.voltage) > 19"}})
    job.run()
    assert penstock.open("cut.h5").number.tolist() == [8, 9]
