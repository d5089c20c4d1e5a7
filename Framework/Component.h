#pragma once

#include <compare>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace penstock {

class Batch;
class Event;
class Results;
class Setup;
namespace detail {
class ParameterBase;
class Port;
}  // namespace detail

// Anything that a job file creates. It declares its parameters, inputs and outputs as members, each given `this`.
// The constructor must do nothing else: `penstock describe` runs it, and parameters get their values after it.
class Component {
 public:
  Component() = default;
  Component(const Component&) = delete;
  Component& operator=(const Component&) = delete;
  virtual ~Component() = default;

  // Throws UsageError if parameters contradict one another. `penstock check` calls it, so it reads no file.
  virtual void check() const {}
  // Runs once before the first event, and may block.
  virtual void prepare(Setup& /*setup*/) {}
  // The files that it reads, besides those that a parameter of anything but a sink names. No output may replace one, a
  // change to one fails the job, and their contents are part of its identity. It is asked before and after prepare.
  virtual std::vector<std::filesystem::path> inputFiles() const { return {}; }
  // Its keys that change how it works but not its results, and so may differ in a resumed job or among shards.
  // A file that one of them names is no input.
  virtual std::vector<std::string> incidentalKeys() const { return {}; }

  // Internal.
  const std::vector<detail::ParameterBase*>& declaredParameters() const { return parameters_; }
  const std::vector<detail::Port*>& declaredPorts() const { return ports_; }

 private:
  friend class detail::ParameterBase;
  friend class detail::Port;
  std::vector<detail::ParameterBase*> parameters_;
  std::vector<detail::Port*> ports_;
};

// [modules.LABEL]. One constant object serves all slots. It has the first of these, the second, or both:
//   void produce(Event&) const;           the CPU implementation
//   void acquire(Batch&) const override;  the device implementation: queues work and returns
//   void produce(CompletedEvent&) const;  optional with acquire: runs when that work is done
// Any of them may run again for the same event, so none may have an effect beyond its outputs.
class Module : public Component {
 public:
  // A module that nvcc compiles must have an acquire, or set this, so that a misspelt one does not go unnoticed.
  static constexpr bool isCpuOnly = false;

  virtual void acquire(Batch& /*batch*/) const {}
  // With `batch = 0`, a job takes the least batch size that its device modules ask for here, or else 1.
  virtual std::optional<std::uint32_t> preferredBatch() const { return std::nullopt; }
  // True moves produce from the workers to the service threads.
  virtual bool blocks() const { return false; }
};

struct EventId {
  std::uint64_t run;
  std::uint64_t event;

  auto operator<=>(const EventId&) const = default;
};

// The events from `first` to `last`, both included.
struct Interval {
  EventId first;
  EventId last;
};

// The event numbers from `first` up to, but not including, `end`.
struct EventRange {
  std::uint64_t first;
  std::uint64_t end;

  bool operator==(const EventRange&) const = default;
};

// An event that a module failed, under on_error = "skip".
struct SkippedEvent {
  std::uint64_t number;
  EventId id;
  std::string module;  // its label
  std::string cause;
  std::uint64_t job = 0;  // in skippedEarlier, if it is known: a digest of the identity of the job that skipped it
};

// [conditions.LABEL]. Its prepare loads and checks constant tables, and publishes them through the Setup.
class ConditionsSource : public Component {
 public:
  // For the tables that prepare leaves unpublished, since they change: where each version holds. None may overlap.
  virtual std::vector<Interval> intervals() const { return {}; }
  // Publishes the version for one of those, when an event first needs it. It may block, and run beside another load.
  virtual void load(std::size_t /*interval*/, Setup& /*setup*/) const {}
};

// [source]. Events are asked for by number, in any order, from many threads at once, and perhaps more than once.
// It may bring conditions along. Streaming.h has the kind whose events keep arriving.
class Source : public ConditionsSource {
 public:
  static constexpr std::uint64_t endless = ~std::uint64_t{0};

  virtual std::uint64_t size() const = 0;
  virtual void produce(Event& event) const = 0;
  virtual EventId id(std::uint64_t number) const { return {1, number}; }
  // The part of its run that the event lies in, such as a luminosity block. An output can roll over with it.
  virtual std::uint64_t blockOf(std::uint64_t /*number*/) const { return 0; }
  // True moves produce from the workers to the service threads.
  virtual bool blocks() const { return false; }
  // The number after the last of those events that must be in one process with this one, such as the parts of a frame.
  virtual std::uint64_t groupEnd(std::uint64_t number) const { return number + 1; }
  // True if a group that it fails to read is to cost a Fold only that group, as if it had on_error = "skip".
  virtual bool groupsFailAlone() const { return false; }
  // After prepare: the events that its input lacks because an earlier job skipped them. They stay on record.
  virtual std::vector<SkippedEvent> skippedEarlier() const { return {}; }
  // For a source that learns its products from a file: constructs an AnyOutput for each. It runs after check.
  virtual void declareOutputs() {}
};

// [outputs.LABEL]: an output. For each event of its process it gets one call of consume, skip or reject, one at a time,
// in the source's order, while other sinks may be running. After prepare it gets one call of finish or suspend.
class Sink : public Component {
 public:
  virtual void consume(const Event& event) = 0;
  virtual void skip(const SkippedEvent& /*event*/) {}
  // `filter` is the label of the first filter that turned the event down.
  virtual void reject(std::uint64_t /*number*/, std::string_view /*filter*/) {}
  // Runs only if the whole job, or shard, is done. Under MPI that is on rank 0, after all others have been suspended.
  virtual void finish(Results& /*results*/) {}
  // The job ends early, or this rank's share of it is done: keep what a later run or rank 0 can go on from.
  virtual void suspend() {}
  // True moves consume, skip and reject from the workers to the service threads.
  virtual bool blocks() const { return false; }

  // True if it works in place: the first output that it declares may then be a file that the job reads.
  virtual bool mayNameInputs() const { return false; }

  // With --resume, after prepare: the events that its checkpoints hold. It is not shown those again.
  virtual std::vector<EventRange> stored() const { return {}; }

  // A job with a sink that says false here is refused under --shard, since it needs all events.
  virtual bool allowsShards() const { return true; }
  // A job with a sink that says false here is refused under MPI. Rank 0's prepare returns before the others' start.
  virtual bool allowsRanks() const { return false; }
  // What each other rank has gathered, taken after its suspend, goes to rank 0 before finish, in the order of the
  // ranks.
  virtual std::string exportPart() const { return {}; }
  virtual void mergePart(std::string_view /*part*/) {}
};

enum class ComponentRole : std::uint8_t { Source, Conditions, Module, Sink };

}  // namespace penstock
