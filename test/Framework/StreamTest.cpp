// Sources whose events keep arriving, and outputs that roll over.

#include <fmt/format.h>

#include <future>
#include <numeric>
#include <random>

#include "Framework/Job.h"
#include "Framework/Streaming.h"
#include "test/Framework/OnDevice.h"

namespace penstock::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Values = std::vector<std::uint64_t>;

// An event's one row is its identifier. Its block is its tens, and its origin its hundreds.
class ScriptedStream : public StreamingSource {
 public:
  using Script = std::function<void(ScriptedStream&)>;
  explicit ScriptedStream(Script script) : script_(std::move(script)) {}

  void stream(Inlet& given) override {
    inlet = &given;
    script_(*this);
  }

  bool add(std::uint64_t first, std::uint64_t end) const {
    for (std::uint64_t value = first; value < end; ++value) {
      const std::shared_ptr<const std::uint64_t> input(new std::uint64_t(value),
                                                       [held = inputs](const std::uint64_t* done) { delete done; });
      if (!inlet->add({input, EventId{7, value}, value / 10, fmt::format("file {}", value / 100)})) return false;
    }
    return true;
  }

  void produce(Event& event) const override {
    const auto value = inputOf<std::uint64_t>(event);
    if (failsEvery != 0 && value % failsEvery == 0) throw Error("unlucky");
    const View<Numbers> row = event.create(numbers_, 1);
    row.value[0] = value;
    std::ranges::fill(row.tag[0], 0);
  }

  Inlet* inlet = nullptr;
  std::uint64_t failsEvery = 0;
  std::shared_ptr<int> inputs = std::make_shared<int>();  // its owners count those that are kept

 private:
  Output<Numbers> numbers_{this, "numbers", ""};
  Script script_;
};

class CallingSink : public Sink {
 public:
  explicit CallingSink(std::function<void(std::uint64_t)> call) : call_(std::move(call)) {}
  bool blocks() const override { return true; }
  void consume(const Event& event) override {
    EXPECT_EQ(event.get(numbers_).value[0], event.id().event + 5);
    call_(event.id().event);
  }

 private:
  Input<Numbers> numbers_{this, "numbers", ""};
  std::function<void(std::uint64_t)> call_;
};

Values range(std::uint64_t first, std::uint64_t end) {
  Values values(end - first);
  std::iota(values.begin(), values.end(), first);
  return values;
}

class Streams : public OnDevice {
 protected:
  std::unique_ptr<Job> make(ScriptedStream::Script script, const std::vector<std::string>& settings = {},
                            std::uint64_t failsEvery = 0) {
    JobFile file = JobFile::parse(R"(
      process = {batch = 8, streams = 3, warmup = 5}
      conditions.shift = {type = "TestOffset", amount = 5}
      modules.added = {type = "TestAdd", numbers = "source"}
      outputs.seen = {numbers = "added"})",
                                  "the test");
    applySettings(file, with(settings));
    const auto source = std::make_shared<ScriptedStream>(std::move(script));
    source->failsEvery = failsEvery;
    seen_.clear();
    const auto sink = std::make_shared<CallingSink>([this](std::uint64_t value) {
      seen_.push_back(value);
      onEvent_(value);
    });
    return std::make_unique<Job>(file, JobOptions{.components = {{"source", source}, {"outputs.seen", sink}}});
  }

  static ScriptedStream::Script adding(std::uint64_t first, std::uint64_t end) {
    return [=](const ScriptedStream& stream) { stream.add(first, end); };
  }

  std::vector<std::string> tables(const std::string& label, const std::string& roll) const {
    const std::string section = "outputs." + label;
    std::vector<std::string> settings{section + ".type=CsvOutput", section + ".keep=added",
                                      section + ".directory=" + (folder_.path() / label).string()};
    if (!roll.empty()) settings.push_back(section + ".roll=" + roll);
    return settings;
  }

  static std::vector<std::string> joined(std::vector<std::string> left, const std::vector<std::string>& right) {
    left.insert(left.end(), right.begin(), right.end());
    return left;
  }

  // The identifiers in each piece, by its name.
  std::map<std::string, Values> piecesOf(const std::string& label) const {
    std::map<std::string, Values> pieces;
    for (const std::filesystem::path& path : std::filesystem::directory_iterator(folder_.path() / label)) {
      if (!path.filename().string().starts_with("tables.piece-")) continue;
      std::istringstream lines(readFile(path / "added.sums.csv"));
      std::string line;
      std::getline(lines, line);
      while (std::getline(lines, line))
        pieces[path.filename()].push_back(std::stoull(line.substr(line.find(",7,") + 3)));
    }
    return pieces;
  }

  Values allOf(const std::string& label) const {
    Values all;
    for (const auto& [name, values] : piecesOf(label)) all.insert(all.end(), values.begin(), values.end());
    return all;
  }

  TempDirectory folder_;
  Values seen_;
  std::function<void(std::uint64_t)> onEvent_ = [](std::uint64_t /*value*/) {};
};

