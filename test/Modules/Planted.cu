// A plugin whose device code is wrong in chosen ways, on the emulated device and on a GPU alike.

#include <algorithm>
#include <atomic>
#include <limits>

#include "Framework/Agreement.h"
#include "Framework/Module.h"
#include "test/Modules/HostQueue.h"
#include "test/Modules/LaunchAlone.h"

namespace penstock::planted {

PENSTOCK_COLLECTION(Grains, (std::uint32_t, id, ""), (float, mass, "g"), (double[2], place, "cm"),
                    (std::int64_t, count, ""));
PENSTOCK_COLLECTION(Beads, (std::uint32_t, id, ""), (float, mass, "g"));
PENSTOCK_AGREEMENT(Beads, .tolerances = {{.columns = {"mass"}, .relative = 1e-5}}, .key = {"id"}, .share = 0.99);
PENSTOCK_COLLECTION(BeadLinks, (Index<Beads>, bead, ""));

// Row r of event n has the id 100 n + r. Faults are planted in row 3 of event 5.
constexpr std::uint32_t victim = 503;

[[maybe_unused]] static const bool hasEmulatedDevice =
    (registerBackend("emulated", detail::makeHostBackend(std::make_shared<detail::HostDeviceState>())), true);

struct GrainSource : Source {
  Output<Grains> grains{this, "grains", "Rows that name their event"};
  Parameter<unsigned> rows{this, "rows", 10, "In each event", Range{0, 100}};

  std::uint64_t size() const override { return 20; }
  void produce(Event& event) const override {
    auto& out = event.create(grains, *rows);
    for (std::uint32_t row = 0; row < out.size; ++row) {
      out.id[row] = static_cast<std::uint32_t>(100 * event.number() + row);
      out.mass[row] = static_cast<float>(row + 1);
      out.place[row][0] = 0;
      out.place[row][1] = row / 4.0;
      out.count[row] = std::numeric_limits<std::int64_t>::min() + row;
    }
  }
};
PENSTOCK_REGISTER(GrainSource, "Twenty events of grains");

enum class Fault : std::uint8_t { None, Bit, Lose, Swap, Nan, Sign, Count, Drift, Batched, FirstTime };

PENSTOCK_HOST_DEVICE inline std::uint32_t copyGrains(ConstView<Grains> in, View<Grains> out, Fault fault) {
  std::uint32_t to = 0;
  for (std::uint32_t row = 0; row < in.size; ++row) {
    const bool isVictim = in.id[row] == victim;
    if (isVictim && fault == Fault::Lose) continue;
    std::uint32_t from = row;
    if (fault == Fault::Swap && isVictim) from = row + 4;
    if (fault == Fault::Swap && in.id[row] == victim + 4) from = row - 4;
    out.id[to] = in.id[from];
    out.mass[to] = in.mass[from] * (fault == Fault::Drift ? 1.000001F : 1);
    out.place[to][0] = isVictim && fault == Fault::Sign ? -0.0 : in.place[from][0];
    out.place[to][1] = isVictim && fault == Fault::Nan ? std::numeric_limits<double>::quiet_NaN() : in.place[from][1];
    out.count[to] = in.count[from] + (isVictim && fault == Fault::Count ? 1 : 0);
    if (isVictim && fault == Fault::Bit) *reinterpret_cast<unsigned char*>(out.mass + to) ^= 1U;
    ++to;
  }
  return to;
}

struct CopyBatch {
  ConstDeviceView<Grains> in;
  DeviceView<Grains> out;
  Fault fault;

  PENSTOCK_HOST_DEVICE void operator()() const {
    out.offsets[0] = 0;
    for (std::uint32_t event = 0; event < in.events(); ++event) {
      const Fault planted = fault == Fault::Batched && event > 0 ? Fault::Bit : fault;
      out.offsets[event + 1] =
          out.begin(event) + copyGrains(in.event(event), {out.fromRow(out.begin(event)), 0}, planted);
    }
  }
};

struct CopyGrains : Module {
  Input<Grains> input{this, "grains", "What to copy"};
  Output<Grains> output{this, "grains", "The copy"};
  Parameter<std::string> variant{
      this, "variant", "right", "What the device gets wrong; first_time is wrong on the CPU, once in a process",
      Choices{"right", "bit", "lose", "swap", "nan", "sign", "count", "drift", "batched", "first_time"}};

  Fault fault() const {
    const std::vector<std::string>& names = variant.spec().choices.words;
    return static_cast<Fault>(std::find(names.begin(), names.end(), *variant) - names.begin());
  }

  void produce(Event& event) const {
    static std::atomic<bool> seenVictim;
    const bool isWrong = fault() == Fault::FirstTime && event.number() == victim / 100 && !seenVictim.exchange(true);
    const auto in = event.get(input);
    copyGrains(in, event.create(output, in.size), isWrong ? Fault::Bit : Fault::None);
  }

  void acquire(Batch& batch) const override {
    const auto in = batch.get(input);
    test::launchAlone(batch, CopyBatch{in, batch.create(output, in.room), fault()});
  }
};
PENSTOCK_REGISTER(CopyGrains, "Copies grains");

PENSTOCK_HOST_DEVICE inline void makeBeads(ConstView<Grains> in, View<Beads> beads, View<BeadLinks> links,
                                           bool reverse) {
  for (std::size_t row = 0; row < in.size; ++row) {
    const std::size_t to = reverse ? in.size - 1 - row : row;
    beads.id[to] = in.id[row];
    beads.mass[to] = in.mass[row];
    links.bead[row] = static_cast<std::int32_t>(to);
  }
}

struct BeadBatch {
  ConstDeviceView<Grains> in;
  DeviceView<Beads> beads;
  DeviceView<BeadLinks> links;

  PENSTOCK_HOST_DEVICE void operator()() const {
    for (std::uint32_t event = 0; event < in.events(); ++event) {
      makeBeads(in.event(event), beads.event(event), links.event(event), event % 2 == 0);
    }
  }
};

struct MakeBeads : Module {
  Input<Grains> grains{this, "grains", "One for each bead"};
  Output<Beads> beads{this, "beads", "On a device, in an order that depends on the batch"};
  Output<BeadLinks> links{this, "links", "Each grain's bead"};

  void produce(Event& event) const {
    const auto in = event.get(grains);
    makeBeads(in, event.create(beads, in.size), event.create(links, in.size), false);
  }

  void acquire(Batch& batch) const override {
    const auto in = batch.get(grains);
    test::launchAlone(batch, BeadBatch{in, batch.create(beads, in), batch.create(links, in)});
  }
};
PENSTOCK_REGISTER(MakeBeads, "Makes a product with no fixed order");

}  // namespace penstock::planted
