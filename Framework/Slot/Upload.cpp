#include "Framework/Slot/Upload.h"

#include <algorithm>
#include <numeric>

#include "Framework/Parallel.h"

namespace penstock::detail {
namespace {

// Calls `copy` with each column of each event on the host, and its place among the batch's `columns`.
template <class Copy>
void forEachPiece(Workspace& space, std::uint32_t product, std::byte* columns, const Copy& copy) {
  const std::uint32_t room = space.places().products[product].room;
  const Schema& schema = space.schemaOf(product);
  for (std::size_t index = 0; index < schema.columns.size(); ++index) {
    std::byte* next = columns;
    for (const std::uint32_t position : space.places().positions) {
      const std::span<const std::byte> piece = space.slot.view(product, position).column(index);
      if (!piece.empty()) copy(piece, next);
      next += piece.size();
    }
    columns += aligned(room * schema.columns[index].rowBytes());
  }
}

void fillHeader(Workspace& space, const Header& staged) {
  std::memset(staged.base(), 0, staged.resultBytes());
  *staged.eventCount() = space.eventCount();
  std::iota(staged.counting(), staged.counting() + space.maxEvents + 1, 0);
  std::ranges::copy(space.context.constantTables().addresses, staged.tables());
  for (const auto& version : space.slot.versions) {
    const std::vector<TableAddress>& addresses = version->copies[space.context.index()].addresses;
    for (std::size_t table = 0; table < addresses.size(); ++table) {
      if (addresses[table].records != nullptr) staged.tables()[table] = addresses[table];
    }
  }
}

bool isAlreadyPinned(Workspace& space, std::uint32_t product) {
  return std::ranges::all_of(space.places().positions, [&](std::uint32_t position) {
    if (space.slot.cell(product, position).isPinned) return true;
    const AnyView view = space.slot.view(product, position);
    for (std::size_t index = 0; index < view.schema->columns.size(); ++index) {
      if (!space.slot.pinnedRows->contains(view.column(index).data())) return false;
    }
    return true;
  });
}

// Each copy has a cost of its own, so pieces that follow one another on both sides go as one.
void listPinnedPieces(Workspace& space, std::uint32_t product, std::byte* columns, std::vector<PinnedCopy>& copies) {
  const std::size_t first = copies.size();  // those of other products may go to other allocations
  forEachPiece(space, product, columns, [&](std::span<const std::byte> piece, std::byte* target) {
    PinnedCopy* last = copies.size() > first ? &copies.back() : nullptr;
    if (last != nullptr && piece.data() == last->pinned + last->bytes && target == last->device + last->bytes) {
      last->bytes += piece.size();
    } else {
      copies.push_back({target, piece.data(), piece.size()});
    }
  });
}

void writeOffsets(Workspace& space, std::uint32_t product, std::uint32_t* offsets) {
  offsets[0] = 0;
  for (std::uint32_t event = 0; event < space.eventCount(); ++event) {
    offsets[event + 1] =
        offsets[event] + static_cast<std::uint32_t>(space.slot.view(product, space.places().positions[event]).size);
  }
}

}  // namespace

void Upload::settle() {
  for (RoomSize& room : rooms_) room.settle();
}

void Upload::queue(Workspace& space) {
  const std::size_t bytes = fitRooms(space);
  Block block{space.allocate(MemoryKind::Device, bytes), space.allocate(MemoryKind::Pinned, bytes)};
  space.header = space.header.at(block.device);
  fillHeader(space, space.header.at(block.pinned));
  block.advance(aligned(space.header.bytes()));
  listCarriedEvents(space, block);
  copies_.clear();
  for (const std::uint32_t product : order_) addInput(space, product, block);
  copies_.push_back({block.device, block.pinned, block.used});
  space.queue->copyAllToDevice(copies_);
}

std::size_t Upload::columnBytes(const Workspace& space, std::uint32_t product) const {
  return layoutBytes(space.schemaOf(product), rooms_[product].rows());
}

std::size_t Upload::fitRooms(Workspace& space) {
  const Chain& chain = space.chain();
  const auto stagedBytes = [&](std::uint32_t product) {
    return isAlreadyPinned(space, product) ? 0 : columnBytes(space, product);
  };
  std::size_t bytes = aligned(space.header.bytes()) + (chain.carried.size() + chain.uploads.size()) * space.listBytes();
  std::size_t unstagedBytes = 0;
  for (const std::uint32_t product : chain.uploads) {
    std::uint64_t rows = 0;
    for (const std::uint32_t position : space.places().positions) rows += space.slot.view(product, position).size;
    if (rows > RoomSize::mostRows) throw RowLimit{};
    rooms_[product].fit(rows);
    (isAlreadyPinned(space, product) ? unstagedBytes : bytes) += columnBytes(space, product);
  }
  // Otherwise a slot that is starting would run out of memory at each part in turn.
  const Sizes used = space.arena.mark();
  space.arena.reserve({used.device + bytes + unstagedBytes, used.pinned + bytes});
  order_ = chain.uploads;
  std::ranges::sort(order_, {}, [&](std::uint32_t product) { return std::pair(stagedBytes(product), product); });
  return bytes;
}

void Upload::listCarriedEvents(Workspace& space, Block& block) {
  ChainPlaces& own = space.places();
  own.chosen.clear();
  for (const Chain::Carried& carried : space.chain().carried) {
    const std::vector<std::uint32_t>& earlier = space.placesByChain[carried.chain].positions;
    std::ranges::transform(own.positions, block.listOn(block.pinned), [&](std::uint32_t position) {
      return static_cast<std::uint32_t>(std::ranges::lower_bound(earlier, position) - earlier.begin());
    });
    own.chosen.push_back(block.listOn(block.device));
    block.advance(space.listBytes());
  }
}

void Upload::addInput(Workspace& space, std::uint32_t product, Block& block) {
  std::uint32_t* offsets = block.listOn(block.pinned);
  writeOffsets(space, product, offsets);
  DeviceProduct& onDevice =
      space.places().products[product] = {nullptr, block.listOn(block.device), rooms_[product].rows()};
  block.advance(space.listBytes());
  if (isAlreadyPinned(space, product)) {
    onDevice.columns = space.allocate(MemoryKind::Device, columnBytes(space, product));
    listPinnedPieces(space, product, onDevice.columns, copies_);
    return;
  }
  onDevice.columns = block.device + block.next;
  forEachPiece(space, product, block.pinned + block.next, copyPastCaches);
  const std::size_t lastRowBytes = space.schemaOf(product).columns.back().rowBytes();
  block.advance(columnBytes(space, product),
                aligned(onDevice.room * lastRowBytes) - offsets[space.eventCount()] * lastRowBytes);
}

void carryProducts(Workspace& space) {
  for (std::size_t index = 0; index < space.chain().carried.size(); ++index) {
    const Chain::Carried& carried = space.chain().carried[index];
    const DeviceProduct& from = space.placesByChain[carried.chain].products[carried.product];
    DeviceProduct& to = space.places().products[carried.product] = from;
    if (!carried.isFiltered) continue;
    const Schema& schema = space.schemaOf(carried.product);
    const std::size_t bytes = space.listBytes() + layoutBytes(schema, from.room);
    std::byte* block = space.allocate(MemoryKind::Device, bytes);
    to = {block + space.listBytes(), reinterpret_cast<std::uint32_t*>(block), from.room};
    std::vector<GatheredColumn> columns;
    std::size_t start = 0;
    for (const Column& column : schema.columns) {
      columns.push_back({from.columns + start, to.columns + start, static_cast<std::uint32_t>(column.rowBytes())});
      start += aligned(from.room * column.rowBytes());
    }
    space.queue->gather(
        {space.header.eventCount(), space.places().chosen[index], from.offsets, to.offsets, from.room, space.maxEvents},
        columns);
  }
}

}  // namespace penstock::detail
