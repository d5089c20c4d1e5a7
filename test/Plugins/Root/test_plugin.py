import json
import subprocess
from pathlib import Path

import penstock
import pytest
import uproot
from penstock.root_writer import to_root

EVERY_TYPE = {"process.events": 9, "source.type": "EveryType"}
STORABLE = ["source.numbers", "source.arrays"]
# Of these a filter rejects some and fails others.
RECORDS = {"process.events": 300, "process.on_error": "skip", "source.type": "RecordSource",
           "modules.judge.type": "Judge", "modules.marked.type": "MarkRecords", "modules.marked.records": "source",
           "modules.marked.when": "judge"}
KEPT = ["source.records", "marked"]


def output(keep, path="out.root", label="file", **keys):
    keys = {"type": "RootOutput", "keep": keep, "path": path, **keys}
    return {f"outputs.{label}.{key}": value for key, value in keys.items()}


def sums_of(keep):
    return {"outputs.sum.type": "Checksum", "outputs.sum.keep": keep}


def reading(path):
    return {"source.type": "RootSource", "source.path": path}


def sums(summary):
    return list(next(one for one in summary["modules"] if one["label"] == "sum")["results"].values())


def record_of(path):
    with uproot.open(path) as file:
        return json.loads(file["Penstock"].description)


def test_rdataframe_uproot_and_the_source_read_every_bit_from_either_writer(program, job_without_root):
    made = program.summary(EVERY_TYPE | output(STORABLE) | output(STORABLE, "plain.root", "plain", compression=0)
                           | sums_of(STORABLE))
    to_root(job_without_root(EVERY_TYPE), "python.root", STORABLE)
    files = ["out.root", "plain.root", "python.root"]
    subprocess.run(["python", Path(__file__).with_name("clients.py"), "9", *files], check=True)
    for path in files:
        assert sums(program.summary(reading(path) | sums_of("source"))) == sums(made)
    for key in ("products", "clusters"):
        assert record_of("python.root")[key] == record_of("out.root")[key]
    assert record_of("python.root").keys() == record_of("out.root").keys()


def test_python_opens_it_as_the_job_s_arrays_over_many_clusters(program, job_without_root):
    large = RECORDS | {"source.rows": 30}
    program.run(large | output(KEPT), "--memory=2MiB")
    record = record_of("out.root")
    assert len(record["clusters"]) > 2
    assert [event["number"] for event in record["skipped"]] == [13, 110, 207] and record["rejected"] == {"judge": 59}
    assert record["products"][0]["targets"] == {"previous": "source.records"}
    assert penstock.open("out.root").tolist() == job_without_root(large).arrays(KEPT).tolist()


def test_a_job_goes_on_from_several_files_and_keeps_links_and_skipped_events(program):
    for shard in range(2):
        program.run(RECORDS | {"source.rows": 30} | output(KEPT), f"--shard={shard}/2", "--memory=2MiB")
    again = {"modules.again.type": "MarkRecords", "modules.again.records": "source"}
    summary = program.summary(reading("out.shard-*.root") | again | output(["source", "again"], "next.root"),
                              "--threads=2", "--streams=7", "--batch=5")
    assert (summary["events"], summary["input_lacks"]) == (238, 3)
    events = penstock.open("next.root")
    assert events.again.tolist() == events.marks.tolist()
    assert events.event.tolist() == [3 * n for n in range(300) if n % 5 != 3 and n % 97 != 13]
    record = record_of("next.root")
    assert [event["number"] for event in record["skipped_earlier"]] == [13, 110, 207]
    assert record["products"][0]["targets"] == {"previous": "source.records"}


def test_merged_shards_are_the_whole_job_and_other_inputs_are_numbered_on(program):
    program.run(RECORDS | output(KEPT, "whole.root"))
    for shard in range(3):
        program.run(RECORDS | output(KEPT), f"--shard={shard}/3")
    program("merge", "-o", "merged.root", "out.shard-2-of-3.root", "out.shard-0-of-3.root", "out.shard-1-of-3.root")
    assert record_of("merged.root") | {"job": ""} == record_of("whole.root") | {"job": ""}
    whole = penstock.open("whole.root")
    assert penstock.open("merged.root").tolist() == whole.tolist()
    program.run(RECORDS | {"source.rows": 6} | output(KEPT, "other.root"))
    program("merge", "-o", "both.root", "whole.root", "other.root")
    assert penstock.open("both.root").number.tolist() == whole.number.tolist() + (whole.number + 300).tolist()
    assert [event["number"] for event in record_of("both.root")["skipped"]] == [13, 110, 207, 313, 410, 507]


