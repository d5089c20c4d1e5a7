#include <algorithm>

#include "test/Modules/LaunchAlone.h"
#include "test/Modules/TestModules.h"

namespace penstock::test {

PENSTOCK_HOST_DEVICE inline void copyRow(Numbers::Columns<true> from, Numbers::Columns<false> to, std::uint64_t added) {
  *to.value = *from.value + added;
  for (int index = 0; index < 3; ++index) (*to.tag)[index] = (*from.tag)[index];
}

struct TestAdd : Module {
  Input<Numbers> numbers{this, "numbers", "What to add to"};
  Conditions<Offset> offset{this, "offset", "What to add"};
  Output<Numbers> sums{this, "sums", "The sums"};
  Parameter<unsigned> prefers{this, "prefers", 0, "Its preferred batch, if any"};

  std::optional<std::uint32_t> preferredBatch() const override {
    return *prefers > 0 ? std::optional(*prefers) : std::nullopt;
  }

  struct Kernel {
    ConstDeviceView<Numbers> in;
    DeviceTable<Offset> offset;
    DeviceView<Numbers> out;
    PENSTOCK_HOST_DEVICE void operator()() const {
      for (std::uint32_t row = 0; row < in.size(); ++row) copyRow(in.fromRow(row), out.fromRow(row), offset[0].amount);
    }
  };

  void produce(Event& event) const {
    const auto in = event.get(numbers);
    auto& out = event.create(sums, in.size);
    for (std::size_t row = 0; row < in.size; ++row)
      copyRow(in.fromRow(row), out.fromRow(row), event.get(offset)[0].amount);
  }
  void acquire(Batch& batch) const override {
    const auto in = batch.get(numbers);
    launchAlone(batch, Kernel{in, batch.get(offset), batch.create(sums, in)});
  }
};
PENSTOCK_REGISTER(TestAdd, "Adds an offset");

struct TestRepeat : Module {
  Input<Numbers> numbers{this, "numbers", "What to repeat"};
  Output<Numbers> repeated{this, "repeated", "Each row several times"};
  Parameter<unsigned> times{this, "times", 3, "Copies of each row"};
  Parameter<unsigned> mostRows{this, "most_rows", ~0U, "An event with more fails"};
  Parameter<bool> warns{this, "warns", false, "Warn once for each batch"};
  Room room{this, "room", 1, "Rows to start with"};
  Failure tooMany{this, "too many rows; raise most_rows"};

  struct Kernel {
    ConstDeviceView<Numbers> in;
    DeviceView<Numbers> out;
    std::uint32_t* counts;
    DeviceRoom room;
    DeviceFailure tooMany;
    unsigned times;
    unsigned mostRows;
    PENSTOCK_HOST_DEVICE void operator()() const {
      std::uint64_t total = 0;
      for (std::uint32_t event = 0; event < in.events(); ++event) {
        const bool fails = in.event(event).size > mostRows;
        if (fails) tooMany.raise(event);
        counts[event] += fails ? 0 : in.end(event) - in.begin(event);
        total += std::uint64_t{counts[event]} * times;
      }
      if (!room.claim(total)) return;
      out.offsets[0] = 0;
      for (std::uint32_t event = 0; event < in.events(); ++event) {
        out.offsets[event + 1] = out.offsets[event] + counts[event] * times;
        for (std::uint32_t row = 0; row < counts[event] * times; ++row) {
          copyRow(in.event(event).fromRow(row / times), out.event(event).fromRow(row), 0);
        }
      }
    }
  };

  void produce(Event& event) const {
    const auto in = event.get(numbers);
    if (in.size > *mostRows) throw Error(tooMany.message());
    auto& out = event.create(repeated);
    for (std::size_t row = 0; row < in.size * *times; ++row) {
      out.append();
      copyRow(in.fromRow(row / *times), out.fromRow(row), 0);
    }
  }
  void acquire(Batch& batch) const override {
    if (*warns) batch.event(0).warn("from acquire");
    const DeviceRoom rows = batch.get(room);
    launchAlone(batch, Kernel{batch.get(numbers), batch.create(repeated, rows.rows),
                              batch.zeroedScratch<std::uint32_t>(batch.maxEvents()), rows, batch.get(tooMany), *times,
                              *mostRows});
  }
};
PENSTOCK_REGISTER(TestRepeat, "Makes more rows than the host can know");

// Its one output row is the sum of the input's values, plus the event's number, which acquire uploads.
struct TestTotal : Module {
  Input<Numbers> numbers{this, "numbers", "What to add up"};
  PinnedResult<Numbers> partial{this, "partial", "A row for each event"};
  HostOutput<Numbers> total{this, "total", "One row"};

  struct Kernel {
    ConstDeviceView<Numbers> in;
    const std::uint64_t* eventNumbers;
    DeviceView<Numbers> out;
    PENSTOCK_HOST_DEVICE void operator()() const {
      for (std::uint32_t event = 0; event <= in.events(); ++event) out.offsets[event] = event;
      for (std::uint32_t event = 0; event < in.events(); ++event) {
        out.value[event] = eventNumbers[event];
        for (std::uint32_t row = in.begin(event); row < in.end(event); ++row) out.value[event] += in.value[row];
        for (int index = 0; index < 3; ++index) out.tag[event][index] = 0;
      }
    }
  };

