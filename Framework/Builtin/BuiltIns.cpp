// The components that need no plugin.

#include <boost/crc.hpp>

#include "Framework/Encoding.h"
#include "Framework/Module.h"

namespace penstock {
namespace {

class EmptySource : public Source {
 public:
  std::uint64_t size() const override { return endless; }
  void produce(Event& /*event*/) const override {}
};
PENSTOCK_REGISTER(EmptySource, "Endless events with no products");

// A sum over the events for each collection, so the same however the events are shared among ranks.
class SumOverEvents : public Sink {
 public:
  void prepare(Setup& /*setup*/) override { sums_.resize(keep_.products.size()); }

  void consume(const Event& event) override {
    for (std::size_t index = 0; index < sums_.size(); ++index) {
      sums_[index] += term(event.number(), event.get(keep_.products[index]));
    }
  }

  void finish(Results& results) override {
    for (std::size_t index = 0; index < sums_.size(); ++index)
      results.addCount(keep_.products[index].name, sums_[index], unit());
  }

  bool allowsRanks() const override { return true; }
  std::string exportPart() const override { return encode(sums_); }
  void mergePart(std::string_view part) override {
    const auto added = decode<std::vector<std::uint64_t>>(part);
    for (std::size_t index = 0; index < sums_.size(); ++index) sums_[index] += added.at(index);
  }

 private:
  virtual std::uint64_t term(std::uint64_t event, const AnyView& rows) const = 0;
  virtual std::string unit() const = 0;

  AnyInputs keep_{this, "keep", "The collections to look at"};
  std::vector<std::uint64_t> sums_;
};

class Count : public SumOverEvents {
  std::uint64_t term(std::uint64_t /*event*/, const AnyView& rows) const override { return rows.size; }
  std::string unit() const override { return "rows"; }
};
PENSTOCK_REGISTER(Count, "Prints each collection's rows, added over the events");

// Its values are compared across releases, so the hash cannot change.
class Checksum : public SumOverEvents {
  std::uint64_t term(std::uint64_t event, const AnyView& rows) const override {
    boost::crc_optimal<64, 0x42F0E1EBA9EA3693, ~0ULL, ~0ULL, true, true> crc;  // CRC-64/XZ
    crc.process_bytes(&rows.size, sizeof rows.size);
    for (std::size_t column = 0; column < rows.schema->columns.size(); ++column) {
      crc.process_bytes(rows.column(column).data(), rows.column(column).size());
    }
    // An odd factor loses no bits, and ties the rows to their event.
    return crc.checksum() * (2 * event + 1);
  }
  std::string unit() const override { return ""; }
};
PENSTOCK_REGISTER(Checksum, "Prints a checksum of each collection's bytes, to compare runs");

}  // namespace
}  // namespace penstock
