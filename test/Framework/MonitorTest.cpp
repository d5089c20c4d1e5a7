// Histograms, and the files that say how a running job does.

#include <fmt/format.h>

#include <future>
#include <thread>

#include "test/Framework/OnDevice.h"

namespace penstock::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

std::string histogramOf(const std::string& keys, const std::vector<std::string>& settings) {
  const TempDirectory folder;
  JobFile job = pipeline();
  job.sections.push_back(*JobFile::parse("outputs.h = {type = 'Histogram', " + keys + "}", "keys").find("outputs.h"));
  job.set("outputs.h.path", (folder.path() / "h.csv").string(), "the test");
  const std::string failure = failureOf(job, settings);
  return failure == "(no error)" ? readFile(folder.path() / "h.csv") : failure;
}

// The source's first events have 0, 3, 50, 0 and 7 rows, whose tags count them. `first` has each three times.
TEST_P(OnDevice, AHistogramCountsRowsOrEventsTheSameUnderAnySettings) {
  for (const std::string setting : {"batch=1", "batch=4", "backend=cpu"}) {
    EXPECT_EQ(histogramOf("value = 'first.tag[1] / 10', range = [0.1, 0.5], bins = 2", with({"events=5", setting})),
              "low,high,count\n-inf,0.1,9\n0.1,0.3,18\n0.3,0.5,12\n0.5,inf,141\nnan,nan,0\n");
    EXPECT_EQ(histogramOf("value = 'max(first.tag[0])', edges = [2, 6, 49]", with({"events=5", setting})),
              "low,high,count\n-inf,2,0\n2,6,1\n6,49,1\n49,inf,1\nnan,nan,2\n");
    EXPECT_EQ(histogramOf("value = '1 / (count(source) - 3) * few', edges = [0, 1], when = 'some or false'",
                          with({"events=5", setting})),
              "low,high,count\n-inf,0,0\n0,1,2\n1,inf,1\nnan,nan,0\n");
  }
}

TEST(Histograms, RefuseBinsThatMakeNoSense) {
  for (const auto& [keys, advice] :
       std::vector<std::pair<std::string, std::string>>{{"bins = 3", "give either range"},
                                                        {"range = [0, 1], edges = [0, 1]", "give either range"},
                                                        {"range = [1]", "two numbers"},
                                                        {"range = [1, 1]", "must rise"},
                                                        {"range = [-1e308, 1e308]", "must rise"},
                                                        {"range = [0, inf]", "must be"},
                                                        {"edges = [1]", "1 to 10000 bins"},
                                                        {"edges = [1, 3, 2]", "must rise"},
                                                        {"range = [0, 1], bins = 10001", "from 1 to 10000"}}) {
    EXPECT_THAT(histogramOf("value = 'first.value', " + keys, {}), HasSubstr(advice)) << keys;
  }
  EXPECT_THAT(histogramOf("value = 'first.valeu', range = [0, 1]", {}), HasSubstr("did you mean 'value'?"));
}

class Monitoring : public testing::Test {
 protected:
  Monitoring() {
    onProduce = [this](const std::string& /*name*/, Event& event) {
      if (event.number() == 3) event.warn("<b>odd</b>");
      if (event.number() == 4) throw Error("a bad event");
      if (event.number() == 10) mayGoOn_.wait();
    };
  }

  // It stands still before its eleventh event.
  static JobFile job() {
    return JobFile::parse(R"toml(
      process = {backend = "cpu", threads = 1, streams = 1, events = 20, keep = ["hook", "menu"], on_error = "skip", warmup = 2}
      source.type = "TestNumbers"
      modules.hook.type = "TestHook"
      modules.menu = {type = "Menu", paths = {early = "event.number < 3", filled = "count(source) > 0"}}
      outputs."<i>" = {type = "Histogram", value = "count(source) < 9", range = [0, 2], path = ""})toml",
                          "job");
  }

  JobOptions options() const {
    return {.metricsPath = metrics_, .monitorPath = page_, .monitorInterval = std::chrono::milliseconds(1)};
  }

  static std::string waitForText(const fs::path& file, const std::string& wanted, const std::string& unlike = "") {
    const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(200);
    for (; std::chrono::steady_clock::now() < end; std::this_thread::sleep_for(std::chrono::milliseconds(2))) {
      const std::string text = fs::exists(file) ? readFile(file) : "";
      if (text.find(wanted) != std::string::npos && text != unlike) return text;
    }
    return "";
  }

  TempDirectory folder_;
  fs::path metrics_ = folder_.path() / "m.prom";
  fs::path page_ = folder_.path() / "m.html";
  std::promise<void> goOn_;
  std::shared_future<void> mayGoOn_ = goOn_.get_future();
};

