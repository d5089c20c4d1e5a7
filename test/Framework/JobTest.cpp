// Jobs as a library: components given as objects, batches taken as they come, and outputs that keep their own pace.

#include "Framework/Job.h"

#include <fmt/format.h>

#include <future>
#include <latch>
#include <numeric>

#include "Framework/WorkQueue.h"
#include "test/Framework/OnDevice.h"

namespace penstock::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Library : public OnDevice {
 protected:
  static JobFile addingFive(const std::vector<std::string>& settings = {}) {
    JobFile job = JobFile::parse(R"(
      process = {batch = 4, streams = 4}
      source = {type = "TestNumbers"}
      conditions.shift = {type = "TestOffset", amount = 5}
      modules.added = {type = "TestAdd", numbers = "source"})",
                                 "the test");
    applySettings(job, with(settings));
    return job;
  }

  static void expectFiveAdded(const EventBatch& batch, const BatchRows<ConstView<Numbers>>& added) {
    constexpr std::size_t sizes[] = {0, 3, 50, 0, 7, 400, 1};
    ASSERT_EQ(added.offsets.size(), batch.size() + 1);
    for (std::size_t event = 0; event < batch.size(); ++event) {
      const std::uint64_t number = batch.numbers()[event];
      ASSERT_EQ(added.offsets[event + 1] - added.offsets[event], sizes[number % std::size(sizes)]);
      for (std::uint64_t row = added.offsets[event]; row < added.offsets[event + 1]; ++row) {
        ASSERT_EQ(added.rows.value[row], number * eventStride + (row - added.offsets[event]) + 5);
      }
    }
  }

  static std::vector<std::byte> readFrom(const WorkDevice& device, std::span<const std::byte> bytes) {
    const std::shared_ptr<std::byte> pinned = device.allocatePinned(bytes.size() + 1);
    WorkQueue queue = device.makeQueue();
    queue.copy({pinned.get(), bytes.size(), bytes.data(), bytes.size(), bytes.size(), 1});
    queue.wait();
    return {pinned.get(), pinned.get() + bytes.size()};
  }

  static std::vector<std::uint64_t> firstNumbers(std::size_t count) {
    std::vector<std::uint64_t> numbers(count);
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
  }
};

TEST_P(Library, BatchesStayOnTheDeviceWhenAskedTo) {
  if (GetParam() == "cpu") GTEST_SKIP() << "needs a device";
  const auto take = [&](bool staysOnDevice) {
    const JobFile file =
        addingFive({"modules.some.type=TestFilter", "modules.some.numbers=added", "modules.some.least=2",
                    "modules.again.type=TestAdd", "modules.again.numbers=added", "modules.again.when=some"});
    Job job(file, {.batches = {"added", "again", "source"}, .batchesStayOnDevice = staysOnDevice});
    std::vector<EventBatch> batches;
    while (const std::optional<EventBatch> batch = job.next()) batches.push_back(*batch);
    return batches;
  };
  const std::vector<EventBatch> expected = take(false);
  const std::vector<EventBatch> batches = take(true);
  ASSERT_EQ(batches.size(), expected.size());
  const WorkDevice device(GetParam(), 0);
  for (std::size_t index = 0; index < batches.size(); ++index) {
    EXPECT_EQ(batches[index].deviceOf("source"), std::nullopt);
    for (const char* name : {"added", "again"}) {
      EXPECT_EQ(batches[index].deviceOf(name), GetParam() == "cuda" ? std::optional(0) : std::nullopt);
      EXPECT_TRUE(std::ranges::equal(batches[index].get(name).offsets, expected[index].get(name).offsets));
      for (const std::size_t column : {0U, 1U}) {
        EXPECT_TRUE(std::ranges::equal(readFrom(device, batches[index].get(name).rows.column(column)),
                                       expected[index].get(name).rows.column(column)));
      }
    }
  }
}

TEST_P(Library, BatchesComeInOrderAndOutliveTheJob) {
  std::vector<EventBatch> batches;
  {
    Job job(addingFive(), {.batches = {"added"}});
    job.start();
    while (const std::optional<EventBatch> batch = job.next()) batches.push_back(*batch);
    EXPECT_EQ(job.wait().events, 60U);
  }
  std::vector<std::uint64_t> numbers;
  for (const EventBatch& batch : batches) {
    expectFiveAdded(batch, batch.get<Numbers>("added"));
    numbers.insert(numbers.end(), batch.numbers().begin(), batch.numbers().end());
  }
  EXPECT_EQ(numbers, firstNumbers(60));
  EXPECT_THAT([&] { batches[0].get("absent"); }, ThrowsMessage<Error>(HasSubstr("absent")));
}

