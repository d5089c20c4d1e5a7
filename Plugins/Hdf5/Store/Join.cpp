#include "Plugins/Hdf5/Store/Join.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "Framework/Error.h"
#include "Plugins/Hdf5/File/Reader.h"
#include "Plugins/Hdf5/Store/Seal.h"

namespace penstock::hdf5 {
namespace {

class Joining {
 public:
  Joining(const Reader& first, const std::filesystem::path& path, std::uint64_t chunkBytes)
      : first_(first), state_{chunkBytes}, store_(path, layout(), first.description().compression, state_) {}

  void addJob(const std::vector<std::filesystem::path>& files, std::uint64_t firstNumber) {
    numbering_.beginJob(firstNumber);
    Job job;
    for (const std::filesystem::path& path : files) survey(Reader(path), job);
    copyKept(job.next);
    std::ranges::sort(job.skipped, {}, &SkippedEvent::number);
    for (SkippedEvent& event : job.skipped) {
      event.number = numbering_.of(event.number);
      store_.appendSkipped(layout().skipped, event);
    }
    numbering_.endJob(job.end, job.events);
  }

  void finish(const Provenance& provenance) {
    const auto shardLine = [](const Provenance& of) {
      return fmt::format("\nshard = \"{}/{}\"\n", of.shard, of.shards);
    };
    Description whole = first_.description();
    boost::replace_first(whole.job, shardLine(whole.provenance), shardLine(provenance));
    whole.provenance = provenance;
    whole.totals = totals_;
    seal(store_, whole);
  }

 private:
  struct Cursor {
    std::filesystem::path path;
    std::unique_ptr<Reader> input{};  // from its first event to its last
    std::uint64_t position = 0;
  };
  using Cursors = std::multimap<std::uint64_t, Cursor>;  // by the number of each one's next event
  struct Job {
    Cursors next;
    std::vector<SkippedEvent> skipped;
    std::uint64_t events = 0;
    std::uint64_t end = 0;  // of their numbers
  };

  const Layout& layout() const { return first_.layout(); }

  void survey(const Reader& input, Job& job) {
    const Layout& own = input.layout();
    if (own.describe() != layout().describe()) {
      throw Error(fmt::format(
          "these files hold different collections or columns:{}Give only files that hold the same",
          firstDifferentLine(layout().describe(), first_.path().string(), own.describe(), input.path().string())));
    }
    totals_.add(input.description().totals);
    for (const auto& [filter, events] : input.description().totals.rejected) job.events += events;
    for (const Layout::Table* table : {&own.kept, &own.skipped}) {
      const std::uint64_t events = input.size(*table);
      job.events += events;
      if (events > 0) job.end = std::max(job.end, input.dataset(table->number)[events - 1] + 1);
    }
    if (input.size(own.kept) > 0) job.next.emplace(input.dataset(own.kept.number)[0], Cursor{input.path()});
    std::ranges::move(input.skipped(own.skipped), std::back_inserter(job.skipped));
    // Jobs that each ran some of one input's events all list what that input lacks.
    for (const SkippedEvent& event : input.skipped(own.skippedEarlier)) {
      if (event.job != 0 && !skippedEarlier_.emplace(event.job, event.number).second) continue;
      store_.appendSkipped(layout().skippedEarlier, event);
    }
  }

  void copyKept(Cursors& next) {
    const Layout::Table& table = layout().kept;
    while (!next.empty()) {
      auto entry = next.extract(next.begin());
      auto& [path, input, position] = entry.mapped();
      if (!input) input = std::make_unique<Reader>(path);
      const std::uint64_t first = position;
      do {
        copyIdentifiers(*input, position++, entry.key());
        if (position == input->size(table)) break;
        entry.key() = input->dataset(table.number)[position];
      } while (next.empty() || entry.key() < next.begin()->first);
      for (const Layout::List& list : table.lists) copyList(*input, list, first, position);
      if (position < input->size(table)) next.insert(std::move(entry));
    }
  }

  void copyIdentifiers(const Reader& input, std::uint64_t position, std::uint64_t number) {
    if (numbering_.of(number) < nextNumber_) {
      input.fail(fmt::format("its event {} is out of order, or in another file too", number));
    }
    nextNumber_ = numbering_.of(number) + 1;
    store_.appendEvent(layout().kept, numbering_.of(number), input.id(layout().kept, position));
  }

  void copyList(const Reader& input, const Layout::List& list, std::uint64_t first, std::uint64_t end) {
    const std::uint64_t earlierRows = store_.rows(list.column(0));
    Rows rows{input.rowsOf(list, first).first, 0};
    for (std::uint64_t position = first; position < end; ++position) {
      rows.count += input.rowsOf(list, position).count;
      store_.appendValue(list.offsets, earlierRows + rows.count);
    }
    for (std::size_t dataset = list.column(0); dataset < list.column(list.columns()); ++dataset) {
      input.dataset(dataset).visit(rows, [&](std::string_view piece) { store_.append(dataset, piece); });
    }
  }

  const Reader& first_;
  ChunkStore::State state_;
  ChunkStore store_;
  Totals totals_;
  std::set<std::pair<std::uint64_t, std::uint64_t>> skippedEarlier_;
  MergedNumbering numbering_;
  std::uint64_t nextNumber_ = 0;
};

std::string joinEvents(const MergeTask& task) {
  const OutputClaim claim(task.output, {.whyNotFinished = [](const std::filesystem::path& /*file*/) {
                            return "a merge always starts again";
                          }});
  const std::filesystem::path whole = claim.newScratch();
  join({task.jobs, whole, task.provenance, task.firstNumbers}, ChunkStore::fullChunkBytes);
  claim.publish(whole);
  return Reader(claim.path()).describeEvents();
}
PENSTOCK_MERGED_FORMAT("Hdf5Output", Reader::provenanceOf, joinEvents);

}  // namespace

void join(const MergeTask& task, std::uint64_t chunkBytes) {
  const Reader first(task.jobs.front().front());
  Joining joining(first, task.output, chunkBytes);
  for (std::size_t job = 0; job < task.jobs.size(); ++job) joining.addJob(task.jobs[job], task.firstNumbers[job]);
  joining.finish(task.provenance);
}

}  // namespace penstock::hdf5
