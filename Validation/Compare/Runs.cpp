// A job against itself. The first run leaves only digests, so the event that differs has to be run again for its
// values.

#include <fmt/format.h>

#include <array>
#include <deque>

#include "Framework/Command/Terminal.h"
#include "Validation/Compare/Observe.h"
#include "Validation/Compare/Validate.h"

namespace penstock::compare {
namespace {

constexpr std::size_t mostDigestBytes = std::size_t{1} << 30;

// The lists have no common length, so 140 runs have 140 settings.
JobFile variedJob(JobFile job, unsigned run) {
  constexpr std::array<std::int64_t, 4> threads{4, 1, 8, 2};
  constexpr std::array<std::int64_t, 5> streams{3, 8, 1, 5, 2};
  constexpr std::array<std::int64_t, 7> batches{3, 1, 64, 2, 7, 4, 11};
  job.set("process.threads", threads.at(run % threads.size()), "--repeat");
  job.set("process.streams", streams.at(run % streams.size()), "--repeat");
  job.set("process.batch", batches.at(run % batches.size()), "--repeat");
  return job;
}

class Runs {
 public:
  Runs(const JobFile& job, Findings& findings) : job_(job), quietJob_(job), findings_(findings) {
    for (const Product& product : findings.products) columns_ += product.schema->columns.size();
  }

  void runFirst() {
    const Summary summary = run(job_, [&](const Event& event, std::span<const AnyView> views) {
      if ((numbers_.size() + 1) * (columns_ + 1) * sizeof(std::uint64_t) > mostDigestBytes) {
        throw Error(fmt::format("--repeat keeps at most 1 GiB of digests; use --events {} or fewer", numbers_.size()));
      }
      numbers_.push_back(event.number());
      const std::vector<std::uint64_t> digests = digestsOf(views);
      digests_.insert(digests_.end(), digests.begin(), digests.end());
    });
    findings_.events = summary.events;
    quietJob_.set("process.quiet", true, "--repeat");
    quietJob_.set("process.seconds", 0.0, "--repeat");
    quietJob_.set("process.events", static_cast<std::int64_t>(summary.events), "--repeat");
  }

  // False if an event differs.
  bool runAnother() {
    std::size_t position = 0;
    std::optional<StoredViews> differing;
    const auto laterRuns = static_cast<unsigned>(findings_.runs.size() - 1);
    const Summary summary =
        run(variedJob(quietJob_, laterRuns), [&](const Event& event, std::span<const AnyView> views) {
          if (differing || position == numbers_.size()) return;
          if (!isAsFirst(position, views)) {
            differing.emplace(views);
            return;
          }
          findings_.add(event.number(), views, views);
          ++position;
        });
    if (!differing) return true;
    locate(position, differing->views());
    addCommands(position, summary.batch);
    return false;
  }

 private:
  Summary run(const JobFile& job, const Observer& observer) {
    Summary summary = observe(job, findings_.names(), observer);
    findings_.runs.push_back(
        fmt::format("--threads {} --streams {} --batch {}", summary.threads, summary.streams, summary.batch));
    return summary;
  }

  std::vector<std::uint64_t> digestsOf(std::span<const AnyView> views) const {
    const Rows rows(findings_.products, views);
    std::vector<std::uint64_t> digests;
    for (std::size_t product = 0; product < views.size(); ++product) {
      for (std::size_t column = 0; column < views[product].schema->columns.size(); ++column) {
        digests.push_back(rows.digest(product, column));
      }
    }
    return digests;
  }

  bool isAsFirst(std::size_t position, std::span<const AnyView> views) const {
    const std::vector<std::uint64_t> digests = digestsOf(views);
    return std::equal(digests.begin(), digests.end(),
                      digests_.begin() + static_cast<std::ptrdiff_t>(position * columns_));
  }

  // Alone if that gives what the first run gave; otherwise among all its neighbours again.
  std::optional<StoredViews> recreateFirst(std::size_t position) const {
    JobFile alone = quietJob_;
    alone.set("process.only_events", std::to_string(numbers_[position]), "--repeat");
    std::optional<StoredViews> found;
    for (const JobFile* job : {&std::as_const(alone), &quietJob_}) {
      observe(*job, findings_.names(), [&](const Event& event, std::span<const AnyView> views) {
        if (event.number() == numbers_[position] && isAsFirst(position, views)) found.emplace(views);
      });
      if (found) break;
    }
    return found;
  }

  void locate(std::size_t position, std::span<const AnyView> later) {
    const Rows candidate(findings_.products, later);
    const std::optional<StoredViews> first = recreateFirst(position);
    findings_.add(numbers_[position], first ? first->views() : later, later);
    if (findings_.firstFailure()) return;

    // The first run's values never came back, or only the bits of a NaN differ.
    std::size_t next = position * columns_;
    for (std::size_t product = 0; product < later.size(); ++product) {
      ProductFindings& found = findings_.byProduct[product];
      const std::span<const Column> columns = later[product].schema->columns;
      for (std::size_t column = 0; column < columns.size(); ++column) {
        const std::uint64_t expected = digests_[next++];
        const std::uint64_t digest = candidate.digest(product, column);
        if (digest == expected) continue;
        found.differences.push_back({numbers_[position],
                                     {},
                                     std::string(columns[column].name),
                                     fmt::format("digest {:016x}", expected),
                                     fmt::format("digest {:016x}", digest),
                                     0,
                                     ""});
        found.objects = std::max<std::uint64_t>(found.objects, 1);
        found.differing = found.eventsWithDifferences = 1;
      }
    }
  }

  // A result that depends on the batch would not differ without the rest of that batch.
  void addCommands(std::size_t position, std::size_t batch) {
    const std::size_t begin = position / batch * batch;
    std::string events = std::to_string(numbers_[begin]);
    for (std::size_t other = begin + 1; other < std::min(begin + batch, numbers_.size()); ++other) {
      events += fmt::format(",{}", numbers_[other]);
    }
    addRepeatCommands(findings_, job_, {"--repeat", std::to_string(findings_.runs.size())}, events);
  }

  const JobFile& job_;
  JobFile quietJob_;
  Findings& findings_;
  std::size_t columns_ = 0;
  std::deque<std::uint64_t> numbers_;  // of the events
  std::deque<std::uint64_t> digests_;  // by event, then product, then column
};

}  // namespace

Findings compareRuns(const JobFile& job, unsigned runs) {
  const JobGraph graph = checkJob(job);
  if (graph.needsDevice) requireDevice(graph);
  std::vector<std::uint32_t> modules = graph.order;
  std::erase_if(modules, [&](std::uint32_t node) { return graph.nodes[node].role != ComponentRole::Module; });
  Findings findings(listProducts(graph, modules, Inputs::OwnArm));
  for (Product& product : findings.products) {
    std::ranges::fill(product.rules.bounds, AgreementRules::Bounds{});
    product.rules.share = 1;
  }
  const std::string backend = graph.chains.empty() ? "cpu" : graph.deviceBackend;
  findings.job = job.name;
  findings.mode = Mode::Repeat;
  findings.referenceArm = backend + " run 1";
  findings.candidateArm = "its later runs";

  Runs series(job, findings);
  series.runFirst();
  while (findings.events > 0 && findings.runs.size() < runs) {
    if (!graph.isQuiet) printMessage(fmt::format("Run {} of {}", findings.runs.size() + 1, runs));
    if (series.runAnother()) continue;
    findings.candidateArm = fmt::format("{} run {}", backend, findings.runs.size());
    break;
  }
  requireObjects(findings);
  return findings;
}

}  // namespace penstock::compare
