#include "Framework/Fold.h"

#include <fmt/format.h>

#include "test/Modules/TestModules.h"
#include "test/Support/Environment.h"

namespace penstock::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::uint64_t groupSize = 3;

// Three groups. Each event has one row: its number, plus the fold's result for the group before.
struct Iterates : Source {
  Output<Numbers> numbers{this, "numbers", "One row"};
  ConditionsOutput<Offset> published{this, "offset", "The last group's sum"};
  Conditions<Offset> offset{this, "offset", "The same"};
  Folded<std::uint64_t> sum{this};

  std::uint64_t size() const override { return 3 * groupSize; }
  std::uint64_t groupEnd(std::uint64_t number) const override { return (number / groupSize + 1) * groupSize; }
  std::vector<Interval> intervals() const override { return {{{1, 0}, {1, 2}}, {{1, 3}, {1, 5}}, {{1, 6}, {1, 8}}}; }
  void load(std::size_t /*interval*/, Setup& setup) const override {
    const std::shared_ptr<const std::uint64_t> last = setup.get(sum);
    setup.publish(published, {{last ? *last : 0}});
  }
  void produce(Event& event) const override {
    event.create(numbers, 1).value[0] = event.number() + event.get(offset)[0].amount;
  }
};

struct FailsOneEvent : Source {
  Output<Numbers> numbers{this, "numbers", "One row: the event's number"};
  Parameter<bool> alone{this, "alone", false, "Whether groups fail alone"};

  std::uint64_t size() const override { return 3 * groupSize; }
  std::uint64_t groupEnd(std::uint64_t number) const override { return (number / groupSize + 1) * groupSize; }
  bool groupsFailAlone() const override { return *alone; }
  void produce(Event& event) const override {
    if (event.number() == 4) throw Error("unreadable");
    event.create(numbers, 1).value[0] = event.number();
  }
};

struct Sums : Fold<std::uint64_t> {
  Input<Numbers> numbers{this, "numbers", "What to add up"};
  std::vector<std::string> groups;

  std::uint64_t begin(EventRange /*group*/, const Event& /*first*/) override { return 0; }
  void add(std::uint64_t& sum, const Event& event) override { sum += event.get(numbers).value[0]; }
  void end(std::uint64_t& sum, EventRange group) override { groups.push_back(fmt::format("{}: {}", group.first, sum)); }
};

struct SumsWhatItCan : Sums {
  void abandon(EventRange group, const std::string& cause) override {
    groups.push_back(fmt::format("{}: {}", group.first, cause));
  }
};

template <class GivenSource, class GivenFold>
std::vector<std::string> foldOf(const std::string& keys) {
  const auto fold = std::make_shared<GivenFold>();
  Job(JobFile::parse("outputs.sums.numbers = 'source'\n" + keys, "the test"),
      {.components = {{"source", std::make_shared<GivenSource>()}, {"outputs.sums", fold}}})
      .run();
  return fold->groups;
}

TEST(Fold, HandsEachGroupsResultBackToTheSource) {
  for (const unsigned streams : {1U, 2U, 8U}) {
    for (const unsigned batch : {1U, 2U, 5U}) {
      EXPECT_THAT((foldOf<Iterates, Sums>(fmt::format("process = {{streams = {}, batch = {}}}", streams, batch))),
                  ElementsAre("0: 3", "3: 21", "6: 84"));
    }
  }
}

TEST(Fold, NeverEndsAGroupThatLacksAnEvent) {
  EXPECT_THAT([] { (foldOf<FailsOneEvent, Sums>("process.on_error = 'skip'")); },
              ThrowsMessage<Error>(HasSubstr("unreadable. It needs all of events 3 to 5")));
  EXPECT_THAT([] { (foldOf<FailsOneEvent, Sums>("process.events = 2")); },
              ThrowsMessage<Error>(HasSubstr("the job left out event 2")));
}

struct EndsEarly : Sums {
  bool isLast(const std::uint64_t& sum) const override { return sum > 0; }
};

TEST(Fold, EndsTheJobOnlyIfTheSourceWaitsForIt) {
  EXPECT_THAT((foldOf<Iterates, EndsEarly>("process.streams = 8")), ElementsAre("0: 3"));
  EXPECT_THAT([] { (foldOf<FailsOneEvent, EndsEarly>("process.events = 3")); },
              ThrowsMessage<Error>(HasSubstr("through a Folded")));
}

TEST(Fold, MayGoOnPastAGroupThatFailsAlone) {
  EXPECT_THAT((foldOf<FailsOneEvent, SumsWhatItCan>("source.alone = true")),
              ElementsAre("0: 3", "3: unreadable", "6: 21"));
  EXPECT_THAT([] { (foldOf<FailsOneEvent, SumsWhatItCan>("")); }, ThrowsMessage<Error>(HasSubstr("unreadable")));
}

}  // namespace
}  // namespace penstock::test