TEST_F(Monitoring, ShowsTheJobWhileItStandsStillAndAtItsEnd) {
  Job running(job(), options());
  running.start();
  const std::string tenEvents = "penstock_events_total{file=\"m.prom\"} 10\n";
  const std::string first = waitForText(metrics_, tenEvents);
  const std::string later = waitForText(metrics_, "penstock_events_per_second{file=\"m.prom\"} 0\n", first);
  const std::string page = waitForText(page_, "<td>10</td><td>1</td>");
  goOn_.set_value();
  EXPECT_THAT(later, AllOf(HasSubstr(tenEvents), HasSubstr("state=\"running\"} 1"),
                           HasSubstr("skipped_events_total{file=\"m.prom\"} 1\n"), HasSubstr("module=\"hook\"} 2\n"),
                           HasSubstr("path_accepted_total{file=\"m.prom\",menu=\"menu\",path=\"filled\"} 6\n")));
  EXPECT_THAT(page, AllOf(HasSubstr("http-equiv=\"refresh\""), HasSubstr("&#60;b&#62;odd"),
                          HasSubstr("<title>&#60;i&#62;</title>"), Not(HasSubstr("<i>")), Not(HasSubstr("<b>"))));

  const Summary summary = running.wait();
  EXPECT_THAT(readFile(metrics_),
              AllOf(HasSubstr("state=\"finished\"} 1"), HasSubstr("events_total{file=\"m.prom\"} 20\n"),
                    HasSubstr(fmt::format("quantile=\"0.99\"}} {}\n", summary.latency.percentile99))));
  EXPECT_THAT(readFile(page_),
              AllOf(Not(HasSubstr("http-equiv")), HasSubstr("20 events in"), HasSubstr("Paths of menu")));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder_.path()), {}), 2);
}

TEST_F(Monitoring, ReplacesItsOwnFilesAndSaysThatAJobHasFailed) {
  goOn_.set_value();
  Job(job(), options()).run();
  constexpr fs::perms onlyMine = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(metrics_, onlyMine);
  JobFile failing = job();
  failing.set("process.on_error", "stop", "the test");
  EXPECT_THROW(Job(failing, options()).run(), Error);
  EXPECT_THAT(readFile(metrics_),
              AllOf(HasSubstr("state=\"failed\"} 1"), HasSubstr("events_total{file=\"m.prom\"} 4\n")));
  EXPECT_THAT(readFile(page_), AllOf(HasSubstr("<h1>Penstock monitor: failed"), Not(HasSubstr("http-equiv"))));
  EXPECT_EQ(fs::status(metrics_).permissions(), onlyMine);
}

TEST_F(Monitoring, NeverReplacesAFileOfAnotherKind) {
  goOn_.set_value();
  JobFile forceful = job();
  forceful.set("process.overwrite", true, "the test");
  for (const fs::path& file : {metrics_, page_}) {
    folder_.write(file.filename(), Summary().toHtml());
    EXPECT_THAT([&] { Job(forceful, options()).run(); }, ThrowsMessage<UsageError>(HasSubstr("holds something else")));
    EXPECT_EQ(readFile(file), Summary().toHtml());
    fs::remove(file);
  }
}

TEST_F(Monitoring, AFileThatIsPutInItsPlaceStaysAndCostsNoEvent) {
  JobOptions logging = options();
  std::atomic<bool> hasWarned = false;
  logging.log = [&](std::string_view line) {
    hasWarned = hasWarned || line.find("out of date") != std::string_view::npos;
  };
  Job running(job(), logging);
  running.start();
  waitForText(metrics_, "penstock_events_total");
  // A replacement may be under way, so only a warning shows that the notes have been noticed.
  for (int attempt = 0; attempt < 20'000 && !hasWarned; ++attempt) {
    fs::rename(folder_.write("notes", "Notes."), metrics_);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  goOn_.set_value();
  try {
    running.wait();
    ADD_FAILURE() << "the last metrics cannot have been written";
  } catch (const FailureWithSummary& failure) {
    EXPECT_EQ(failure.summary.events, 20);
  }
  EXPECT_EQ(readFile(metrics_), "Notes.");
  EXPECT_THAT(readFile(page_), HasSubstr("20 events in"));
}

}  // namespace
}  // namespace penstock::test
