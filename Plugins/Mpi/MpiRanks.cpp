// MPI's default is to end all ranks with a message when one of its calls fails, so no status is looked at here.

#include <mpi.h>

#include <limits>

#include "Framework/Backend/Ranks.h"
#include "Framework/Error.h"

namespace penstock::mpi {
namespace {

using detail::Ranks;

constexpr int messageTag = 0;

class MpiRanks : public Ranks {
 public:
  MpiRanks() {
    int threadSupport = 0;
    MPI_Initialized(&wasStarted_);
    if (wasStarted_ == 0) MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &threadSupport);
    MPI_Comm_dup(MPI_COMM_WORLD, &world_);
    MPI_Comm_size(world_, &count_);
  }
  ~MpiRanks() override {
    if (wasStarted_ == 0) MPI_Finalize();
  }

  unsigned count() const override { return static_cast<unsigned>(count_); }

  void send(unsigned rank, const std::string& bytes) override {
    if (bytes.size() > std::numeric_limits<int>::max()) throw Error("a rank's results are over MPI's limit of 2 GiB");
    MPI_Send(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, static_cast<int>(rank), messageTag, world_);
  }

  std::optional<Message> tryReceive() override {
    int isWaiting = 0;
    MPI_Status waiting{};
    MPI_Iprobe(MPI_ANY_SOURCE, messageTag, world_, &isWaiting, &waiting);
    if (isWaiting == 0) return std::nullopt;
    int size = 0;
    MPI_Get_count(&waiting, MPI_BYTE, &size);
    Message message{static_cast<unsigned>(waiting.MPI_SOURCE), std::string(static_cast<std::size_t>(size), '\0')};
    MPI_Recv(message.bytes.data(), size, MPI_BYTE, waiting.MPI_SOURCE, messageTag, world_, MPI_STATUS_IGNORE);
    return message;
  }

 private:
  // By a program that embeds Penstock. That one ends MPI too, and its messages are kept apart from ours.
  int wasStarted_ = 0;
  MPI_Comm world_ = MPI_COMM_NULL;
  int count_ = 0;
};

[[maybe_unused]] const bool registered =
    detail::registerRanks([]() -> std::unique_ptr<Ranks> { return std::make_unique<MpiRanks>(); });

}  // namespace
}  // namespace penstock::mpi