def test_merged_pieces_keep_their_numbers(program):
    program.run(RECORDS | output(KEPT, "whole.root"))
    program.run(RECORDS | output(KEPT, roll="1kB"))
    pieces = sorted(Path().glob("out.piece-*.root"))
    assert len(pieces) > 2
    program("merge", "-o", "merged.root", *pieces)
    assert penstock.open("merged.root").tolist() == penstock.open("whole.root").tolist()
    assert [event["number"] for event in record_of("merged.root")["skipped"]] == [13, 110, 207]


def test_no_events_and_a_name_that_root_would_take_apart(program):
    name = "a $HOME ?x=1#y:z.root"
    program.run(RECORDS | {"process.events": 0} | output(KEPT, name))
    assert len(penstock.open(name)) == 0 and penstock.open(name).fields == ["number", "run", "event", "records", "marked"]
    assert program.summary(reading(name) | sums_of("source"))["events"] == 0


def test_refuses_what_it_cannot_store_read_or_merge(program, job_without_root):
    assert "'value' of source.wide is of float128" in program.run(EVERY_TYPE | output("source"), status=1).stderr
    assert [path.name for path in Path().iterdir()] == ["job.toml"]
    program.run(EVERY_TYPE | output("source.numbers", "a.root") | output("source.arrays", "b.root", "other"))
    to_root(job_without_root(EVERY_TYPE), "python.root", "source.numbers")
    subprocess.run(["hadd", "-v", "0", "hadd.root", "a.root", "a.root"], check=True)
    for name, change in {"newer.root": {"format_version": 2}, "foreign.root": {"format": "other"}}.items():
        with uproot.recreate(name) as file:
            file.mkrntuple("Penstock", {"none": "uint8"}, json.dumps(record_of("a.root") | change))
    for path, cause in [(["a.root", "b.root"], "not those of the first file"), ("hadd.root", "not hadd"),
                        ("newer.root", "version 2"), ("foreign.root", "not one of Penstock's"),
                        ("job.toml", "not a ROOT file"), ("absent.root", "absent.root")]:
        failed = program.run(reading(path) | sums_of("source"), status=None)
        assert failed.returncode in (1, 2) and cause in failed.stderr, failed.stderr
    assert "Python wrote" in program("merge", "-o", "merged.root", "python.root", status=1).stderr


def test_damage_to_uproot_s_pages_is_found_though_they_have_no_checksums(program, job_without_root):
    to_root(job_without_root(EVERY_TYPE), "out.root", "source.numbers")
    with uproot.open("out.root") as file:
        start = file["Events"].page_link_list[0][-1].pages[0].locator.offset
    damaged = bytearray(Path("out.root").read_bytes())
    damaged[start + 100] ^= 1
    Path("out.root").write_bytes(damaged)
    assert "damaged in source.numbers" in program.run(reading("out.root") | sums_of("source"), status=1).stderr


@pytest.mark.parametrize("blocks", [1, 100])
def test_a_write_that_fails_says_why_and_leaves_nothing(program, blocks):
    limited = ["sh", "-c", f'ulimit -f {blocks} && exec "$0" "$@"']
    failed = program.run(EVERY_TYPE | {"process.events": 60} | output(STORABLE), "--memory=4MiB", prefix=limited, status=1)
    assert "File too large" in failed.stderr and len(failed.stderr.splitlines()) == 1, failed.stderr
    assert [path.name for path in Path().iterdir()] == ["job.toml"]


def test_root_is_loaded_only_when_used_and_leaves_the_process_as_it_was(program):
    probe = EVERY_TYPE | {"outputs.state.type": "ProcessState", "outputs.state.numbers": "source"}
    bare = ["env", "-i", "PATH=/usr/bin:/bin"]  # as in a batch job that did not activate the environment

    def state(settings):
        done = program.run(settings, "--summary=/dev/stdout", prefix=bare)
        assert done.stderr == ""
        return json.loads(done.stdout.splitlines()[-1])["modules"][-1]["results"]

    without = state(probe)
    assert without["has_root"] == "no"
    loaded = state(output(STORABLE) | probe)
    assert loaded["has_root"] == "yes" and loaded["handlers"] == without["handlers"]
    changed = set(loaded["environment"].split(", ")) ^ set(without["environment"].split(", "))
    assert {variable.partition("=")[0] for variable in changed} <= {"ROOTSYS", "CLING_PREBUILT_MODULE_PATH"}
