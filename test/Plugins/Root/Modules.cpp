// Every type and shape of column, and a look at the process from inside.

#include <dlfcn.h>
#include <fmt/format.h>
#include <unistd.h>

#include <csignal>

#include "Framework/Module.h"

namespace penstock::test {

PENSTOCK_COLLECTION(Numbers, (std::int8_t, i1, ""), (std::uint8_t, u1, ""), (std::int16_t, i2, ""),
                    (std::uint16_t, u2, ""), (std::int32_t, i4, ""), (std::uint32_t, u4, ""), (std::int64_t, i8, ""),
                    (std::uint64_t, u8, ""), (float, f4, "µm"), (double, f8, "GeV"));
PENSTOCK_COLLECTION(Arrays, (std::int8_t[3], i1, ""), (std::uint8_t[2], u1, ""), (std::int16_t[3], i2, ""),
                    (std::uint16_t[2], u2, ""), (std::int32_t[3], i4, ""), (std::uint32_t[2], u4, ""),
                    (std::int64_t[3], i8, ""), (std::uint64_t[2], u8, ""), (float[3][5], f4, "µm"),
                    (double[2], f8, "GeV"));
PENSTOCK_COLLECTION(Wide, (long double, value, ""));

namespace {

struct EveryType : Source {
  Output<Numbers> numbers{this, "numbers", "Any bits, so also NaNs of every kind"};
  Output<Arrays> arrays{this, "arrays", "The same in arrays"};
  Output<Wide> wide{this, "wide", "What RNTuple cannot hold"};
  Parameter<unsigned> rows{this, "rows", 40, "Event n has n % 3 times as many"};

  std::uint64_t size() const override { return endless; }
  EventId id(std::uint64_t number) const override { return {~std::uint64_t{0} - number / 4, number << 40}; }

  void produce(Event& event) const override {
    fill(event.create(numbers, event.number() % 3 * *rows), event.number());
    fill(event.create(arrays, event.number() % 3 * *rows), event.number());
    event.create(wide);
  }

  // bits_of in clients.py gives the same.
  static void fill(const auto& out, std::uint64_t number) {
    out.forEachColumn(out, [&](auto* column, auto* /*same*/) {
      for (std::uint64_t at = 0; at < out.size * sizeof *column; ++at) {
        const std::uint64_t mixed = (at + 1000 * number + sizeof *column) * 0x9E3779B97F4A7C15;
        reinterpret_cast<std::uint8_t*>(column)[at] = static_cast<std::uint8_t>(mixed * mixed >> 56);
      }
    });
  }
};
PENSTOCK_REGISTER(EveryType, "Endless events with every type of column");

struct ProcessState : Sink {
  Input<Numbers> numbers{this, "numbers", "Unused"};

  void consume(const Event& /*event*/) override {}

  void finish(Results& results) override {
    std::string handlers;
    for (int signal = 1; signal < NSIG; ++signal) {
      struct sigaction action {};
      Dl_info owner{};
      sigaction(signal, nullptr, &action);
      const auto handler = reinterpret_cast<void*>(action.sa_handler);
      handlers += fmt::format("{}: {}, ", signal, dladdr(handler, &owner) ? owner.dli_fname : fmt::to_string(handler));
    }
    std::string variables;
    for (char** variable = environ; *variable != nullptr; ++variable) variables += fmt::format("{}, ", *variable);
    results.add("handlers", handlers);
    results.add("environment", variables);
    results.add("has_root", dlopen("libCore.so", RTLD_LAZY | RTLD_NOLOAD) != nullptr ? "yes" : "no");
  }
};
PENSTOCK_REGISTER(ProcessState, "Says who handles each signal, and whether ROOT is loaded");

}  // namespace
}  // namespace penstock::test
