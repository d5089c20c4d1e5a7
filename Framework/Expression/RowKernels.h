#pragma once

// This part's interface: what a back end provides so that expressions over rows can run on its devices.

#include <memory>
#include <span>
#include <string>

#include "Framework/Batch.h"
#include "Framework/Expression/Code.h"

namespace penstock::expression {

// A module's program, and the rows of a batch that it reads. A kernel takes it by value.
struct DeviceProgram {
  DeviceTable<Instruction> code;
  DeviceTable<Term> terms;
  const std::uint32_t* eventCount;
  double* termValues;  // by event, then by term
  std::uint32_t termCount;
  const std::uint32_t* offsets[mostCollections];
  Numbers columns[mostColumnsRead];

  PENSTOCK_HOST_DEVICE double& termValue(std::uint32_t event, std::uint32_t term) const {
    return termValues[std::size_t{event} * termCount + term];
  }

  // `row` counts over the batch.
  PENSTOCK_HOST_DEVICE double valueAt(Extent extent, std::uint32_t event, std::uint32_t row) const {
    return evaluate(code.data(), extent, [&](const Instruction& leaf) {
      if (leaf.op == Op::Term) return termValue(event, leaf.index);
      const Numbers numbers = columns[leaf.index];
      return numbers.withType([&](auto zero) { return numbers.as<decltype(zero)>(row); });
    });
  }

  PENSTOCK_HOST_DEVICE double reduceLane(const Term& term, std::uint32_t event, std::uint32_t lane) const {
    const std::uint32_t first = offsets[term.collection][event];
    const std::uint32_t rows = offsets[term.collection][event + 1] - first;
    double value = rows == 0 ? term.ofNoRows() : term.start();
    for (std::uint32_t row = lane; row < rows; row += Term::lanes) {
      value = apply(term.combine, value, valueAt(term.code, event, first + row));
    }
    return value;
  }
};

// The rows that pass a cut, to be copied in their order. The copy has the room of the original.
struct SelectedRows {
  struct Column {
    const std::byte* from;
    std::byte* to;
    std::uint32_t rowBytes;
  };

  Extent cut;
  DeviceRows from;
  std::uint32_t* toOffsets;
  std::uint32_t columnCount;
  Column columns[64];
};

class RowKernels {
 public:
  virtual ~RowKernels() = default;

  // Queues the terms of one stage.
  virtual void reduce(Stream& stream, const DeviceProgram& program, std::uint32_t stage) const = 0;
  virtual void select(Stream& stream, const DeviceProgram& program, const SelectedRows& rows) const = 0;
};

bool registerRowKernels(const std::string& backend, std::shared_ptr<const RowKernels> kernels);
// Null if that back end has none.
std::shared_ptr<const RowKernels> rowKernelsOf(const std::string& backend);

}  // namespace penstock::expression
