#pragma once

// Running jobs from a program of your own. A job prints nothing, handles no signal and never ends the process.
//
//   Job job(JobFile::read("pixel.toml"), {.batches = {"tracks"}});
//   job.start();
//   while (const std::optional<EventBatch> batch = job.next()) use(batch->get<pixel::Tracks>("tracks"));
//   const Summary summary = job.wait();

#include <chrono>
#include <functional>
#include <memory>

#include "Framework/EventBatch.h"
#include "Framework/JobGraph.h"
#include "Framework/Summary.h"

namespace penstock {

// An object that serves as a section of one job, such as "source" or "outputs.mine", in place of a `type`. Its keys are
// read from that section as usual. Its class needs neither registering nor a default constructor.
struct GivenComponent {
  template <class T>
  GivenComponent(std::string sectionName, std::shared_ptr<T> component)
      : section(std::move(sectionName)),
        object(std::move(component)),
        type(detail::componentType<T>(nameOf(typeid(T)), "")) {
    type.make = nullptr;
  }

  // Internal.
  static const char* nameOf(const std::type_info& type);
  std::string section;
  std::shared_ptr<Component> object;
  detail::ComponentType type;
};

struct Progress {
  double share = 0;  // of the warm-up, and then of the job
  std::uint64_t events = 0;
  double seconds = 0;
};

struct JobOptions {
  std::vector<GivenComponent> components{};
  // The collections that Job::next gives: labels, or "label.output".
  std::vector<std::string> batches{};
  // True leaves those that a device has made in its memory; see EventBatch::deviceOf.
  bool batchesStayOnDevice = false;
  // Each line of the log: where the modules run, warnings, and what components say. One call at a time, from any
  // thread.
  std::function<void(std::string_view)> log{};
  // A few times a second, unless process.quiet is set.
  std::function<void(const Progress&)> progress{};
  // Files to write, as --summary and --trace do.
  std::filesystem::path summaryPath{};
  std::filesystem::path tracePath{};
  // Files to keep up to date while it runs, as --metrics and --monitor do.
  std::filesystem::path metricsPath{};
  std::filesystem::path monitorPath{};
  std::chrono::milliseconds monitorInterval{1000};
};

// The job has failed, but only after all its events, and so it has a summary.
struct FailureWithSummary : Error {
  FailureWithSummary(const Error& cause, Summary ofJob) : Error(cause), summary(std::move(ofJob)) {}

  Summary summary;
};

// A module has passed process.module_seconds and does not return. Its threads and memory are lost until the process
// ends.
struct JobIsStuck : Error {
  using Error::Error;
};

// One run of a job. Under mpirun all ranks make it, and only rank 0 gets the whole job's summary.
class Job {
 public:
  // Throws UsageError with every fault of the job file.
  explicit Job(JobFile file, JobOptions options = {});
  // Stops it, and waits.
  ~Job();

  JobGraph graph() const;

  // Runs it on this thread. Throws Error with the first cause of a failure. A job that was stopped, or that ran out of
  // time, returns a summary that says what is `undone`, and has left its outputs to be resumed.
  Summary run();

  // Runs it on a thread of its own.
  void start();
  // The next events, in the source's order; nothing after the last. The job waits for batches to be taken, and each is
  // retained, as EventBatch describes. Throws as `run` does.
  std::optional<EventBatch> next();
  // After `start`: sleeps until `next` would return at once, which it does at the job's end too. False if the time is
  // up.
  bool waitFor(std::chrono::milliseconds time);
  // Drops the batches that were not taken, and ends as `run` does.
  Summary wait();

  // Any thread may call these, at any time.
  // Starts no more events.
  void stop();
  // False while its components are being prepared, which `stop` cannot cut short.
  bool hasBegunEvents() const;
  // Says which input has changed since the job began, if one has. The job then commits nothing more.
  std::optional<std::string> findChangedInput() const;

 private:
  struct Running;
  std::unique_ptr<Running> running_;
};

inline Summary runJob(const JobFile& job) { return Job(job).run(); }

// Loads the back ends, and the user's plugins in the folders of PENSTOCK_PLUGIN_PATH; a job does that by itself. Those
// that come with Penstock load when they are needed. Returns what is wrong with any that it could not load.
const std::vector<std::string>& loadPlugins();

}  // namespace penstock
