#include <boost/mpi/communicator.hpp>
#include <boost/mpi/environment.hpp>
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
    MPI_Comm shared = MPI_COMM_NULL;
    BOOST_MPI_CHECK_RESULT(MPI_Comm_split_type, (world_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &shared));
    const boost::mpi::communicator machine(shared, boost::mpi::comm_take_ownership);
    place_ = {static_cast<unsigned>(world_.rank()), static_cast<unsigned>(world_.size()),
              static_cast<unsigned>(machine.rank()), static_cast<unsigned>(machine.size())};
  }

  Place place() const override { return place_; }

  void send(unsigned rank, const std::string& bytes) override {
    if (bytes.size() > std::numeric_limits<int>::max()) throw Error("a rank's results are over MPI's limit of 2 GiB");
    world_.send(static_cast<int>(rank), messageTag, bytes.data(), static_cast<int>(bytes.size()));
  }

  std::optional<Message> tryReceive() override {
    const auto waiting = world_.iprobe(boost::mpi::any_source, messageTag);
    if (!waiting) return std::nullopt;
    const int size = waiting->count<char>().value();
    Message message{static_cast<unsigned>(waiting->source()), std::string(static_cast<std::size_t>(size), '\0')};
    world_.recv(waiting->source(), messageTag, message.bytes.data(), size);
    return message;
  }

 private:
  boost::mpi::environment environment_{boost::mpi::threading::funneled};
  // Its own copy, so that a program that embeds Penstock keeps its messages apart.
  boost::mpi::communicator world_{MPI_COMM_WORLD, boost::mpi::comm_duplicate};
  Place place_;
};

[[maybe_unused]] const bool registered =
    detail::registerRanks([]() -> std::unique_ptr<Ranks> { return std::make_unique<MpiRanks>(); });

}  // namespace
}  // namespace penstock::mpi
