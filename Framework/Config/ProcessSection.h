#pragma once

#include "Framework/Config/Binding.h"
#include "Framework/Error.h"
#include "Framework/Parameter.h"
#include "Framework/Support/EventSelection.h"
#include "Framework/Support/Text.h"

namespace penstock::detail {

// The [process] section.
struct ProcessSection : Component {
  Parameter<std::string> backend{this, "backend", "auto",
                                 "auto, cpu or cuda; auto is cuda if there is a device. A module may override it"};
  Parameter<unsigned> threads{this, "threads", 0, "Worker threads; 0 is one for each core that it may use",
                              Range{0, 1024}};
  Parameter<unsigned> streams{this, "streams", 0, "Slots in flight, rounded up to a multiple of the devices; 0 chooses",
                              Range{0, 1024}};
  Parameter<unsigned> batch{
      this, "batch", 0,
      "Events in a slot; 0 is what the device modules prefer, but fewer with little memory or live input",
      Range{0, 4096}};
  Parameter<double> batchWait{this, "batch_wait_seconds", 0.001,
                              "The longest that an event of a stream waits for others to fill its batch",
                              Range{0, 3600}};
  Parameter<std::vector<int>> devices{this, "devices", {0}, "The GPUs that share the slots", Range{0, 1023}};
  Parameter<std::string> memory{
      this, "memory", "auto",
      "Device, pinned and host memory together, for each GPU, such as 4GiB; auto is 90% of what the GPU has free"};
  Parameter<std::int64_t> events{this, "events", -1, "Events to run; -1 is all", Range{-1}};
  Parameter<std::string> onlyEvents{this, "only_events", "", "Run just these, such as 3,7-9, whatever `events` says"};
  Parameter<std::int64_t> warmup{this, "warmup", 0, "Events to run first, untimed and unseen by outputs", Range{0}};
  Parameter<double> warmupSeconds{this, "warmup_seconds", 0, "Time to go on warming up once every slot has run",
                                  Range{0, 1e9}};
  Parameter<double> seconds{this, "seconds", 0, "Start no event after this time; 0 is no limit", Range{0, 1e9}};
  Parameter<std::vector<std::string>> keep{this, "keep", {}, "Modules to run although no output reads them"};
  Parameter<bool> transfer{this, "transfer", false, "Bring the products of `keep` to the host"};
  Parameter<std::string> onError{
      this, "on_error", "stop", "When a module fails an event: end the job, leave the event out, or redo it on the CPU",
      Choices{"stop", "skip", "cpu"}};
  Parameter<double> moduleSeconds{this, "module_seconds", 0,
                                  "Seconds that a module may spend on one event; 0 is no limit", Range{0, 1e9}};
  Parameter<unsigned> versions{this, "conditions_versions", 4,
                               "Versions of one changing set of conditions to hold at once", Range{1, 1024}};
  Parameter<std::string> shard{this, "shard", "0/1",
                               "Run only part I of N of the events, such as 0/4; I counts from 0"};
  Parameter<bool> resume{this, "resume", false, "Complete a job that ended early, keeping what its outputs stored"};
  Parameter<bool> overwrite{this, "overwrite", false, "Replace existing outputs"};
  Parameter<std::filesystem::path> scratchOutputs{
      this, "scratch_outputs", {}, "A folder that takes all outputs in place of their own paths, for a trial"};
  Parameter<bool> graphs{this, "graphs", true, "Replay device chains as graphs; the results are the same"};
  Parameter<bool> sync{this, "sync", false, "Wait after each device module, one at a time, so that a fault names it"};
  Parameter<std::string> memoryDebug{
      this, "memory_debug", "off",
      "poison overwrites reused memory; separate allocates each array alone, outside the budget, for compute-sanitizer",
      Choices{"off", "poison", "separate"}};
  Parameter<std::vector<std::filesystem::path>> plugins{this, "plugins", {}, "More plugin libraries to load"};
  Parameter<bool> quiet{this, "quiet", false, "Print neither where modules run nor a progress bar"};

  struct Shard {
    unsigned index;
    unsigned count;
  };
  std::optional<Shard> parsedShard() const {
    constexpr std::uint64_t mostShards = 1'000'000;
    const std::size_t slash = shard->find('/');
    if (slash == std::string::npos) return std::nullopt;
    const auto index = parseWholeNumber(std::string_view(*shard).substr(0, slash));
    const auto count = parseWholeNumber(std::string_view(*shard).substr(slash + 1));
    if (!index || !count || *index >= *count || *count > mostShards) return std::nullopt;
    return Shard{static_cast<unsigned>(*index), static_cast<unsigned>(*count)};
  }

  void check() const override {
    if (!parsedShard()) {
      throw KeyFault(shard,
                     "shard is " + toToml(*shard) +
                         "; write I/N, with I from 0 to N-1 and N at most 1000000: three shards are 0/3, 1/3 and 2/3");
    }
    if (*memory != "auto" && !parseBytes(*memory)) {
      throw KeyFault(memory, "memory is " + toToml(*memory) + "; give a size such as 512MiB or 4GB, or auto");
    }
    if (devices->empty()) throw KeyFault(devices, "devices is empty; name one, as in devices = [0]");
    try {
      if (!onlyEvents->empty()) EventSelection::parse(*onlyEvents);
    } catch (const UsageError& error) {
      throw KeyFault(onlyEvents, error.what());
    }
  }
};

}  // namespace penstock::detail
