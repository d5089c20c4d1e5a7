#include "Framework/Run/TaskShare.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <cstdlib>

#include "Framework/Digest.h"
#include "Framework/File.h"
#include "Framework/Plan/ResolvedJob.h"
#include "Framework/Run/Defaults.h"
#include "Framework/Run/RollCall.h"

namespace penstock::detail {
namespace {

namespace fs = std::filesystem;

// One path may be another file on each machine. To read all of it would keep the other tasks waiting.
std::string sampleOfInput(const fs::path& path) {
  constexpr std::uint64_t mostBytes = 64 << 10;
  if (std::error_code unknown; !fs::is_regular_file(path, unknown) || access(path.c_str(), R_OK) != 0) return "";
  const File file(path, O_RDONLY);
  std::vector<std::byte> start(std::min(file.size(), mostBytes));
  file.readAt(0, start);
  return fmt::format("{} {}", file.size(), digestOf(start));
}

// Unlike the job's identity it has the paths, since the same work for another output is another job.
Errand errandOf(const Plan& plan) {
  const ProcessSection& process = *plan.process;
  std::string text = fmt::format("{} {}\n", *process.events, *process.onlyEvents);
  for (const std::uint32_t node : plan.order) {
    for (const ResolvedSection& section : sectionsOf(plan.nodes[node])) {
      for (const auto& [key, value] : section.keys) text += fmt::format("{}.{} {}\n", section.name, key, toToml(value));
      if (plan.nodes[node].type->role == Role::Sink) continue;
      for (const NamedPath& input : section.paths) text += sampleOfInput(input.path);
    }
  }
  return {digestOf(text), digestOf(fmt::format("{}", fmt::join(*process.devices, " ")))};
}

// The tasks may each have gone into a folder of their own.
fs::path meetingPlace() {
  const char* submittedFrom = std::getenv("SLURM_SUBMIT_DIR");
  return submittedFrom != nullptr && access(submittedFrom, W_OK) == 0 ? submittedFrom : fs::current_path();
}

double secondsToMeet() {
  constexpr double usualSeconds = 30;
  const char* text = std::getenv("PENSTOCK_ROLL_CALL_SECONDS");
  const double seconds = text != nullptr ? parseNumber<double>(text).value_or(0) : usualSeconds;
  if (seconds > 0) return seconds;
  throw UsageError(fmt::format("PENSTOCK_ROLL_CALL_SECONDS is '{}'; give a number above 0", text));
}

}  // namespace

void takeShareOfTask(JobFile& job, const std::function<void(std::string_view)>& log) {
  const TaskPlace place = taskPlace();
  if (!place.isOneOfSeparateTasks()) return;
  const Plan plan = makePlan(job);
  const bool isTrial = !plan.process->scratchOutputs->empty();  // of bench, which has only inherited the variables
  if (isTrial || plan.processSection.find("shard") != nullptr) return;
  if (!place.areCounted) {
    throw UsageError(
        "MPICH's launcher was given -pmi-port, so it has not said how many tasks there are, and each might run the "
        "whole job. Leave that flag out, or start each of the N tasks as: "
        "sh -c 'exec penstock run JOB --shard $PMI_ID/N'");
  }

  const PlaceInJob share = callRoll(meetingPlace(), place, errandOf(plan), secondsToMeet());
  if (share.allHaveSameDevices && plan.processSection.find("devices") != nullptr) {
    Value::List devices;
    for (const int index : devicesOfTask(*plan.process->devices, place)) devices.emplace_back(std::int64_t{index});
    job.set("process.devices", std::move(devices), "the launcher");
  }
  if (share.count == 1) return;
  job.set("process.shard", fmt::format("{}/{}", share.index, share.count), "the launcher");
  log(fmt::format("{} tasks have this job, and this one runs shard {}/{}; `penstock merge` joins their outputs",
                  share.count, share.index, share.count));
}

}  // namespace penstock::detail
