"""Run by ROOT's Python: RDataFrame and uproot read files of EveryType, and must find every bit."""

import json
import sys

import awkward as ak
import numpy as np
import ROOT
import uproot

TYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]
WIDTHS = {"numbers": [1] * 10, "arrays": [3, 2, 3, 2, 3, 2, 3, 2, 15, 2]}
ROWS = 40

ROOT.gInterpreter.Declare("""
template <class Row> std::vector<unsigned char> bytesOf(const ROOT::RVec<Row>& rows) {
  const auto* first = reinterpret_cast<const unsigned char*>(rows.data());
  return {first, first + rows.size() * sizeof(Row)};
}
template <class Number> std::vector<unsigned char> bytesOf(const ROOT::RVec<ROOT::RVec<Number>>& rows) {
  std::vector<unsigned char> bytes;
  for (const auto& row : rows) for (unsigned char byte : bytesOf(row)) bytes.push_back(byte);
  return bytes;
}
template <class... Columns> std::vector<unsigned char> bytesOfAll(const Columns&... columns) {
  std::vector<unsigned char> bytes;
  for (const auto& own : {bytesOf(columns)...}) bytes.insert(bytes.end(), own.begin(), own.end());
  return bytes;
}""")


def bits_of(number, row_bytes):
    mixed = (np.arange(number % 3 * ROWS * row_bytes, dtype="u8") + 1000 * number + row_bytes) * 0x9E3779B97F4A7C15
    return (mixed * mixed >> 56).astype("u1").tobytes()


def check(path, events):
    ids = {"number": list(range(events)), "run": [2**64 - 1 - n // 4 for n in range(events)],
           "event": [n << 40 for n in range(events)]}
    file = uproot.open(path)
    stored = file["Events"].arrays()
    frame = ROOT.RDataFrame("Events", path)
    assert {name: values.tolist() for name, values in frame.AsNumpy(list(ids)).items()} == ids
    assert {name: stored[name].tolist() for name in ids} == ids
    for product, widths in WIDTHS.items():
        columns = ", ".join(f"{product}.{name}" for name in TYPES)
        found = frame.Define("bytes", f"bytesOfAll({columns})").Take["std::vector<unsigned char>"]("bytes").GetValue()
        assert len(found) == events
        for number in range(events):
            wanted = [bits_of(number, int(name[1]) * width) for name, width in zip(TYPES, widths)]
            assert bytes(np.asarray(found[number], "u1")) == b"".join(wanted), (path, product, number)
            for name, width, bits in zip(TYPES, widths, wanted):
                values = ak.to_numpy(stored[product][name][number])
                assert (values.dtype, values.shape[1:]) == (name, () if width == 1 else (width,))
                assert values.tobytes() == bits, (path, product, name, number)
        assert file["Events"][product]["f4"].description == "µm"
    assert np.isnan(ak.to_numpy(ak.flatten(stored.arrays.f4))).any()
    assert "float" in frame.GetColumnType("numbers.f4").lower() and "int8" in frame.GetColumnType("numbers.i1")
    record = json.loads(ROOT.RNTupleReader.Open("Penstock", path).GetDescriptor().GetDescription())
    assert (record["format"], record["format_version"]) == ("penstock-rntuple", 1) and "EveryType" in record["job"]


for name in sys.argv[2:]:
    check(name, int(sys.argv[1]))
