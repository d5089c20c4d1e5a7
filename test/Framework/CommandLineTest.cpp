#include "Framework/Command.h"
#include "test/Support/Environment.h"

namespace penstock::test {
namespace {

CommandLine parsedLine(std::vector<std::string> words) {
  CommandLine line("try", "", std::move(words));
  line.flag("force,f", "").option("size,s", "N", "").optionalPositional("first", "").option("name", "TEXT", "");
  EXPECT_TRUE(line.parse());
  return line;
}

TEST(CommandLine, TakesEachUsualSpellingAndLeavesValuesAsTheyAre) {
  const CommandLine line =
      parsedLine({"-fs3", "--size", "-1", "--size=1e3,4", "--name", "[a, b]", "--name", "", "--", "--force"});
  EXPECT_TRUE(line.has("force"));
  EXPECT_THAT(line.integers("size", -1, 1000), testing::ElementsAre(3, -1, 1000, 4));
  EXPECT_THAT(line.reals("size", 2), testing::ElementsAre(1000, 4));
  EXPECT_THAT(line.texts("name"), testing::ElementsAre("[a, b]", ""));
  EXPECT_EQ(line.text("first"), "--force");
  EXPECT_EQ(parsedLine({"-s", ".5"}).real("size"), 0.5);
  EXPECT_EQ(parsedLine({"--name", "size"}).text("name"), "size");
}

TEST(CommandLine, RefusesWhatItWouldHaveToGuess) {
  const std::pair<std::vector<std::string>, const char*> cases[] = {
      {{"--name=", "file"}, "--name has nothing after its ="},
      {{"--name", "--force"}, "--name needs a value"},
      {{"--name"}, "--name"},
      {{"--force=no"}, "force"},
      {{"--forc"}, "did you mean '--force'?"},
      {{"-x"}, "no option '-x'"},
      {{"a", "b"}, "unexpected argument 'b'"},
      {{"-s", "1,,2"}, "--size takes a whole number, not ''"},
      {{"-s", "11"}, "--size takes a number from 0 to 10, not 11"},
      {{"-s", "1,2,3"}, "--size takes 2 numbers"}};
  for (const auto& wrong : cases) {
    const auto read = [&] {
      const CommandLine line = parsedLine(wrong.first);
      line.integers("size", 0, 10);
      line.reals("size", 2);
    };
    EXPECT_THAT(read, testing::ThrowsMessage<UsageError>(testing::HasSubstr(wrong.second)));
  }
}

}  // namespace
}  // namespace penstock::test
