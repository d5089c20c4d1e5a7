#include <algorithm>
#include <numeric>

#include "CUDACore/Offsets.h"
#include "CUDACore/Scan.cuh"
#include "CUDACore/Sort.cuh"
#include "Framework/Testing.h"
#include "test/Modules/TestModules.h"
#include "test/Support/Environment.h"

namespace penstock::test {

PENSTOCK_COLLECTION(Ranked, (std::uint64_t, sum_before, ""), (std::uint32_t, row, ""));
PENSTOCK_COLLECTION(Ticks, (std::uint32_t, row, ""));

// Few distinct keys, the greatest among them, so that stability and padding both show.
PENSTOCK_HOST_DEVICE std::uint32_t keyOf(std::uint64_t value) {
  return ~static_cast<std::uint32_t>(value * 2654435761U % 13);
}

struct TestPrimitives : Module {
  Input<Numbers> numbers{this, "numbers", "What to scan and sort"};
  Output<Ranked> ranked{this, "ranked", "Sums and order within each event"};
  Output<Ticks> ticks{this, "ticks", "Half as many rows"};
  Room room{this, "room", 1, "Rows of ticks"};

  void produce(Event& event) const {
    const auto in = event.get(numbers);
    auto& out = event.create(ranked, in.size);
    std::exclusive_scan(in.value, in.value + in.size, out.sum_before, std::uint64_t{0});
    std::iota(out.row, out.row + in.size, 0);
    std::stable_sort(out.row, out.row + in.size,
                     [&](auto left, auto right) { return keyOf(in.value[left]) < keyOf(in.value[right]); });
    auto& half = event.create(ticks, in.size / 2);
    std::iota(half.row, half.row + half.size, 0);
  }

  __device__ static std::uint32_t eventOf(DeviceRows rows, std::uint32_t row) {
    std::uint32_t event = 0;
    while (rows.end(event) <= row) ++event;
    return event;
  }

  void acquire(Batch& batch) const override {
    const auto in = batch.get(numbers);
    const auto out = batch.create(ranked, in);
    auto* keys = batch.scratch<std::uint64_t>(in.room);
    auto* counts = batch.zeroedScratch<std::uint32_t>(batch.maxEvents());
    gpu::forEachRow(batch, in, [=] __device__(std::uint32_t row) {
      const std::uint32_t event = eventOf(in, row);
      keys[row] = std::uint64_t{event} << 32 | keyOf(in.value[row]);
      atomicAdd(&counts[event], (row - in.begin(event)) % 2);
    });
    const std::uint64_t* sums = gpu::exclusiveSum(batch, in, in.value);
    const std::uint32_t* order = gpu::sortedRows(batch, in, keys, batch.maxEvents() == 1 ? 32 : 44);
    gpu::forEachRow(batch, in, [=] __device__(std::uint32_t row) {
      const std::uint32_t first = in.begin(eventOf(in, row));
      out.sum_before[row] = sums[row] - sums[first];
      out.row[row] = order[row] - first;
    });

    const DeviceRoom rows = batch.get(room);
    const auto half = batch.create(ticks, rows.rows);
    gpu::offsetsFromCounts(batch, counts, half.offsets, rows);
    gpu::forEachRow(batch, half,
                    [=] __device__(std::uint32_t row) { half.row[row] = row - half.begin(eventOf(half, row)); });
  }
};
PENSTOCK_REGISTER(TestPrimitives, "Scans and sorts");

TEST(Primitives, MatchTheStandardLibrary) {
  SKIP_WITHOUT_GPU();
  const JobFile job = JobFile::parse(R"(
    source = {type = "TestNumbers", count = 310, sizes = [0, 1, 33, 0, 9000, 255, 2, 257, 0, 0, 700]}
    modules.all = {type = "TestPrimitives", numbers = "source"}
  )",
                                     "primitives");
  const Collected reference = collect(job, {"all"}, {"process.backend=cpu"});
  for (const std::string batch : {"1", "5", "300"}) {
    for (const std::string debug : {"off", "poison"}) {
      const Collected run = collect(
          job, {"all"},
          {"process.backend=cuda", "process.streams=2", "process.batch=" + batch, "process.memory_debug=" + debug});
      EXPECT_EQ(firstDifference(reference, run), "") << batch << ' ' << debug;
    }
  }
}

}  // namespace penstock::test
