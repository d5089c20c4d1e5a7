// `penstock merge` for the files of RootOutput.

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>

#include "Framework/Merge.h"
#include "Plugins/Root/File/Reader.h"
#include "Plugins/Root/File/Writer.h"

namespace penstock::root {
namespace {

Record emptyRecordLike(const Record& first, const Provenance& whole) {
  const auto shardLine = [](const Provenance& of) { return fmt::format("\nshard = \"{}/{}\"\n", of.shard, of.shards); };
  Record record;
  record.version = first.version;
  record.job = boost::replace_first_copy(first.job, shardLine(first.provenance), shardLine(whole));
  record.provenance = whole;
  record.compression = first.compression;
  record.products = first.products;
  return record;
}

class Joining {
 public:
  Joining(const OutputClaim& claim, const MergeTask& task)
      : first_(task.jobs.front().front()),
        writer_(claim, emptyRecordLike(first_.record(), task.provenance), Writer::fullClusterBytes) {}

  // The shards of a job follow one another in its events.
  void addJob(const std::vector<std::filesystem::path>& shards, std::uint64_t firstNumber) {
    numbering_.beginJob(firstNumber);
    events_ = end_ = 0;
    for (const std::filesystem::path& path : shards) {
      Reader input(path);
      input.requireProductsOf(first_);
      addRecord(input.record());
      for (std::size_t cluster = 0; cluster < input.record().clusters.size(); ++cluster) copy(input.readWhole(cluster));
    }
    numbering_.endJob(end_, events_);
  }

  std::string publish() { return writer_.publish(); }

 private:
  std::uint64_t renumber(std::uint64_t number) {
    ++events_;
    end_ = std::max(end_, number + 1);
    return numbering_.of(number);
  }

  void addRecord(const Record& part) {
    Record& whole = writer_.record();
    whole.hardware.insert(part.hardware.begin(), part.hardware.end());
    for (const auto& [filter, events] : part.rejected) {
      whole.rejected[filter] += events;
      events_ += events;
    }
    for (const SkippedEvent& event : part.skipped) whole.skipped.emplace_back(event).number = renumber(event.number);
    // Jobs that each ran some of one input's events all list what that input lacks.
    for (const SkippedEvent& event : part.skippedEarlier) {
      if (event.job == 0 || listed_.emplace(event.job, event.number).second) whole.skippedEarlier.push_back(event);
    }
  }

  void copy(const Cluster& cluster) {
    for (std::size_t event = 0; event < cluster.numbers.size(); ++event) {
      writer_.startEvent(renumber(cluster.numbers[event]), {cluster.runs[event], cluster.events[event]});
      for (std::size_t product = 0; product < cluster.lists.size(); ++product) {
        const Cluster::List& list = cluster.lists[product];
        const std::span<const Column> columns = first_.record().products[product].schema->columns;
        writer_.addRows(product, list.rowsOf(event),
                        [&](std::size_t index) { return list.columnOf(event, index, columns[index]); });
      }
    }
  }

  Reader first_;
  Writer writer_;
  std::set<std::pair<std::uint64_t, std::uint64_t>> listed_;  // of skippedEarlier, by job and number
  MergedNumbering numbering_;
  // Of the job that is being added.
  std::uint64_t events_ = 0;
  std::uint64_t end_ = 0;
};

std::string joinNtuples(const MergeTask& task) {
  OutputRules rules;
  rules.whyNotFinished = [](const std::filesystem::path& /*file*/) { return "a merge always starts again"; };
  const OutputClaim claim(task.output, rules);
  Joining joining(claim, task);
  for (std::size_t job = 0; job < task.jobs.size(); ++job) joining.addJob(task.jobs[job], task.firstNumbers[job]);
  return joining.publish();
}
PENSTOCK_MERGED_FORMAT("RootOutput", Reader::provenanceOf, joinNtuples);

}  // namespace
}  // namespace penstock::root
