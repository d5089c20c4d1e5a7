#include <fcntl.h>
#include <unistd.h>

#include "Framework/Buffer.h"
#include "Framework/Error.h"
#include "Framework/OutputFile.h"
#include "test/Support/Environment.h"

namespace penstock::test {
namespace {

namespace fs = std::filesystem;

PENSTOCK_COLLECTION(Points, (float, x, "cm"));
PENSTOCK_COLLECTION(Lines, (std::uint8_t, colour, ""), (double[3], direction, ""), (Index<Points>[2], ends, ""));

TEST(Collection, DescribesItsColumns) {
  const Schema& schema = schemaOf<Lines>();
  EXPECT_EQ(schema.name, "Lines");
  ASSERT_EQ(schema.columns.size(), 3);
  EXPECT_EQ(schema.columns[1].name, "direction");
  EXPECT_EQ(schema.columns[1].rowBytes(), 24);
  EXPECT_EQ(schema.columns[1].kind, NumberKind::Floating);
  EXPECT_EQ(schema.columns[2].target, "Points");
  EXPECT_EQ(schema.columns[2].kind, NumberKind::Signed);
  EXPECT_EQ(schemaOf<Points>().columns[0].unit, "cm");
}

TEST(Buffer, KeepsItsRowsAsItGrows) {
  Buffer<Lines> lines;
  for (int value = 0; value < 1000; ++value) {
    const std::size_t row = lines.append();
    lines.colour[row] = static_cast<std::uint8_t>(value);
    lines.direction[row][2] = value;
    lines.ends[row][1] = -value;
  }
  const ConstView<Lines> view = lines;
  ASSERT_EQ(view.size, 1000);
  for (int row = 0; row < 1000; ++row) {
    ASSERT_EQ(std::tuple(view.colour[row], view.direction[row][2], view.ends[row][1]),
              std::tuple(row % 256, row, -row));
  }
  EXPECT_THROW(lines.resize(~std::size_t{0} / 4), Error);
}

TEST(Buffer, IsEmptyAndUsableAfterAMove) {
  Buffer<Points> from(3);
  from.x[2] = 7;
  const Buffer<Points> to = std::move(from);
  EXPECT_EQ(from.size, 0);  // NOLINT(bugprone-use-after-move)
  from.resize(3);
  from.x[2] = 1;
  EXPECT_EQ(to.x[2], 7);
}

TEST(OutputFile, AppearsWholeOrNotAtAll) {
  const TempDirectory directory;
  const fs::path path = directory.write("result", "old");
  const OutputRules replacing{[](const fs::path& /*old*/) { return true; }};
  EXPECT_THROW(OutputFile{path}, UsageError);
  OutputFile(path, replacing).write("abandoned");
  OutputFile file(path, replacing);
  file.write("new");
  file.close();
  EXPECT_EQ(readFile(path), "old");
  file.commit();
  EXPECT_EQ(readFile(path), "new");
  EXPECT_EQ(std::distance(fs::directory_iterator(directory.path()), {}), 1);
}

TEST(OutputFile, TwoNamesOfOneFileResolveAlike) {
  const TempDirectory directory;
  const fs::path folder = fs::canonical(directory.path());
  fs::create_directory_symlink(".", folder / "here");
  fs::create_symlink("here/missing", folder / "link");
  fs::create_symlink("loop", folder / "loop");
  EXPECT_EQ(resolvedPath(folder / "here/link"), folder / "missing");
  EXPECT_EQ(resolvedPath(folder / "loop"), folder / "loop");
}

TEST(OutputFile, ReportsAMissingFolderAndAFullDisk) {
  const TempDirectory directory;
  EXPECT_THROW(OutputFile(directory.path() / "absent/result"), Error);
  EXPECT_THROW(OutputFile{directory.path()}, Error);
  OutputFile full("/dev/full");
  full.write("text");
  EXPECT_THAT([&] { full.commit(); }, testing::ThrowsMessage<Error>(testing::HasSubstr("No space left")));
}

}  // namespace
}  // namespace penstock::test
