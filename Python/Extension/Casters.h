#pragma once

// Every file must see the same conversions.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <functional>
#include <span>

#include "Framework/Error.h"

namespace penstock::python {

namespace nb = nanobind;

// Columns cross as bytes, and get their types in Python.
using Bytes = nb::ndarray<nb::numpy, const std::uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

// Without an owner, the bytes are copied.
inline nb::object toArray(std::span<const std::byte> bytes, nb::handle owner = {}) {
  static constexpr std::uint64_t noBytes = 0;
  const void* data = bytes.empty() ? static_cast<const void*>(&noBytes) : bytes.data();
  return Bytes(data, {bytes.size()}, owner).cast();
}

// Messages quote paths and data, which need not be UTF-8.
inline nb::str toText(std::string_view text) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace"));
}

// From one of a job's threads.
inline void inPython(const std::function<void()>& call) {
  const nb::gil_scoped_acquire gil;
  try {
    call();
  } catch (const nb::python_error& error) {
    throw Error(error.what());
  }
}

void bindSources(nb::module_& module);
void bindComponents(nb::module_& module);
void bindJobs(nb::module_& module);

}  // namespace penstock::python
