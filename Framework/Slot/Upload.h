#pragma once

#include "Framework/Slot/Workspace.h"

namespace penstock::detail {

// A chain's one copy in. The block has the same layout in pinned memory and on the device:
//
//   | header | a list of events for each carried product | offsets, columns of an input | ... of the largest input |
//
// Each column has a whole room of rows, so that its address stays the same from batch to batch, and the copy stops at
// the last row in use. Of an input that is pinned already only the offsets are here: its rows are copied from where
// they are.
class Upload {
 public:
  // Forgets the sizes of earlier batches.
  void reset(const Plan& plan) { rooms_.assign(plan.products.size(), RoomSize()); }
  void settle();
  void queue(Workspace& space);

 private:
  // Both copies of the block, and how far they are laid out.
  struct Block {
    std::byte* device;
    std::byte* pinned;
    std::size_t next = 0;
    std::size_t used = 0;

    std::uint32_t* listOn(std::byte* side) const { return reinterpret_cast<std::uint32_t*>(side + next); }
    void advance(std::size_t bytes, std::size_t unusedAtEnd = 0) { used = (next += bytes) - unusedAtEnd; }
  };

  // Reserves all the memory that the copy needs, and returns the block's size.
  std::size_t fitRooms(Workspace& space);
  std::size_t columnBytes(const Workspace& space, std::uint32_t product) const;
  static void listCarriedEvents(Workspace& space, Block& block);
  void addInput(Workspace& space, std::uint32_t product, Block& block);

  std::vector<RoomSize> rooms_;  // by product
  std::vector<std::uint32_t> order_;
  std::vector<PinnedCopy> copies_;
};

// Gives the chain the products that earlier chains left on the device, less the events that a filter has since
// rejected.
void carryProducts(Workspace& space);

}  // namespace penstock::detail
