#include "test/Support/Environment.h"

namespace penstock::pixel {
namespace {

using testing::HasSubstr;

// Uses the page as a person would, and leaves what it saw in the title.
constexpr std::string_view visit = R"js(<script>
const seen = [];
const [front] = views;
const send = (Kind, type, [x, y], more = {}) => {
  const box = front.canvas.getBoundingClientRect();
  front.canvas.dispatchEvent(new Kind(type, { clientX: box.left + x, clientY: box.top + y, ...more }));
};
const firstCounts = byId("counts").textContent;
seen.push("events " + [...byId("event").options].map((option) => option.text));
byId("event").selectedIndex = 1;
byId("event").dispatchEvent(new Event("change"));
seen.push("changed " + (byId("counts").textContent !== firstCounts));

const stiffest = shown.tracks.reduce((best, track) => (track.pt > best.pt ? track : best));
const [scale, picture, end] = [front.scale, front.canvas.toDataURL(), front.pathOf(stiffest).at(-1).map(Math.round)];
for (let turn = 0; turn < 5; ++turn) send(WheelEvent, "wheel", end, { deltaY: -1 });
seen.push("zoomed " + (front.scale > 3 * scale && front.canvas.toDataURL() !== picture));
send(MouseEvent, "click", end);
seen.push("chosen " + (byId("values").rows[0].cells[1].textContent === String(stiffest.row)));
seen.push("rows " + [...byId("values").rows].map((row) => row.cells[0].textContent).filter((name) => /pT|Vertex/.test(name)).join("|"));
document.title = seen.join("; ");
</script>)js";

class PixelDisplay : public testing::Test {
 protected:
  std::string pageOf(const std::filesystem::path& job) const {
    const std::string path = folder_.path() / "events.html";
    const test::ProgramRun run =
        test::runPenstock({"run", job, "--backend=cpu", "--events=20", "--only-events=4,7,9", "--set=source.pileup=3",
                           "--set=outputs.display.max_events=2", "--set=outputs.display.path=" + path});
    EXPECT_EQ(run.status, 0) << run.err;
    return test::readFile(path);
  }

  std::string titleAfterVisit(std::string page) const {
    const std::string path = folder_.write("visited.html", page.insert(page.find("</body>"), visit));
    // Its sandbox does not start as root, as in a container.
    const std::string seen =
        test::runProgram({"chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking",
                          "--window-size=1400,800", "--user-data-dir=" + (folder_.path() / "profile").string(),
                          "--dump-dom", "file://" + path})
            .out;
    const std::size_t start = std::min(seen.find("<title>"), seen.size());
    return seen.substr(start, seen.find("</title>") - start);
  }

  std::filesystem::path withoutTruth() const {
    return folder_.write("job.toml",
                         "format = 1\ninclude = ['" + (test::sourceDirectory() / "jobs/pixel.toml").string() + R"(']
      process.warmup_seconds = 0
      source.pool = 0
      outputs.display = { type = "PixelEventDisplay", hits = "hits", tracks = "tracks" })");
  }

  std::filesystem::path withTruth_ = test::sourceDirectory() / "jobs/pixel-display.toml";

 private:
  test::TempDirectory folder_;
};

TEST_F(PixelDisplay, HoldsTheFirstChosenEventsAndNeedsNoOtherFile) {
  const std::string page = pageOf(withTruth_);
  EXPECT_THAT(
      page, testing::AllOf(HasSubstr("data-event=\"4\""), HasSubstr("data-event=\"7\""), HasSubstr("\"particle\":{")));
  EXPECT_THAT(page, testing::Not(testing::AnyOf(HasSubstr("data-event=\"9\""), HasSubstr("src="), HasSubstr("href="),
                                                HasSubstr("http"))));
  EXPECT_THAT(pageOf(withoutTruth()), testing::Not(HasSubstr("\"particle\":")));
}

TEST_F(PixelDisplay, WorksInABrowser) {
  if (test::runProgram({"sh", "-c", "command -v chromium"}).status != 0) GTEST_SKIP() << "needs chromium";
  const std::string common = "<title>events 4,7; changed true; zoomed true; chosen true; rows pT, GeV|q/pT, 1/GeV";
  EXPECT_EQ(titleAfterVisit(pageOf(withTruth_)), common + "|Vertex|True pT");
  EXPECT_EQ(titleAfterVisit(pageOf(withoutTruth())), common);
}

}  // namespace
}  // namespace penstock::pixel
