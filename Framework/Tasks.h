#pragma once

#include <string>

namespace penstock {

// This process among those that mpirun, srun or MPICH's mpiexec started together. By itself it is task 0 of 1, and so
// it is in a batch script that only has room for several.
struct TaskPlace {
  unsigned task = 0;
  unsigned tasks = 1;
  unsigned localTask = 0;  // among those on this machine
  unsigned localTasks = 1;
  unsigned localCores = 0;  // that those have together; 0 if that is unknown
  // Open MPI's mpirun started them, so every job of theirs has to be run by them all.
  bool areRanks = false;
  bool areCounted = true;  // if the launcher does not say how many there are, `tasks` is the least that can be
  std::string launch{};    // the same for them all; it tells them from the tasks of another launch

  // There are or may be others, and they are not ranks that run every job together.
  bool isOneOfSeparateTasks() const { return (tasks > 1 || !areCounted) && !areRanks; }
};

// From the variables that the launcher has set. It waits for nobody.
TaskPlace taskPlace();

}  // namespace penstock
