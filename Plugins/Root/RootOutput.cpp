#include "Framework/Digest.h"
#include "Plugins/Root/File/Reader.h"
#include "Plugins/Root/File/Writer.h"

namespace penstock::root {
namespace {

class RootOutput : public Sink {
 public:
  bool blocks() const override { return true; }

  void prepare(Setup& setup) override {
    constexpr std::size_t leastClusterBytes = 64 << 10;
    const JobInfo& job = setup.job();
    const auto whyNot = [&job](const std::filesystem::path& path) { return whyNotFinished(path, job); };
    claim_.emplace(*path_, OutputRules{.whyNotFinished = whyNot});
    if (claim_->isFinished()) return;
    const std::size_t clusterBytes =
        std::clamp(job.unreservedMemory() / 4 / Writer::clustersInMemory, leastClusterBytes, Writer::fullClusterBytes);
    memory_ = job.reserveMemory(clusterBytes * Writer::clustersInMemory, "its clusters");
    Record record;
    record.version = job.version;
    record.job = job.resolved();
    record.provenance = job.provenance();
    record.compression = *compression_;
    record.hardware = {job.hardware()};
    record.products = storedProducts(job, keep_);
    record.skippedEarlier = job.skippedEarlier();
    jobDigest_ = digestOf(record.provenance.identity);
    writer_.emplace(*claim_, std::move(record), clusterBytes);
  }

  void consume(const Event& event) override {
    writer_->startEvent(event.number(), event.id());
    for (std::size_t product = 0; product < keep_.products.size(); ++product) {
      const AnyView rows = event.get(keep_.products[product]);
      writer_->addRows(product, rows.size, [&](std::size_t column) { return rows.column(column); });
    }
  }
  void skip(const SkippedEvent& event) override { writer_->record().skipped.emplace_back(event).job = jobDigest_; }
  void reject(std::uint64_t /*number*/, std::string_view filter) override {
    ++writer_->record().rejected[std::string(filter)];
  }

  void finish(Results& results) override { results.add("written", writer_->publish()); }
  void suspend() override { writer_.reset(); }

 private:
  static std::optional<std::string> whyNotFinished(const std::filesystem::path& path, const JobInfo& job) {
    try {
      Reader file(path);
      std::optional<std::string> difference = file.record().provenance.differenceFrom(job.provenance());
      for (std::size_t cluster = 0; !difference && cluster < file.record().clusters.size(); ++cluster) {
        file.readWhole(cluster);
      }
      return difference;
    } catch (const Error& error) {
      return error.what();
    }
  }

  AnyInputs keep_{this, "keep", "The collections to store"};
  Parameter<std::filesystem::path> path_{this, "path", "events.root", "The file; a shard adds its number to the name"};
  Parameter<unsigned> compression_{this, "compression", 1, "ROOT's level of Zstandard compression; 0 is none",
                                   Range{0, 9}};

  std::optional<OutputClaim> claim_;
  std::shared_ptr<void> memory_;
  std::uint64_t jobDigest_ = 0;
  std::optional<Writer> writer_;
};
PENSTOCK_REGISTER(RootOutput, "Writes collections to a ROOT file, as an RNTuple with an entry for each event");

}  // namespace
}  // namespace penstock::root
