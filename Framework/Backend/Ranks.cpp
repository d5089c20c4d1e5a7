#include "Framework/Backend/Ranks.h"

#include <cstdlib>

#include "Framework/Backend/Registry.h"
#include "Framework/Support/Text.h"

namespace penstock::detail {
namespace {

std::unique_ptr<Ranks> (*connectRanks)() = nullptr;

std::unique_ptr<Ranks> connectIfLaunched() {
  const char* size = std::getenv("OMPI_COMM_WORLD_SIZE");
  if (size == nullptr || parseWholeNumber(size).value_or(1) < 2) return nullptr;
  // It lies apart from the other plugins, since loading MPI's libraries would slow every start.
  const std::filesystem::path library = installedPlugins() / "mpi" / "libPenstockMpi.so";
  if (connectRanks == nullptr && std::filesystem::exists(library)) loadPlugin(library);
  if (connectRanks != nullptr) return connectRanks();
  throw UsageError(
      "mpirun started several ranks, but this Penstock was built without MPI. Install Open MPI and build "
      "again, or run separate jobs with --shard I/N");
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
  const Ranks* ranks = connectedRanks();
  return ranks != nullptr ? ranks->place().rank : 0;
}

}  // namespace penstock::detail