TEST_P(Library, ASlowReaderHoldsTheSourceBackAndCanStopIt) {
  Job job(addingFive({"source.count=1000000000"}), {.batches = {"added"}});
  job.start();
  ASSERT_TRUE(job.next());
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  job.stop();
  const Summary summary = job.wait();
  EXPECT_LT(summary.events, 100U);
  EXPECT_NE(summary.undone, "");
}

TEST_P(Library, AJobThatIsDroppedEnds) {
  Job job(addingFive({"source.count=1000000000"}), {.batches = {"added"}});
  job.start();
  EXPECT_EQ(job.next().value().numbers()[0], 0U);
}

TEST_P(Library, AFailureReachesTheReader) {
  Job job(addingFive({"modules.more.type=TestRepeat", "modules.more.numbers=added", "modules.more.most_rows=100"}),
          {.batches = {"more"}});
  job.start();
  const auto readAll = [&] {
    while (job.next()) {
    }
  };
  EXPECT_THAT(readAll, ThrowsMessage<Error>(HasSubstr("too many rows")));
}

TEST_P(Library, TwoJobsRunAtOnce) {
  Job first(addingFive(), {.batches = {"added"}});
  Job second(addingFive({"batch=7"}), {.batches = {"added"}});
  first.start();
  second.start();
  std::size_t events = 0;
  for (bool hasMore = true; std::exchange(hasMore, false);) {
    for (Job* job : {&first, &second}) {
      const std::optional<EventBatch> batch = job->next();
      if (!batch) continue;
      expectFiveAdded(*batch, batch->get<Numbers>("added"));
      events += batch->size();
      hasMore = true;
    }
  }
  EXPECT_EQ(events, 120U);
}

struct KeepsBatches : BatchSink {
  void consumeBatch(const EventBatch& batch) override { kept.push_back(batch.retain()); }

  Input<Numbers> numbers{this, "numbers", "What to keep"};
  std::vector<EventBatch> kept;
};

TEST_P(Library, AnOutputTakesWholeBatchesWithoutTheRejectedEvents) {
  const auto output = std::make_shared<KeepsBatches>();
  Job(addingFive({"modules.some.type=TestFilter", "modules.some.numbers=added", "modules.some.least=5",
                  "outputs.mine.numbers=added", "outputs.mine.when=some", "source.count=14"}),
      {.components = {{"outputs.mine", output}}})
      .run();
  std::vector<std::uint64_t> numbers;
  std::size_t rejected = 0;
  for (const EventBatch& batch : output->kept) {
    expectFiveAdded(batch, batch.get(output->numbers));
    numbers.insert(numbers.end(), batch.numbers().begin(), batch.numbers().end());
    rejected += batch.rejected().size();
  }
  EXPECT_EQ(output->kept.size(), 4U);
  EXPECT_THAT(numbers, ElementsAre(2, 4, 5, 9, 11, 12));
  EXPECT_EQ(rejected, 8U);
}

struct KeepsParts : KeepsBatches {
  bool takesParts() const override { return true; }
};

TEST_P(Library, AnOutputThatTakesPartsGetsABatchCutAtItsGaps) {
  const auto output = std::make_shared<KeepsParts>();
  Job(addingFive({"modules.some.type=TestFilter", "modules.some.numbers=added", "modules.some.least=5", "batch=14",
                  "outputs.mine.numbers=added", "outputs.mine.when=some", "source.count=14"}),
      {.components = {{"outputs.mine", output}}})
      .run();
  std::vector<std::vector<std::uint64_t>> parts;
  std::size_t rejected = 0;
  for (const EventBatch& batch : output->kept) {
    expectFiveAdded(batch, batch.get(output->numbers));
    parts.emplace_back(batch.numbers().begin(), batch.numbers().end());
    rejected += batch.rejected().size();
  }
  using Parts = decltype(parts);
  // The rejected events 6 and 8 have rows, and 3 and 10 have none. On the CPU each event's rows lie apart.
  EXPECT_EQ(parts, (GetParam() == "cpu" ? Parts{{2}, {4}, {5}, {9}, {11}, {12}} : Parts{{2, 4, 5}, {9, 11, 12}}));
  EXPECT_EQ(rejected, 8U);
}

struct CallsBack : Sink {
  explicit CallsBack(std::function<void(const Event&)> function) : call(std::move(function)) {}

