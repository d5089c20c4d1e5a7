"""Reads the tests' file with h5py alone, and compares it with what the modules must have made."""

import sys

import h5py
import numpy as np

path, events, mean_rows = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
failed = [n for n in range(events) if n % 97 == 13]
rejected = [n for n in range(events) if n % 5 == 3 and n not in failed]
kept = np.array([n for n in range(events) if n not in failed and n not in rejected])
sizes = kept * 5 % 7 * mean_rows // 3
number = np.repeat(kept, sizes)
row = np.concatenate([np.arange(size) for size in sizes])

with h5py.File(path) as file:
    assert (file.attrs["format"], file.attrs["format_version"]) == ("penstock-events", 1)
    assert "RecordSource" in file.attrs["job"] and file.attrs["penstock_version"] and file.attrs["hardware"][0]
    assert list(file.attrs["products"]) == ["source.records", "source.marks", "marked.marks"]
    assert dict(file["rejected"].attrs) == {"judge": len(rejected)}
    expected = {
        "events/number": kept.astype("u8"),
        "events/run": (7 + kept // 100).astype("u8"),
        "events/event": (3 * kept).astype("u8"),
        "skipped/number": np.array(failed, "u8"),
        "products/source.records/offsets": np.concatenate([[0], np.cumsum(sizes)]).astype("u8"),
        "products/source.records/serial": (number * 1_000_000 + row).astype("u8") + np.uint64(2**63),
        "products/source.records/sign": (row % 2 * 2 - 1).astype("i1"),
        "products/source.records/place": (row[:, None] + np.arange(3)).astype("f4") / np.float32(10),
        "products/source.records/energy": number / 3,
        "products/source.records/previous": (row - 1).astype("i4"),
        "products/source.records/channel": (number + row).astype("u2"),
        "products/source.marks/offsets": np.zeros(len(kept) + 1, "u8"),
        "products/source.marks/mark": np.zeros(0, "u1"),
        "products/marked.marks/mark": (number + row).astype("u1"),
    }
    for name, values in expected.items():
        assert file[name].dtype == values.dtype and np.array_equal(file[name][...], values), name
        assert file[name].fletcher32 or not len(values), name
    records = file["products/source.records"]
    assert records.attrs["collection"] == records["previous"].attrs["target"] == "Records"
    assert records["place"].attrs["unit"] == "µm"
    begin, end = file["skipped/reason/offsets"][1:3]
    reason = bytes(file["skipped/reason/utf8"][begin:end]).decode()
    assert reason.startswith("judge: ") and reason.endswith('it is "unlucky", they say'), reason
    print(records["serial"].compression)