TEST_P(Streams, EveryEventComesOnceAndInOrder) {
  std::mt19937 random(20);
  for (int trial = 0; trial < 12; ++trial) {
    const std::uint64_t events = trial == 0 ? 0 : random() % 300;
    const std::vector<std::string> settings{
        fmt::format("batch={}", 1 + random() % 40), fmt::format("streams={}", 1 + random() % 5),
        fmt::format("threads={}", 1 + random() % 3), fmt::format("batch_wait_seconds={}", random() % 2 * 1000)};
    EXPECT_EQ(make(adding(0, events), settings)->run().events, events) << testing::PrintToString(settings);
    EXPECT_EQ(seen_, range(0, events));
  }
}

TEST_P(Streams, APartFilledBatchGoesOn) {
  std::array<std::promise<void>, 5> arrived;
  onEvent_ = [&](std::uint64_t value) { arrived.at(value).set_value(); };
  make([&](const ScriptedStream& stream) {
    for (std::uint64_t value = 0; value < arrived.size(); ++value) {
      stream.add(value, value + 1);
      ASSERT_EQ(arrived.at(value).get_future().wait_for(std::chrono::minutes(2)), std::future_status::ready);
    }
  })->run();
  EXPECT_EQ(seen_, range(0, 5));
}

TEST_P(Streams, ASlowOutputHoldsTheInputBackAndSkippedEventsAreLetGo) {
  long mostKept = 0;
  onEvent_ = [](std::uint64_t value) {
    std::this_thread::sleep_for(std::chrono::milliseconds(value % 100 == 1 ? 10 : 0));
  };
  const auto script = [&](const ScriptedStream& stream) {
    for (std::uint64_t value = 0; value < 600; ++value) {
      stream.add(value, value + 1);
      mostKept = std::max(mostKept, stream.inputs.use_count() - 1);
    }
  };
  EXPECT_EQ(make(script, {"on_error=skip"}, 3)->run().skippedEvents, 200U);
  EXPECT_EQ(seen_.size(), 400U);
  EXPECT_LE(mostKept, 3 * 8 + 32);
}

TEST_P(Streams, StoppingOrFailingLosesNothingThatWasHandedOver) {
  std::unique_ptr<Job> job;
  job = make(
      [&](const ScriptedStream& stream) {
        stream.add(0, 21);
        job->stop();
        EXPECT_FALSE(stream.add(21, 22));
      },
      joined(tables("plain", ""), {"batch_wait_seconds=1000"}));
  EXPECT_THAT(job->run().undone, HasSubstr("before its input ended"));
  EXPECT_EQ(seen_, range(0, 22));
  EXPECT_TRUE(std::filesystem::exists(folder_.path() / "plain/added.sums.csv"));

  job = make(
      [](const ScriptedStream& stream) {
        stream.add(0, 13);
        throw Error("the line went dead");
      },
      tables("rolled", "block"));
  EXPECT_THAT([&] { job->run(); },
              ThrowsMessage<Error>(testing::AllOf(HasSubstr("the source"), HasSubstr("went dead"))));
  EXPECT_EQ(allOf("rolled"), range(0, 13));
}

TEST_P(Streams, ALimitOrAFailedEventEndsAnEndlessOne) {
  EXPECT_EQ(make(adding(0, Source::endless), {"events=43"})->run().events, 43U);
  EXPECT_EQ(seen_, range(0, 43));
  EXPECT_THAT(make(adding(0, Source::endless), {"seconds=0.01"})->run().undone, HasSubstr("before its input ended"));
  EXPECT_THAT([&] { make(adding(1, Source::endless), {}, 50)->run(); }, ThrowsMessage<Error>(HasSubstr("unlucky")));
}

TEST_P(Streams, OutputsRollOverByBlockOrSizeWhateverTheBatch) {
  for (const std::string batch : {"1", "7", "64"}) {
    const std::string bytesOfFour = "140B";
    make(adding(5, 31),
         joined(joined(tables("blocks", "Block"), tables("sizes", bytesOfFour)), {"batch=" + batch, "overwrite=true"}))
        ->run();
    EXPECT_THAT(piecesOf("blocks"), ElementsAre(std::pair("tables.piece-000000-run7-block0", range(5, 10)),
                                                std::pair("tables.piece-000001-run7-block1", range(10, 20)),
                                                std::pair("tables.piece-000002-run7-block2", range(20, 30)),
                                                std::pair("tables.piece-000003-run7-block3", range(30, 31))));
    EXPECT_EQ(piecesOf("sizes").size(), 7U);
    EXPECT_EQ(piecesOf("sizes").at("tables.piece-000001"), range(9, 13));
  }
  make(adding(50, 51), joined(tables("blocks", "run"), {"overwrite=true"}))->run();
  EXPECT_THAT(piecesOf("blocks"), ElementsAre(std::pair("tables.piece-000000-run7", range(50, 51))));
}