  bool blocks() const override { return true; }
  void consume(const Event& event) override { call(event); }

  std::function<void(const Event&)> call;
};

TEST_P(Library, ASlowOutputHoldsUpNoOther) {
  for (const auto& [slow, quick] : {std::pair("outputs.a", "outputs.b"), {"outputs.b", "outputs.a"}}) {
    std::promise<void> quickIsAhead;
    bool wasOvertaken = false;
    const auto wait = [&](const Event& event) {
      if (event.number() > 0) return;
      wasOvertaken = quickIsAhead.get_future().wait_for(std::chrono::seconds(20)) == std::future_status::ready;
    };
    const auto hurry = [&](const Event& event) {
      if (event.number() == 11) quickIsAhead.set_value();
    };
    Job(addingFive(),
        {.components = {{slow, std::make_shared<CallsBack>(wait)}, {quick, std::make_shared<CallsBack>(hurry)}}})
        .run();
    EXPECT_TRUE(wasOvertaken) << slow;
  }
}

INSTANTIATE_TEST_SUITE_P(Backends, Library, testing::Values("cpu", "emulated", "cuda"),
                         [](const auto& each) { return each.param; });

// Reverses its rows, and adds those of `more` if there is such an input.
struct Reverses : Module {
  Input<Numbers> numbers{this, "numbers", "What to reverse"};
  Optional<Input<Numbers>> more{this, "more", "What to append"};
  Output<Numbers> reversed{this, "reversed", "The result"};
  bool testsFirst = true;

  void produce(Event& event) const {
    auto& out = event.create(reversed);
    const ConstView<Numbers> in = event.get(numbers);
    for (std::size_t row = in.size; row-- > 0;) copyRow(out, out.append(), in, row);
    if (testsFirst && !more) return event.log("there is no more");
    for (std::size_t row = 0; row < event.get(more).size; ++row) copyRow(out, out.append(), event.get(more), row);
  }
};

struct Reversal {
  explicit Reversal(const std::string& keys, bool testsFirst = true) {
    const auto module = std::make_shared<Reverses>();
    module->testsFirst = testsFirst;
    Job job(JobFile::parse("source = {type = 'TestNumbers', sizes = [2], count = 1}\n[modules.mine]\n" + keys, "test"),
            {.components = {{"modules.mine", module}}, .batches = {"mine"}, .log = [&](std::string_view line) {
               log += line;
             }});
    job.start();
    const EventBatch batch = job.next().value();
    const ConstView<Numbers> rows = batch.get<Numbers>("mine").rows;
    for (std::size_t row = 0; row < rows.size; ++row) text += fmt::format("{}:{} ", rows.value[row], rows.tag[row][2]);
    job.wait();
  }

  std::string text;
  std::string log;
};

TEST(OptionalInput, MayBeLeftOut) {
  const Reversal without("numbers = 'source'");
  EXPECT_EQ(without.text, "1:1 0:0 ");
  EXPECT_THAT(without.log, HasSubstr("there is no more"));
  EXPECT_EQ(Reversal("numbers = 'source'\nmore = 'source'").text, "1:1 0:0 0:0 1:1 ");
}

TEST(OptionalInput, IsCheckedLikeAnyOtherAndNeverReadIfAbsent) {
  EXPECT_THAT([] { Reversal("numbers = 'source'\nmore = 'sauce'"); }, ThrowsMessage<UsageError>(HasSubstr("sauce")));
  EXPECT_THAT([] { Reversal("numbers = 'source'", false); }, ThrowsMessage<Error>(HasSubstr("test it first")));
}

struct Reserves : Sink {
  void prepare(Setup& setup) override { held = setup.job().reserveMemory(3 << 20, "a table"); }
  void consume(const Event& /*event*/) override {}

  std::shared_ptr<void> held;
};

TEST(MemoryBudget, IsOneForAllComponents) {
  const auto runTwo = [](const std::string& memory) {
    return Job(JobFile::parse("source.type = 'TestNumbers'\nprocess.memory = '" + memory + "'", "test"),
               {.components = {{"outputs.a", std::make_shared<Reserves>()},
                               {"outputs.b", std::make_shared<Reserves>()}}})
        .run();
  };
  EXPECT_GE(runTwo("8MiB").peakHostBytes, 6U << 20);
  EXPECT_THAT([&] { runTwo("5MiB"); }, ThrowsMessage<Error>(HasSubstr("a table")));
}

}  // namespace
}  // namespace penstock::test
