#pragma once

#include <mutex>
#include <vector>

#include "Framework/BackgroundWork.h"
#include "Plugins/Poseidon/Sector/NodeFile.h"

namespace penstock::poseidon {

// Writes copies of what it is given, on a thread of its own. A file takes one writer at a time, so callers that wrote
// for themselves would queue up, and hold memory that the next runs need. A fault is thrown by a later call.
class WriteQueue {
 public:
  // A piece is what one call gives, up to 1 MiB.
  explicit WriteQueue(unsigned mostPieces) : writing_(1, mostPieces) {}

  // Any thread may call it. It sleeps while the queue is full.
  void write(const NodeWriter& file, std::uint64_t first, std::span<const Node> nodes);
  // Until all is in the files, though not yet on the disk.
  void wait() { writing_.wait(); }

 private:
  static constexpr std::size_t mostPieceNodes = 32768;
  static constexpr unsigned mostPiecesBeforeDisk = 1 << 16;  // they hold no memory of ours

  std::vector<Node> copyOf(std::span<const Node> nodes);

  std::mutex spareMutex_;
  std::vector<std::vector<Node>> spare_;  // fresh memory would fault on every page
  BackgroundWork sending_{1, mostPiecesBeforeDisk};
  std::mutex submitMutex_;  // so that a full queue has one sleeper to wake after each piece, and not all of them
  BackgroundWork writing_;
};

}  // namespace penstock::poseidon
