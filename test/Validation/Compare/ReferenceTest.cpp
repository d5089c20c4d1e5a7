#include "Framework/Job.h"
#include "Framework/Types.h"
#include "Validation/Compare/Validate.h"
#include "test/Support/Environment.h"

namespace penstock::compare {
namespace {

PENSTOCK_COLLECTION(Identities, (std::uint64_t, owner, ""));

// The same 101 events in an order of the job's choosing.
struct StridedEvents : Source {
  Parameter<unsigned> stride{this, "stride", 1, ""};
  Output<Identities> identities{this, "identities", ""};

  std::uint64_t size() const override { return 101; }
  EventId id(std::uint64_t number) const override { return {1, number * *stride % size()}; }
  void produce(Event& event) const override {
    const View<Identities> rows = event.create(identities, event.id().event % 3);
    std::fill_n(rows.owner, rows.size, event.id().event);
  }
};
PENSTOCK_REGISTER(StridedEvents, "For a test");

TEST(Reference, IsMatchedInWhateverOrderTheJobHasItsEvents) {
  loadPlugins();
  if (!hasType("Hdf5Output")) GTEST_SKIP() << "needs the Hdf5 plugin";
  const test::TempDirectory folder;
  JobFile job = JobFile::read(folder.write("job.toml", R"(process.quiet = true
    source.type = "StridedEvents"
    outputs.file = {type = "Hdf5Output", keep = "source", path = "events.h5"})"));
  runJob(job);
  for (const std::int64_t stride : {1, 90, 100}) {
    job.set("source.stride", stride, "the test");
    const Findings findings = compareWithFile(job, folder.path() / "events.h5");
    EXPECT_EQ(findings.events, 101U);
    EXPECT_EQ(findings.byProduct.at(0).objects, 100U);
    EXPECT_FALSE(findings.firstFailure());
  }
}

}  // namespace
}  // namespace penstock::compare