TEST_P(Streams, ResumingDropsWhatIsStoredAndDemandsWhatIsOwed) {
  const std::vector<std::string> settings =
      joined(joined(tables("ahead", "block"), tables("behind", "block")), {"resume=true"});
  make(adding(80, 130), settings)->run();
  // As a crash may leave it: one output has closed two pieces fewer, and half a line.
  const std::string list = readFile(folder_.path() / "behind/tables.pieces");
  folder_.write("behind/tables.pieces", list.substr(0, list.find("tables.piece-000003")));
  for (const char* piece : {"000003-run7-block11", "000004-run7-block12"}) {
    std::filesystem::remove_all(folder_.path() / fmt::format("behind/tables.piece-{}", piece));
  }

  EXPECT_THAT([&] { make(adding(200, 210), settings)->run(); }, ThrowsMessage<Error>(HasSubstr("lacks 20 events")));
  EXPECT_THAT([&] { make(adding(0, 0), settings)->run(); }, ThrowsMessage<Error>(HasSubstr("file 1")));
  EXPECT_EQ(make(adding(100, 205), settings)->run().resumedEvents, 30U);
  EXPECT_EQ(seen_, range(110, 205));
  EXPECT_EQ(allOf("ahead"), range(80, 205));
  EXPECT_EQ(allOf("behind"), range(80, 205));
}

TEST_P(Streams, TwoRunsAreNeverMixed) {
  const std::vector<std::string> both = joined(tables("one", "block"), tables("other", "run"));
  make(adding(0, 5), both)->run();
  EXPECT_THROW(make(adding(100, 105), joined(both, {"overwrite=true"}), 100)->run(), Error);
  make(adding(100, 120), joined(both, {"resume=true"}))->run();
  EXPECT_EQ(allOf("one"), range(100, 120));
  EXPECT_EQ(allOf("other"), range(100, 120));

  std::filesystem::rename(folder_.path() / "one", folder_.path() / "older");
  make(adding(200, 205), joined(both, {"overwrite=true"}))->run();
  std::filesystem::remove_all(folder_.path() / "one");
  std::filesystem::rename(folder_.path() / "older", folder_.path() / "one");
  EXPECT_THAT([&] { make(adding(100, 120), joined(both, {"resume=true"}))->run(); },
              ThrowsMessage<UsageError>(HasSubstr("from different runs")));
}

TEST_P(Streams, WhatCouldLoseOrDoubleEventsIsRefused) {
  const auto expectRefusal = [&](const std::vector<std::string>& settings, const std::string& words) {
    EXPECT_THAT([&] { make(adding(0, 5), settings)->run(); }, ThrowsMessage<UsageError>(HasSubstr(words)));
  };
  expectRefusal({"shard=0/2"}, "cannot be shared");
  expectRefusal({"only_events=3"}, "by number");
  expectRefusal(tables("wrong", "hourly"), "give \"block\"");
  expectRefusal({"outputs.seen.roll=block"}, "cannot roll over");
  expectRefusal({"outputs.count.type=Count", "outputs.count.keep=added", "outputs.count.roll=block"},
                "declares no file");
  expectRefusal(joined(tables("rolled", "block"), tables("plain", "")), "give it `roll` too");

  make(adding(0, 5), tables("plain", ""))->run();
  expectRefusal(joined(tables("plain", ""), {"resume=true"}), "came from a stream");
  make(adding(0, 5), tables("rolled", "block"))->run();
  expectRefusal(tables("rolled", "block"), "go on with --resume");
  expectRefusal(joined(tables("rolled", "block"), {"resume=true", "conditions.shift.amount=6"}), "amount = 6");
  folder_.write("rolled/tables.pieces", "{\"format\": 1, \"identity\": \"\"}\n{}\n");
  expectRefusal(joined(tables("rolled", "block"), {"resume=true"}), "line 2");
  std::filesystem::remove(folder_.path() / "rolled/tables.pieces");
  expectRefusal(joined(tables("rolled", "block"), {"resume=true"}), "no list of its pieces");
  EXPECT_EQ(allOf("rolled"), range(0, 5));
}

INSTANTIATE_TEST_SUITE_P(Backends, Streams, testing::Values("cpu", "emulated", "cuda"),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace penstock::test
