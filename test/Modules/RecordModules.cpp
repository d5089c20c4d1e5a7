// Events to store: every kind of column, sizes that vary, a filter and failures.

#include "Framework/Module.h"

namespace penstock::test {

PENSTOCK_COLLECTION(Records, (std::uint64_t, serial, ""), (std::int8_t, sign, "e"), (float[3], place, "µm"),
                    (double, energy, "GeV"), (Index<Records>, previous, ""), (std::uint16_t, channel, ""));
PENSTOCK_COLLECTION(Marks, (std::uint8_t, mark, ""));

namespace {

struct RecordSource : Source {
  Output<Records> records{this, "records", "Values that name their event and row"};
  Output<Marks> marks{this, "marks", "Always empty"};
  Parameter<unsigned> rows{this, "rows", 3, "The mean for an event; every seventh has none"};

  std::uint64_t size() const override { return endless; }
  EventId id(std::uint64_t number) const override { return {7 + number / 100, 3 * number}; }

  void produce(Event& event) const override {
    const std::uint64_t number = event.number();
    auto& out = event.create(records, number * 5 % 7 * *rows / 3);
    for (std::size_t row = 0; row < out.size; ++row) {
      out.serial[row] = (std::uint64_t{1} << 63) + number * 1'000'000 + row;
      out.sign[row] = row % 2 == 0 ? -1 : 1;
      for (std::size_t axis = 0; axis < 3; ++axis) out.place[row][axis] = static_cast<float>(row + axis) / 10;
      out.energy[row] = static_cast<double>(number) / 3;
      out.previous[row] = static_cast<std::int32_t>(row) - 1;
      out.channel[row] = static_cast<std::uint16_t>(number + row);
    }
    event.create(marks);
  }
};
PENSTOCK_REGISTER(RecordSource, "Endless events of records");

struct Judge : Module {
  Output<Decision> decision{this, "decision", "Turns every fifth event down"};
  Parameter<std::uint64_t> alsoFails{this, "also_fails", 13, "One more event to fail"};

  void produce(Event& event) const {
    if (event.number() % 97 == 13 || event.number() == *alsoFails) throw Error("it is \"unlucky\", they say");
    event.create(decision, 1).accept[0] = event.number() % 5 != 3 ? 1 : 0;
  }
};
PENSTOCK_REGISTER(Judge, "Fails some events and rejects others");

struct MarkRecords : Module {
  Input<Records> records{this, "records", "What to mark"};
  Output<Marks> marks{this, "marks", "The low byte of each channel"};
  Parameter<std::uint64_t> wrongAt{this, "wrong_at", 0, "The serial, less 2^63, of a record to get wrong"};

  void produce(Event& event) const {
    const auto in = event.get(records);
    auto& out = event.create(marks, in.size);
    for (std::size_t row = 0; row < in.size; ++row) {
      const bool isWrong = in.serial[row] == (std::uint64_t{1} << 63) + *wrongAt;
      out.mark[row] = static_cast<std::uint8_t>(in.channel[row] + (isWrong ? 1 : 0));
    }
  }
};
PENSTOCK_REGISTER(MarkRecords, "Reads records as a typed input");

}  // namespace
}  // namespace penstock::test
