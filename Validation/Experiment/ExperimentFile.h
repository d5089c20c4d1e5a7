#pragma once

#include <array>
#include <optional>

#include "Framework/JobFile.h"
#include "Framework/Parameter.h"
#include "Validation/Bench/ChildProcess.h"

namespace penstock::experiment {

using Texts = std::vector<std::string>;

struct ExperimentSection : Component {
  Parameter<std::string> note{this, "note", "", "What was changed and why, for the table of experiments"};
  Parameter<unsigned> repeats{this, "repeats", 10, "Timed runs of each arm", Range{2, 1000}};
  Parameter<unsigned> warmupRuns{this, "warmup_runs", 1, "Runs of each arm that are thrown away", Range{0, 1000}};
  Parameter<double> seconds{this, "seconds", 2, "Length of a job's timed run", Range{0.001, 86400}};
  Parameter<std::int64_t> events{this, "events", 0, "Time this many events instead; 0 uses seconds", Range{0}};
  Parameter<double> confidence{this, "confidence", 0.99, "Of the interval", Range{0.5, 0.9999}};
  Parameter<double> negligible{this, "negligible_percent", 0.5, "A smaller change is no difference", Range{0, 100}};
  Parameter<std::string> better{this, "better", "higher", "Which way the score improves", Choices{"higher", "lower"}};
};

struct ProductsSection : Component {
  Parameter<unsigned> events{this, "events", 16, "Events whose products are compared; 0 leaves the check out",
                             Range{0, 1000}};
  Parameter<Texts> modules{this, "modules", {}, "Labels; if left out, every module that the baseline runs"};
};

struct ProfileSection : Component {
  Parameter<unsigned> events{this, "events", 512, "Events that a job runs; 0 leaves the stage out", Range{0, 1e6}};
};

struct NsysSection : ProfileSection {
  Parameter<std::filesystem::path> program{this, "program", {}, "If left out, it is found on the PATH"};
  Parameter<Texts> options{this, "options", {}, "More options for the profiler"};
};

struct NcuSection : NsysSection {
  Parameter<std::string> kernels{this, "kernels", ".", "A regular expression for the kernels to measure"};
  Parameter<unsigned> skip{this, "skip", 0, "Matching launches to pass over first"};
  Parameter<unsigned> launches{this, "launches", 20, "Matching launches to measure", Range{1, 1e6}};
  Parameter<Texts> metrics{
      this,
      "metrics",
      {"gpu__time_duration.sum", "launch__registers_per_thread", "launch__occupancy_limit_registers",
       "sm__maximum_warps_per_active_cycle_pct", "sm__warps_active.avg.pct_of_peak_sustained_active",
       "smsp__inst_executed_op_local_ld.sum", "smsp__inst_executed_op_local_st.sum", "dram__bytes.sum"},
      "As `ncu --query-metrics` names them"};
};

// A job that a build runs, or else a command that prints a score.
struct Arm {
  std::string name;
  bench::Invocation invocation;  // for a job, `penstock run` with the overrides
  std::optional<JobFile> job;    // with the overrides
  std::string command;
  std::string scoreAfter;
  std::filesystem::path checkout;
  std::vector<std::filesystem::path> inputs;

  bool divertsOutputs = true;  // false for a build of release 0.1.0, which cannot

  // For a trial whose results go to that folder.
  bench::Invocation with(const Texts& options, const std::filesystem::path& results) const;
};

struct Experiment {
  // Throws UsageError with all faults together.
  explicit Experiment(const std::filesystem::path& path);

  std::string name;  // the file's, without its ending
  ExperimentSection settings;
  ProductsSection products;
  ProfileSection kernels;
  std::optional<NsysSection> nsys;
  std::optional<NcuSection> ncu;
  std::array<Arm, 2> arms;  // baseline, modified

  bool hasTwoJobs() const { return arms[0].job && arms[1].job; }
};

}  // namespace penstock::experiment
