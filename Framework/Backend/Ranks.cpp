#include "Framework/Backend/Ranks.h"

#include <fmt/format.h>

#include "Framework/Backend/Registry.h"
#include "Framework/Tasks.h"

namespace penstock::detail {
namespace {

std::unique_ptr<Ranks> (*connectRanks)() = nullptr;

std::unique_ptr<Ranks> connectIfLaunched() {
  const TaskPlace place = taskPlace();
  if (!place.areRanks) return nullptr;
  // It lies apart from the other plugins, since loading MPI's libraries would slow every start.
  const std::filesystem::path library = installedPlugins() / "mpi" / "libPenstockMpi.so";
  if (connectRanks == nullptr && std::filesystem::exists(library)) loadPlugin(library);
  if (connectRanks == nullptr) {
    throw UsageError(
        "mpirun started several ranks, but this Penstock was built without MPI. Install Open MPI and build "
        "again, or run separate jobs with --shard I/N");
  }
  std::unique_ptr<Ranks> ranks = connectRanks();
  if (ranks->count() == place.tasks) return ranks;
  throw UsageError(
      fmt::format("Open MPI's mpirun started {} ranks, but the MPI that this Penstock was built with sees {}. "
                  "Use that MPI's own launcher, or build again with Open MPI",
                  place.tasks, ranks->count()));
}

}  // namespace

Ranks* connectedRanks() {
  static const std::unique_ptr<Ranks> ranks = connectIfLaunched();
  return ranks.get();
}

bool registerRanks(std::unique_ptr<Ranks> (*connect)()) noexcept {
  connectRanks = connect;
  return true;
}

unsigned processRank() {
  const TaskPlace place = taskPlace();
  return place.areRanks ? place.task : 0;
}

}  // namespace penstock::detail
