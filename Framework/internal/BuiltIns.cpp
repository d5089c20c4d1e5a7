// The components that need no plugin.

#include <fmt/format.h>

#include <boost/crc.hpp>

#include "Framework/Module.h"

namespace penstock {
namespace {

class EmptySource : public Source {
 public:
  std::uint64_t size() const override { return endless; }
  void produce(Event& /*event*/) const override {}
};
PENSTOCK_REGISTER(EmptySource, "Endless events with no products");

class Count : public Sink {
 public:
  void prepare(Setup& /*setup*/) override { rows_.resize(keep_.products.size()); }

  void consume(const Event& event) override {
    for (std::size_t index = 0; index < rows_.size(); ++index) rows_[index] += event.get(keep_.products[index]).size;
  }

  void finish(Results& results) override {
    for (std::size_t index = 0; index < rows_.size(); ++index) {
      results.add(keep_.products[index].name, fmt::format("{} rows", rows_[index]));
    }
  }

 private:
  AnyInputs keep_{this, "keep", "The collections to count"};
  std::vector<std::uint64_t> rows_;
};
PENSTOCK_REGISTER(Count, "Prints each collection's rows, added over the events");

class Checksum : public Sink {
 public:
  void prepare(Setup& /*setup*/) override { sums_.resize(keep_.products.size()); }

  void consume(const Event& event) override {
    for (std::size_t index = 0; index < sums_.size(); ++index) {
      const AnyView view = event.get(keep_.products[index]);
      Crc& sum = sums_[index];
      sum.process_bytes(&view.size, sizeof view.size);
      for (std::size_t column = 0; column < view.schema->columns.size(); ++column) {
        sum.process_bytes(view.column(column).data(), view.column(column).size());
      }
    }
  }

  void finish(Results& results) override {
    for (std::size_t index = 0; index < sums_.size(); ++index) {
      results.add(keep_.products[index].name, fmt::format("{:016x}", sums_[index].checksum()));
    }
  }

 private:
  using Crc = boost::crc_optimal<64, 0x42F0E1EBA9EA3693, ~0ULL, ~0ULL, true, true>;  // CRC-64/XZ

  AnyInputs keep_{this, "keep", "The collections to check"};
  std::vector<Crc> sums_;
};
PENSTOCK_REGISTER(Checksum, "Prints a checksum of each collection's bytes, to compare runs");

}  // namespace
}  // namespace penstock
