#pragma once

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "Framework/Event.h"
#include "Framework/OutputFile.h"

namespace penstock {
namespace detail {

class HeldRows;

struct HostTable {
  std::shared_ptr<const void> storage;
  std::span<const std::byte> bytes;
  std::size_t records = 0;
};

struct UntypedFoldedPort : Port {
  using Port::Port;

  const std::shared_ptr<const void>* latest = nullptr;
};

template <class State>
struct FoldedPort : UntypedFoldedPort {
  explicit FoldedPort(Component* owner) : UntypedFoldedPort(owner, PortKind::Folded, productType<State>(), "", "") {}
};

}  // namespace detail

// Lets a source of changing conditions read the result of the job's Fold<State>, as an iteration does. Each of its
// intervals is then loaded only when the fold has had all events before it.
template <class State>
using Folded = detail::FoldedPort<State>;

// The job, and this process's part in it.
class JobInfo {
 public:
  std::string version;  // of Penstock
  bool resume = false;
  bool overwrite = false;
  unsigned rank = 0;
  unsigned ranks = 1;
  unsigned shard = 0;
  unsigned shards = 1;
  std::vector<EventRange> events;  // of this shard, on all its ranks; known when the sinks prepare

  bool selects(std::uint64_t number) const {
    return std::ranges::any_of(events, [&](EventRange range) { return number >= range.first && number < range.end; });
  }

  // The CPU and the GPUs.
  virtual std::string hardware() const = 0;
  // A job file with its includes, flags and defaults written out.
  virtual std::string resolved() const = 0;
  // All that decides its results: a line for each key, the contents of each input and the code of each plugin, and no
  // path. The shards of a job have the same. The first call reads the inputs, so make it in prepare.
  virtual std::string identity() const = 0;
  // The lines of the identity that are about neither the source nor the conditions.
  virtual std::string method() const = 0;
  // The same for one product, given as an input or output: just the modules behind it, whatever else the job does.
  virtual std::string methodOf(const detail::Port& product) const = 0;
  Provenance provenance() const { return {identity(), shard, shards}; }
  // The source's. Only the first shard has them, so that merged outputs list each once.
  virtual std::vector<SkippedEvent> skippedEarlier() const = 0;

  // A line for the job's log, which the program prints on standard error.
  virtual void log(std::string_view message) const = 0;
  // Counts memory of the component's own against process.memory, for as long as the result is kept. Throws Error,
  // naming `purpose`, if it does not fit.
  [[nodiscard]] virtual std::shared_ptr<void> reserveMemory(std::size_t bytes, std::string_view purpose) const = 0;
  // What reservations have left of that, which the events need too. It is at most the task's share of the host's
  // memory.
  virtual std::size_t unreservedMemory() const = 0;

  // In prepare, for a file that is written without OutputFile.h: throws UsageError if it may not be replaced.
  void refuseToReplace(const std::filesystem::path& output) const;

  // Internal: the job itself, where this shows only one piece of an output that rolls over.
  virtual const JobInfo& whole() const { return *this; }
  std::shared_ptr<detail::HeldRows> heldRows;  // internal

 protected:
  ~JobInfo() = default;
};

// What a component can use before the first event.
class Setup {
 public:
  Setup(std::vector<detail::HostTable>& tables, const JobInfo& job) : tables_(&tables), job_(&job) {}

  // Valid until the sinks have finished.
  const JobInfo& job() const { return *job_; }

  // Valid until prepare returns. It throws for a table that changes during the job.
  template <class Record>
  std::span<const Record> get(const Conditions<Record>& conditions) const {
    return detail::asRecords<Record>(constantTable(conditions));
  }

  // In load: the state in which the job's Fold left the latest group. Null before the first, or without such a fold.
  template <class State>
  std::shared_ptr<const State> get(const Folded<State>& folded) const {
    return std::static_pointer_cast<const State>(folded.latest != nullptr ? *folded.latest : nullptr);
  }

  template <class Record>
  void publish(const ConditionsOutput<Record>& output, std::type_identity_t<std::vector<Record>> records) {
    const auto storage = std::make_shared<const std::vector<Record>>(std::move(records));
    lend(output, *storage, storage);
  }

  // Publishes records without copying them. They must stay unchanged for as long as `owner` is kept.
  template <class Record>
  void lend(const ConditionsOutput<Record>& output, std::type_identity_t<std::span<const Record>> records,
            std::shared_ptr<const void> owner) {
    (*tables_)[output.id] = {std::move(owner), std::as_bytes(records), records.size()};
  }

  // Uninitialised rows that last as long as the job, for a source that holds its events in memory. What it lends of
  // them as `output` goes to the device with no copy on the host.
  template <Collection T>
  View<T> createHeld(const Output<T>& output, std::size_t rows) {
    return detail::UntypedView::typedAt<View, T>(allocateHeld(output, rows).data());
  }

 private:
  detail::UntypedView allocateHeld(const detail::Port& port, std::size_t rows) const;
  std::span<const std::byte> constantTable(const detail::Port& port) const;

  std::vector<detail::HostTable>* tables_;
  const JobInfo* job_;
};

// A number that was measured, with one standard deviation if that is known.
struct Measurement {
  double value = 0;
  double error = 0;
};

// What a sink has to say at the end. It is printed with the summary and stored in its JSON.
class Results {
 public:
  struct Count {
    std::uint64_t value = 0;
    std::string unit;

    std::string toText() const;
  };

  void add(std::string name, std::string text) { entries.emplace_back(std::move(name), std::move(text)); }
  void add(const std::string& name, Measurement measurement, std::string text) {
    if (std::isfinite(measurement.value + measurement.error)) measurements[name] = measurement;
    add(name, std::move(text));
  }
  // A sum over the events, so merged summaries add it up. With no unit it is a checksum, and shown in hexadecimal.
  void addCount(const std::string& name, std::uint64_t value, std::string unit) {
    add(name, (counts[name] = {value, std::move(unit)}).toText());
  }
  // Says that its work is not all done, as when a frame is missing. The program then exits with status 3.
  void leaveUndone(std::string what) { undone = std::move(what); }

  // Internal.
  std::vector<std::pair<std::string, std::string>> entries;
  std::map<std::string, Measurement> measurements;
  std::map<std::string, Count> counts;
  std::string undone;
};

}  // namespace penstock
