#pragma once

#include <memory>
#include <optional>
#include <string>

namespace penstock::detail {

// The processes that share one job, as the MPI plugin provides them. Only the thread that runs jobs calls it.
class Ranks {
 public:
  struct Message {
    unsigned sender;
    std::string bytes;
  };

  virtual ~Ranks() = default;

  virtual unsigned count() const = 0;
  // May block until that rank receives it.
  virtual void send(unsigned rank, const std::string& bytes) = 0;
  // Never blocks.
  virtual std::optional<Message> tryReceive() = 0;
};

// `connect` is called once, when a process that mpirun started first makes a job.
bool registerRanks(std::unique_ptr<Ranks> (*connect)()) noexcept;

// Null unless mpirun started this process with others. Throws Error if the MPI plugin is then missing.
Ranks* connectedRanks();
// Under mpirun, this process's rank; otherwise 0.
unsigned processRank();

}  // namespace penstock::detail
