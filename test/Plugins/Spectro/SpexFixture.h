#pragma once

#include "test/Plugins/Spectro/Fixtures.h"

namespace penstock::spectro {

using testing::HasSubstr;
using Words = std::vector<std::string>;

class Spex : public testing::Test, protected Scene {
 protected:
  Spex() { save(); }

  // Of an option that is given twice, the last counts.
  Words spexCommand(const Words& more) const {
    Words words = program;
    words.insert(words.end(),
                 {"-i", path("preproc-a.fits"), "-p", path("psf.fits"), "-o", path("frame.fits"), "-w", "6000,6030.,.8",
                  "-n", "3", "--bundlesize", "3", "--nsubbundles", "1", "--nwavestep", "20"});
    words.insert(words.end(), more.begin(), more.end());
    return words;
  }

  std::string frameOf(const Words& more) const {
    const auto run = test::runProgram(spexCommand(more));
    EXPECT_EQ(run.status, 0) << run.err;
    return test::readFile(path("frame.fits"));
  }

  void expectRefusal(const Words& more, int status, const std::string& cause) const {
    const auto files = [&] { return std::distance(std::filesystem::directory_iterator(folder.path()), {}); };
    const auto before = files();
    const auto run = test::runProgram(spexCommand(more));
    EXPECT_EQ(run.status, status) << cause;
    EXPECT_THAT(run.err, HasSubstr(cause));
    EXPECT_EQ(files(), before) << cause;
  }

  std::vector<int> fibresOfFrame() const {
    FitsReader frame(path("frame.fits"));
    frame.select("FIBERMAP");
    return frame.columnIntegers("FIBER", 0, frame.rows());
  }

  Words program{test::binDirectory() / "penstock", "spex", "--backend", "cpu"};
};

// A frame's bytes after its first header, which says what made it.
inline std::string dataOf(const std::string& frame) {
  constexpr std::size_t block = 2880;
  return frame.substr((frame.find("END" + std::string(77, ' ')) / block + 1) * block);
}

}  // namespace penstock::spectro