  void produce(Event& event) const {
    const auto in = event.get(numbers);
    auto& out = event.create(total, 1);
    out.value[0] = event.number();
    for (std::size_t row = 0; row < in.size; ++row) out.value[0] += in.value[row];
    std::fill_n(out.tag[0], 3, 0);
  }
  void acquire(Batch& batch) const override {
    std::vector<std::uint64_t> eventNumbers;
    for (std::uint32_t position = 0; position < batch.size(); ++position)
      eventNumbers.push_back(batch.event(position).number());
    launchAlone(batch, Kernel{batch.get(numbers), batch.upload<std::uint64_t>(eventNumbers),
                              batch.create(partial, batch.size())});
  }
  void produce(CompletedEvent& event) const { copyRow(event.get(partial), event.create(total, 1), 0); }
};
PENSTOCK_REGISTER(TestTotal, "Reads a pinned result after the callback");

struct TestFilter : Module {
  Input<Numbers> numbers{this, "numbers", "What to judge by"};
  Output<Decision> decision{this, "decision", "Whether the rows are from least to most"};
  Parameter<unsigned> least{this, "least", 0, "Rows"};
  Parameter<unsigned> most{this, "most", ~0U, "Rows"};

  struct Kernel {
    ConstDeviceView<Numbers> in;
    DeviceView<Decision> out;
    unsigned least;
    unsigned most;
    PENSTOCK_HOST_DEVICE void operator()() const {
      for (std::uint32_t event = 0; event < in.events(); ++event) {
        out.accept[event] = in.event(event).size >= least && in.event(event).size <= most;
      }
    }
  };

  void produce(Event& event) const {
    event.create(decision, 1).accept[0] = event.get(numbers).size >= *least && event.get(numbers).size <= *most;
  }
  void acquire(Batch& batch) const override {
    launchAlone(batch, Kernel{batch.get(numbers), batch.create(decision, batch.oneRowEach()), *least, *most});
  }
};
PENSTOCK_REGISTER(TestFilter, "Accepts events by their size");

struct TestEither : Module {
  Input<Decision> left{this, "left", "A decision"};
  Input<Decision> right{this, "right", "Another"};
  Output<Decision> decision{this, "decision", "Whether either accepts"};

  struct Kernel {
    ConstDeviceView<Decision> left;
    ConstDeviceView<Decision> right;
    DeviceView<Decision> out;
    PENSTOCK_HOST_DEVICE void operator()() const {
      for (std::uint32_t event = 0; event < out.events(); ++event) {
        out.accept[event] = left.event(event).accept[0] | right.event(event).accept[0];
      }
    }
  };

  void produce(Event& event) const {
    event.create(decision, 1).accept[0] = event.get(left).accept[0] | event.get(right).accept[0];
  }
  void acquire(Batch& batch) const override {
    launchAlone(batch, Kernel{batch.get(left), batch.get(right), batch.create(decision, batch.oneRowEach())});
  }
};
PENSTOCK_REGISTER(TestEither, "A user's own OR of two decisions");

struct TestMistake : Module {
  Input<Numbers> numbers{this, "numbers", "Only its rows matter"};
  Output<Numbers> out{this, "out", "Never right"};
  Parameter<std::string> mistake{
      this, "mistake", "unwritten", "What it does wrong",
      Choices{"unwritten", "no_output", "no_offsets", "host_read", "throw", "fault", "wait"}};
  Parameter<std::uint64_t> faultingEvent{this, "faulting_event", 40, "Where a fault happens"};

  struct FaultingKernel {
    ConstDeviceView<Numbers> in;
    std::uint64_t value;
    volatile int* nowhere;
    PENSTOCK_HOST_DEVICE void operator()() const {
      for (std::uint32_t row = 0; row < in.size(); ++row) {
        if (in.value[row] != value) continue;
#ifdef __CUDA_ARCH__
        *nowhere = 1;
#else
        throw std::runtime_error("illegal address");
#endif
      }
    }
  };

  void produce(Event& event) const {
    if (*mistake != "no_output") event.create(out, event.get(numbers).size);
  }
  void acquire(Batch& batch) const override {
    const auto in = batch.get(numbers);
    if (*mistake == "throw") throw std::runtime_error("thrown on purpose");
    if (*mistake == "host_read") batch.event(0).get(numbers);
    if (*mistake == "wait") batch.queue().wait();
    if (*mistake == "fault") launchAlone(batch, FaultingKernel{in, *faultingEvent * eventStride, nullptr});
    if (*mistake == "no_offsets") {
      batch.create(out, 10);
    } else if (*mistake != "no_output") {
      batch.create(out, in);
    }
  }
};
PENSTOCK_REGISTER(TestMistake, "Breaks a rule");

}  // namespace penstock::test
