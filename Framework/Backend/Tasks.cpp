#include "Framework/Tasks.h"

#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <utility>
#include <vector>

namespace penstock {
namespace {

std::string variableText(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? text : "";
}

// The number that it begins with, or 0.
unsigned variableNumber(const char* name) {
  return static_cast<unsigned>(std::strtoul(variableText(name).c_str(), nullptr, 10));
}

std::vector<std::string> entriesOfProcess(pid_t process, const char* file, char separator) {
  std::ifstream stream(fmt::format("/proc/{}/{}", process, file));
  std::vector<std::string> entries;
  for (std::string entry; std::getline(stream, entry, separator);) entries.push_back(entry);
  return entries;
}

// The nearest ancestor that lacks a task's variable: there may be scripts in between. 0 if it is out of sight.
pid_t findLauncher(const std::string& variable) {
  const auto isIt = [&](const std::string& entry) { return entry.starts_with(variable + '='); };
  pid_t process = getppid();
  while (std::ranges::any_of(entriesOfProcess(process, "environ", '\0'), isIt)) {
    for (const std::string& line : entriesOfProcess(std::exchange(process, 0), "status", '\n')) {
      if (line.starts_with("PPid:")) process = std::stoi(line.substr(line.find(':') + 1));
    }
  }
  return process;
}

// A task's own cores do not say whether it has them to itself.
unsigned coresOfLauncher(pid_t launcher) {
  std::array<cpu_set_t, 16> cores{};
  if (launcher == 0 || sched_getaffinity(launcher, sizeof cores, cores.data()) != 0) return 0;
  return static_cast<unsigned>(CPU_COUNT_S(sizeof cores, cores.data()));
}

TaskPlace placeUnderOpenMpi() {
  return {.task = variableNumber("OMPI_COMM_WORLD_RANK"),
          .tasks = variableNumber("OMPI_COMM_WORLD_SIZE"),
          .localTask = variableNumber("OMPI_COMM_WORLD_LOCAL_RANK"),
          .localTasks = variableNumber("OMPI_COMM_WORLD_LOCAL_SIZE"),
          .localCores = coresOfLauncher(findLauncher("OMPI_COMM_WORLD_SIZE")),
          .areRanks = true};
}

// MPICH's launcher sets no name for the launch, but all its proxies are told one address to report to.
TaskPlace placeUnderPmi(const char* variableOfTasks) {
  const pid_t launcher = findLauncher(variableOfTasks);
  const std::vector<std::string> words = entriesOfProcess(launcher, "cmdline", '\0');
  const auto flag = std::ranges::find(words, "--control-port");
  // With -pmi-port only the launcher's socket tells the number, and asking there would disturb a program's own MPI.
  const bool areCounted = variableText("PMI_PORT").empty() || variableNumber("PMI_SIZE") > 0;
  const unsigned task = variableNumber(areCounted ? "PMI_RANK" : "PMI_ID");
  const unsigned localTask = variableNumber("MPI_LOCALRANKID");
  const unsigned localTasks = variableNumber("MPI_LOCALNRANKS");
  return {.task = task,
          .tasks = areCounted ? variableNumber("PMI_SIZE") : std::max(task + 1, localTasks),
          .localTask = localTask,
          .localTasks = localTasks,
          .localCores = coresOfLauncher(launcher),
          .areCounted = areCounted,
          .launch = "pmi " + (words.end() - flag > 1 ? flag[1] : "")};
}

TaskPlace placeUnderSrun() {
  const std::string tasksHere = variableText("SLURM_GTIDS");
  // A batch script that a task has submitted inherits the variables of that task's step.
  const bool isBatchScript = tasksHere == "0" && variableNumber("SLURM_STEP_TASKS_PER_NODE") > 1;
  const bool isTypedInShell = !variableText("SLURM_PTY_PORT").empty() && isatty(STDIN_FILENO) != 0 &&
                              variableNumber("SLURM_TASK_PID") != static_cast<unsigned>(getpid());
  if (isBatchScript || isTypedInShell) return {};
  return {.task = variableNumber("SLURM_PROCID"),
          .tasks = variableNumber("SLURM_STEP_NUM_TASKS"),
          .localTask = variableNumber("SLURM_LOCALID"),
          .localTasks = static_cast<unsigned>(std::ranges::count(tasksHere, ',')) + 1,
          .localCores = variableNumber("SLURM_CPUS_ON_NODE"),
          .launch = fmt::format("srun {} {} {}", variableText("SLURM_JOB_ID"), variableText("SLURM_STEP_ID"),
                                variableNumber("SLURM_RESTART_COUNT"))};
}

// The innermost launcher counts: those of MPI use srun to start their own daemons.
TaskPlace placeAsGiven() {
  if (variableNumber("OMPI_COMM_WORLD_SIZE") > 0) return placeUnderOpenMpi();
  if (variableNumber("MPI_LOCALNRANKS") > 0) return placeUnderPmi("MPI_LOCALNRANKS");
  if (variableNumber("SLURM_STEP_NUM_TASKS") > 0) return placeUnderSrun();
  if (variableNumber("PMI_SIZE") > 0) return placeUnderPmi("PMI_SIZE");
  return {};
}

}  // namespace

TaskPlace taskPlace() {
  TaskPlace place = placeAsGiven();
  if (place.tasks < 2 || place.task >= place.tasks) return {.areCounted = place.areCounted};
  place.localTask = std::min(place.localTask, place.task);
  place.localTasks = std::clamp(place.localTasks, place.localTask + 1, place.tasks);
  return place;
}

}  // namespace penstock
