#include "Plugins/Poseidon/Sector/WriteQueue.h"

namespace penstock::poseidon {
namespace {

constexpr std::size_t largePieceNodes = 8192;

}  // namespace

void WriteQueue::write(const NodeWriter& file, std::uint64_t first, std::span<const Node> nodes) {
  for (std::size_t start = 0; start < nodes.size(); start += mostPieceNodes) {
    std::vector<Node> copy = copyOf(nodes.subspan(start, std::min(mostPieceNodes, nodes.size() - start)));
    const std::scoped_lock turn(submitMutex_);
    writing_.submit([this, &file, place = first + start, piece = std::move(copy)]() mutable {
      file.write(place, piece);
      if (piece.size() < largePieceNodes) return;
      // The disk starts on these at once, which leaves little for the flush at the end.
      sending_.submit([&file, place, count = piece.size()] { file.startFlush(place, count); });
      const std::scoped_lock lock(spareMutex_);
      spare_.push_back(std::move(piece));
    });
  }
}

std::vector<Node> WriteQueue::copyOf(std::span<const Node> nodes) {
  std::vector<Node> copy;
  if (const std::scoped_lock lock(spareMutex_); nodes.size() >= largePieceNodes && !spare_.empty()) {
    copy = std::move(spare_.back());
    spare_.pop_back();
  }
  copy.assign(nodes.begin(), nodes.end());
  return copy;
}

}  // namespace penstock::poseidon
