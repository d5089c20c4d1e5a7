"""ROOT files without ROOT. test/Plugins/Root has the tests with it."""

import json
import random
from pathlib import Path

import penstock
import pytest
import uproot
from penstock import root_writer

KEPT = ["hits", "tracks", "vertices"]


def names():
    return sorted(path.name for path in Path().iterdir())


@pytest.mark.parametrize("cluster_bytes", [1, 1 << 24])
def test_a_file_opens_as_the_job_s_arrays_with_their_links(pixel_job, monkeypatch, cluster_bytes):
    monkeypatch.setattr(root_writer, "_CLUSTER_BYTES", cluster_bytes)
    assert root_writer.to_root(pixel_job, "a:b.root", KEPT).events == 5
    opened, wanted = penstock.open("a:b.root"), pixel_job.arrays(KEPT)
    assert opened.type == wanted.type and opened.vertices.tolist() == wanted.vertices.tolist()
    assert penstock.open("a:b.root", links=False).tolist() == pixel_job.arrays(KEPT, links=False).tolist()
    assert names() == ["a:b.root"]


def test_no_events_and_skipped_events(ramps):
    def fails_on_three(samples):
        return 1 / (int(samples["voltage"][0]) - 3) < 2

    root_writer.to_root(ramps.with_settings({"process.events": 0}), "none.root", "source")
    assert len(penstock.open("none.root").samples.voltage) == 0
    job = ramps.with_settings({"process.on_error": "skip",
                               "modules.picky": penstock.Filter(fails_on_three, inputs={"samples": "source"})})
    root_writer.to_root(job, "some.root", ["source", "picky"])
    assert penstock.open("some.root").number.tolist() == [0, 1, 2, 4, 5, 6, 7, 8, 9]
    with uproot.open("some.root") as file:
        assert [(one["number"], one["module"]) for one in json.loads(file["Penstock"].description)["skipped"]] == [
            (3, "picky")]


def test_replaces_only_a_root_file_and_only_if_told(ramps):
    root_writer.to_root(ramps, "out.root", "source")
    Path("out.root").chmod(0o600)
    Path("notes").write_text("notes")
    fewer = ramps.with_settings({"process.events": 2})
    with pytest.raises(penstock.UsageError, match="overwrite=True"):
        root_writer.to_root(fewer, "out.root", "source")
    with pytest.raises(penstock.UsageError, match="no ROOT file"):
        root_writer.to_root(fewer, "notes", "source", overwrite=True)
    assert len(penstock.open("out.root")) == 10 and Path("notes").read_text() == "notes"
    root_writer.to_root(fewer, "out.root", "source", overwrite=True)
    assert len(penstock.open("out.root")) == 2 and Path("out.root").stat().st_mode & 0o777 == 0o600


def test_a_failure_leaves_what_was_there(ramps):
    def job_that(act):
        def keeps(samples):
            return samples["voltage"][0] != 7 or bool(act())

        return ramps.with_settings({"modules.late": penstock.Filter(keeps, inputs={"samples": "source"})})

    root_writer.to_root(ramps, "old.root", "source")
    with pytest.raises(penstock.Error, match="division"):
        root_writer.to_root(job_that(lambda: 1 / 0), "old.root", ["source", "late"], overwrite=True)
    with pytest.raises(penstock.Error, match="appeared meanwhile"):
        root_writer.to_root(job_that(lambda: Path("new.root").write_text("another's")), "new.root", ["source", "late"])
    with pytest.raises(penstock.Error, match="cannot write.*absent"):
        root_writer.to_root(ramps, "absent/out.root", "source")
    kept, *others = names()
    assert others == ["new.root", "old.root"] and len(penstock.open(kept)) == 10
    assert len(penstock.open("old.root")) == 10 and Path("new.root").read_text() == "another's"


def test_a_damaged_file_gives_the_right_values_or_an_error(ramps):
    root_writer.to_root(ramps, "out.root", "source")
    whole, wanted = Path("out.root").read_bytes(), penstock.open("out.root").tolist()
    with uproot.open("out.root") as file:
        in_pages = [column.pages[0].locator.offset + 9 for column in file["Events"].page_link_list[0]]
    refused = []
    for at in in_pages + random.Random(1).sample(range(len(whole)), 60):
        Path("out.root").write_bytes(whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1:])
        try:
            assert penstock.open("out.root").tolist() == wanted
        except penstock.Error as error:
            assert "out.root" in str(error)
            refused.append(at)
    assert len(in_pages) == 5 and set(in_pages) <= set(refused)
