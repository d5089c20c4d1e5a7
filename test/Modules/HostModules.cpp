#include "Framework/Expression/RowKernels.h"
#include "test/Modules/TestModules.h"

namespace penstock::test {

std::function<void(const std::string&, Event&)> onProduce;
std::function<void()> onDevice;
std::atomic<int> offsetLoads;

std::shared_ptr<detail::HostDeviceState> emulateDevice(unsigned seed, unsigned longestDelayMicroseconds) {
  auto state = std::make_shared<detail::HostDeviceState>();
  state->seed = seed;
  state->longestDelay = std::chrono::microseconds(longestDelayMicroseconds);
  registerBackend("emulated", detail::makeHostBackend(state));
  return state;
}

namespace {

[[maybe_unused]] const auto deviceForPrograms = emulateDevice();

// A GPU's threads, one after another.
struct EmulatedRowKernels : expression::RowKernels {
  static void launch(Stream& stream, std::function<void()> work) { stream.queue().runOnHost(std::move(work)); }

  void reduce(Stream& stream, const expression::DeviceProgram& program, std::uint32_t stage) const override {
    launch(stream, [=] {
      for (std::uint32_t item = *program.eventCount * program.termCount; item-- > 0;) {
        const std::uint32_t event = item / program.termCount;
        const expression::Term& term = program.terms[item % program.termCount];
        if (term.stage != stage) continue;
        std::array<double, expression::Term::lanes> lanes{};
        for (std::uint32_t lane = 0; lane < lanes.size(); ++lane) lanes[lane] = program.reduceLane(term, event, lane);
        program.termValues[item] = expression::joinLanes(term.combine, lanes.data());
      }
    });
  }

  void select(Stream& stream, const expression::DeviceProgram& program,
              const expression::SelectedRows& rows) const override {
    launch(stream, [=] {
      std::size_t kept = rows.toOffsets[0] = 0;
      for (std::uint32_t event = 0; event < rows.from.events(); ++event) {
        for (std::size_t row = rows.from.begin(event); row < rows.from.end(event); ++row) {
          if (program.valueAt(rows.cut, event, row) == 0) continue;
          for (const auto& [from, to, bytes] : std::span(rows.columns, rows.columnCount)) {
            std::copy_n(from + row * bytes, bytes, to + kept * bytes);
          }
          ++kept;
        }
        rows.toOffsets[event + 1] = kept;
      }
    });
  }
};
[[maybe_unused]] const bool hasRowKernels =
    expression::registerRowKernels("emulated", std::make_shared<EmulatedRowKernels>());

struct TestNumbers : Source {
  Output<Numbers> numbers{this, "numbers", "Values that name their event and row"};
  Parameter<std::vector<unsigned>> sizes{this, "sizes", {0, 3, 50, 0, 7, 400, 1}, "Rows of each event, in a cycle"};
  Parameter<std::uint64_t> count{this, "count", 60, "Events"};
  Parameter<bool> blocking{this, "blocking", false, "Run on the service threads"};
  Parameter<bool> pinned{this, "pinned", false, "Use createPinned"};
  Parameter<bool> held{this, "held", false, "Use createHeld and lend"};
  Parameter<std::uint64_t> group{this, "group", 1, "Events that stay in one process"};

  std::uint64_t size() const override { return *count; }
  std::uint64_t groupEnd(std::uint64_t number) const override { return (number / *group + 1) * *group; }
  bool blocks() const override { return *blocking; }

 private:
  std::size_t rowsOf(std::uint64_t number) const { return (*sizes)[number % sizes->size()]; }
  View<Numbers> heldRowsOf(std::uint64_t number) const { return {all_.fromRow(starts_[number]), rowsOf(number)}; }

  static void fill(std::uint64_t number, const View<Numbers>& out) {
    for (std::size_t row = 0; row < out.size; ++row) {
      out.value[row] = number * eventStride + row;
      std::fill_n(out.tag[row], 3, static_cast<std::uint8_t>(row));
    }
  }

  void prepare(Setup& setup) override {
    if (!*held) return;
    for (std::uint64_t number = 0; number < *count; ++number) starts_.push_back(starts_.back() + rowsOf(number));
    all_ = setup.createHeld(numbers, starts_.back());
    for (std::uint64_t number = 0; number < *count; ++number) fill(number, heldRowsOf(number));
  }

  void produce(Event& event) const override {
    if (*blocking && onProduce) onProduce("source", event);
    if (*held) return event.lend(numbers, heldRowsOf(event.number()));
    const std::size_t rows = rowsOf(event.number());
    fill(event.number(), *pinned ? event.createPinned(numbers, rows) : event.create(numbers, rows));
  }

  View<Numbers> all_{};
  std::vector<std::size_t> starts_{0};
};
PENSTOCK_REGISTER(TestNumbers, "Numbers");

struct TestOffset : ConditionsSource {
  ConditionsOutput<Offset> offset{this, "offset", "One record"};
  Parameter<std::uint64_t> amount{this, "amount", required, "Its value"};
  Parameter<std::filesystem::path> file{this, "file", "", "Never read"};

  void prepare(Setup& setup) override {
    ++offsetLoads;
    if (*amount == unloadableOffset) throw Error("this offset cannot be loaded");
    setup.publish(offset, {{*amount}});
  }
};
PENSTOCK_REGISTER(TestOffset, "An offset");

struct TestHook : Module {
  Parameter<std::string> name{this, "name", "", "Passed to onProduce"};

  void produce(Event& event) const { onProduce(*name, event); }
};
PENSTOCK_REGISTER(TestHook, "Calls the test");

struct TestDeviceHook : Module {
  void acquire(Batch& batch) const override { dynamic_cast<detail::HostQueue&>(batch.queue()).launch(onDevice); }
};
PENSTOCK_REGISTER(TestDeviceHook, "Calls the test from the emulated device");

struct TestStall : Module {
  Parameter<std::uint64_t> stalledEvent{this, "event", 0, "The event that it sleeps in"};
  Parameter<double> seconds{this, "seconds", 0, "For how long"};

  void produce(Event& event) const {
    if (event.number() == *stalledEvent) std::this_thread::sleep_for(std::chrono::duration<double>(*seconds));
  }
};
PENSTOCK_REGISTER(TestStall, "Sleeps in one event");

// Every kind of parameter, and two outputs of one type.
struct TestOptions : Module {
  Parameter<int> count{this, "count", 1, "A whole number", Range{1, 8}};
  Parameter<std::uint8_t> small{this, "small", 0, "A byte"};
  Parameter<float> scale{this, "scale", 0.1F, "A number"};
  Parameter<bool> enabled{this, "enabled", false, "A switch"};
  Parameter<std::string> mode{this, "mode", "fast", "A choice", Choices{"fast", "exact"}};
  Parameter<std::filesystem::path> file{this, "file", "", "A path"};
  Parameter<std::vector<std::vector<double>>> table{this, "table", {}, "Rows of numbers"};
  Output<Numbers> left{this, "left", "Empty"};
  Output<Numbers> right{this, "right", "Empty"};

  void check() const override {
    if (*enabled && *count == 7) throw UsageError("count cannot be 7 when enabled");
  }
  void produce(Event& event) const {
    event.create(left);
    event.create(right);
    event.warn(std::to_string(*count) + " " + toToml(double{*scale}) + " " + *mode + " " + file->string() + " " +
               std::to_string(table->size()));
  }
};
PENSTOCK_REGISTER(TestOptions, "Reports its parameters in a warning");

}  // namespace
}  // namespace penstock::test
