#include "Plugins/Root/File/Writer.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <array>

namespace penstock::root {

template <class Call>
void Writer::askRoot(const Call& call) const {
  try {
    call();
  } catch (const Error& error) {
    // ROOT does not ask why a write was cut short. One more gets the cause from the system.
    if (exists(scratch_))
      File(scratch_, O_WRONLY).writeAt(file_size(scratch_), std::array<std::byte, File::blockBytes>{});
    throw Error(fmt::format("cannot write '{}': {}", claim_.path().string(), error.what()));
  }
}

Writer::Writer(const OutputClaim& claim, Record record, std::size_t clusterBytes)
    : claim_(claim),
      record_(std::move(record)),
      clusterBytes_(clusterBytes),
      scratch_(claim.newScratch()),
      folder_(scratch_.parent_path(), O_RDONLY | O_DIRECTORY) {
  std::ranges::for_each(record_.products, requireStorable);
  const std::string path = pathThrough(folder_.descriptor()) + '/' + scratch_.filename().string();
  askRoot([&] { file_ = library().create(path, record_.products, record_.compression); });
  makeEmpty(filling_);
}

void Writer::makeEmpty(Cluster& cluster) const {
  for (std::vector<std::uint64_t>* ids : {&cluster.numbers, &cluster.runs, &cluster.events}) ids->clear();
  cluster.lists.resize(record_.products.size());
  for (std::size_t product = 0; product < cluster.lists.size(); ++product) {
    Cluster::List& list = cluster.lists[product];
    list.offsets.resize(1);
    list.columns.resize(record_.products[product].schema->columns.size());
    for (std::vector<std::byte>& column : list.columns) column.clear();
  }
}

void Writer::startEvent(std::uint64_t number, EventId id) {
  if (filledBytes_ >= clusterBytes_) handOver();
  filling_.numbers.push_back(number);
  filling_.runs.push_back(id.run);
  filling_.events.push_back(id.event);
  filledBytes_ += sizeof number + sizeof id + filling_.lists.size() * sizeof(std::uint64_t);
  ++events_;
}

void Writer::handOver() {
  work_.wait();
  std::swap(filling_, full_);
  makeEmpty(filling_);
  filledBytes_ = 0;
  work_.submit([this] {
    record_.clusters.push_back(ClusterRecord::of(full_));
    askRoot([&] { file_->write(full_); });
  });
}

std::string Writer::publish() {
  if (!filling_.numbers.empty()) handOver();
  work_.wait();
  askRoot([&] { file_->close(record_.toJson()); });
  File(scratch_, O_RDONLY).sync();
  claim_.publish(scratch_);
  return fmt::format("{} event{} in {}", events_, events_ == 1 ? "" : "s", claim_.path().string());
}

}  // namespace penstock::root
