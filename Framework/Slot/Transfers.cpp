// A chain's one copy in and one transfer out.

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "Framework/Slot/ChainRun.h"
#include "Framework/Slot/Observed.h"

namespace penstock::detail {
namespace {

const Schema& schemaIn(const Plan& plan, std::uint32_t product) { return *plan.products[product].port->type.schema; }

std::size_t offsetsBytes(std::uint32_t maxEvents) { return aligned((maxEvents + 1) * sizeof(std::uint32_t)); }

// Only the device reads the staged bytes, so writing past the cache saves fetching each line before it is replaced.
void stage(std::span<const std::byte> bytes, std::byte* pinned) {
#ifdef __SSE2__
  constexpr std::size_t lineBytes = 64;
  constexpr std::size_t leastWorthIt = 4096;
  if (bytes.size() >= leastWorthIt) {
    const std::size_t head = -reinterpret_cast<std::uintptr_t>(pinned) % lineBytes;
    const std::size_t end = head + (bytes.size() - head) / lineBytes * lineBytes;
    std::memcpy(pinned, bytes.data(), head);
    for (std::size_t offset = head; offset < end; offset += sizeof(__m128i)) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(pinned + offset),
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(&bytes[offset])));
    }
    _mm_sfence();
    bytes = bytes.subspan(end);
    pinned += end;
  }
#endif
  std::ranges::copy(bytes, pinned);
}

}  // namespace

// Calls `copy` with each column of each event on the host, and its place among the batch's `columns`.
template <class Copy>
void ChainRun::forEachPiece(std::uint32_t product, std::byte* columns, const Copy& copy) {
  const std::uint32_t room = uploadRooms_[product].rows();
  std::size_t firstRow = 0;
  for (const std::uint32_t position : state().positions) {
    const AnyView view = slot_->view(product, position);
    std::byte* column = columns;
    for (std::size_t index = 0; view.size > 0 && index < view.schema->columns.size(); ++index) {
      const std::size_t rowBytes = view.schema->columns[index].rowBytes();
      copy(view.column(index), column + firstRow * rowBytes);
      column += aligned(room * rowBytes);
    }
    firstRow += view.size;
  }
}

// The header and the inputs share one block, with the same layout in pinned memory and on the device. The largest input
// comes last, so that the copy can stop short of its unused room. Rows that are pinned already go straight from there.
void ChainRun::queueUpload() {
  const Observed observed(Phase::Upload, *slot_);
  const Stopwatch stopwatch(counters_.transferTime);
  ChainState& own = state();
  const auto columnBytes = [&](std::uint32_t product) {
    return layoutBytes(schemaIn(*plan_, product), uploadRooms_[product].rows());
  };
  const std::size_t listBytes = offsetsBytes(maxEvents_);
  std::size_t blockBytes = aligned(header_.bytes()) + (chain().carried.size() + chain().uploads.size()) * listBytes;
  for (const std::uint32_t product : chain().uploads) {
    std::uint64_t rows = 0;
    for (const std::uint32_t position : own.positions) rows += slot_->view(product, position).size;
    if (rows > RoomSize::mostRows) throw RowLimit{};
    uploadRooms_[product].fit(rows);
    if (!isAlreadyPinned(product)) blockBytes += columnBytes(product);
  }
  uploadOrder_ = chain().uploads;
  std::ranges::sort(uploadOrder_, {}, [&](std::uint32_t product) {
    return std::pair(isAlreadyPinned(product) ? 0 : columnBytes(product), product);
  });

  std::byte* device = poisoned(MemoryKind::Device, arena_.allocate(MemoryKind::Device, blockBytes), blockBytes);
  std::byte* pinned = poisoned(MemoryKind::Pinned, arena_.allocate(MemoryKind::Pinned, blockBytes), blockBytes);
  header_ = header_.at(device);
  fillHeader(header_.at(pinned));
  const auto listAt = [](std::byte* place) { return reinterpret_cast<std::uint32_t*>(place); };

  std::size_t start = aligned(header_.bytes());
  own.chosen.clear();
  for (const Chain::Carried& carried : chain().carried) {
    const std::vector<std::uint32_t>& earlier = states_[carried.chain].positions;
    std::ranges::transform(own.positions, listAt(pinned + start), [&](std::uint32_t position) {
      return static_cast<std::uint32_t>(std::ranges::lower_bound(earlier, position) - earlier.begin());
    });
    own.chosen.push_back(listAt(device + start));
    start += listBytes;
  }

  std::size_t usedBytes = start;
  for (const std::uint32_t product : uploadOrder_) {
    const std::uint32_t room = uploadRooms_[product].rows();
    std::uint32_t* offsets = listAt(pinned + start);
    writeOffsets(product, offsets);
    DeviceProduct& onDevice = own.products[product] = {device + start + listBytes, listAt(device + start), room};
    usedBytes = start += listBytes;
    if (isAlreadyPinned(product)) {
      const std::size_t bytes = columnBytes(product);
      onDevice.columns = poisoned(MemoryKind::Device, arena_.allocate(MemoryKind::Device, bytes), bytes);
      forEachPiece(product, onDevice.columns, [&](std::span<const std::byte> piece, std::byte* target) {
        queue_->copyToDevice(target, piece.data(), piece.size());
      });
    } else {
      forEachPiece(product, pinned + start, stage);
      start += columnBytes(product);
      const std::size_t lastRowBytes = schemaIn(*plan_, product).columns.back().rowBytes();
      usedBytes = start - aligned(room * lastRowBytes) + offsets[eventCount()] * lastRowBytes;
    }
  }
  queue_->copyToDevice(device, pinned, usedBytes);
}

void ChainRun::fillHeader(const Header& staged) {
  std::memset(staged.base(), 0, staged.resultBytes());
  *staged.eventCount() = eventCount();
  std::iota(staged.counting(), staged.counting() + maxEvents_ + 1, 0);
  std::ranges::copy(context_->constantTables().addresses, staged.tables());
  for (const auto& version : slot_->versions) {
    const std::vector<TableAddress>& addresses = version->copies[context_->index()].addresses;
    for (std::size_t table = 0; table < addresses.size(); ++table) {
      if (addresses[table].records != nullptr) staged.tables()[table] = addresses[table];
    }
  }
}

bool ChainRun::isAlreadyPinned(std::uint32_t product) {
  return std::ranges::all_of(state().positions,
                             [&](std::uint32_t position) { return slot_->cell(product, position).isPinned; });
}

void ChainRun::writeOffsets(std::uint32_t product, std::uint32_t* offsets) {
  offsets[0] = 0;
  for (std::uint32_t event = 0; event < eventCount(); ++event) {
    offsets[event + 1] =
        offsets[event] + static_cast<std::uint32_t>(slot_->view(product, state().positions[event]).size);
  }
}

void ChainRun::carryProducts() {
  for (std::size_t index = 0; index < chain().carried.size(); ++index) {
    const Chain::Carried& carried = chain().carried[index];
    const DeviceProduct& from = states_[carried.chain].products[carried.product];
    DeviceProduct& to = state().products[carried.product] = from;
    if (!carried.isFiltered) continue;
    const Schema& schema = schemaIn(*plan_, carried.product);
    const std::size_t bytes = offsetsBytes(maxEvents_) + layoutBytes(schema, from.room);
    std::byte* block = poisoned(MemoryKind::Device, arena_.allocate(MemoryKind::Device, bytes), bytes);
    to = {block + offsetsBytes(maxEvents_), reinterpret_cast<std::uint32_t*>(block), from.room};
    std::vector<GatheredColumn> columns;
    std::size_t start = 0;
    for (const Column& column : schema.columns) {
      columns.push_back({from.columns + start, to.columns + start, static_cast<std::uint32_t>(column.rowBytes())});
      start += aligned(from.room * column.rowBytes());
    }
    queue_->gather({header_.eventCount(), state().chosen[index], from.offsets, to.offsets, from.room, maxEvents_},
                   columns);
  }
}

void ChainRun::queueDownload() {
  const Observed observed(Phase::Download, *slot_);
  const Stopwatch stopwatch(counters_.transferTime);
  ChainState& own = state();
  const auto bytesOf = [&](std::uint32_t product) {
    return offsetsBytes(maxEvents_) + layoutBytes(schemaIn(*plan_, product), own.products[product].room);
  };
  std::size_t blockBytes = aligned(header_.resultBytes());
  for (const std::uint32_t product : chain().downloads) blockBytes += bytesOf(product);
  std::byte* pinned = poisoned(MemoryKind::Pinned, arena_.allocate(MemoryKind::Pinned, blockBytes), blockBytes);

  using Units = PackedRange::Units;
  own.result = header_.at(pinned);
  own.downloads.clear();
  std::vector<PackedRange> ranges{
      {header_.base(), pinned, {}, static_cast<std::uint32_t>(header_.resultBytes()), Units::One}};
  pinned += aligned(header_.resultBytes());
  for (const std::uint32_t product : chain().downloads) {
    const DeviceProduct& made = own.products[product];
    const DeviceRows rows{header_.eventCount(), made.offsets, made.room};
    ranges.push_back({reinterpret_cast<std::byte*>(made.offsets), pinned, rows, sizeof(std::uint32_t), Units::Offsets});
    std::byte* columns = pinned + offsetsBytes(maxEvents_);
    own.downloads.push_back({product, columns, reinterpret_cast<std::uint32_t*>(pinned)});
    std::size_t start = 0;
    for (const Column& column : schemaIn(*plan_, product).columns) {
      const auto rowBytes = static_cast<std::uint32_t>(column.rowBytes());
      ranges.push_back({made.columns + start, columns + start, rows, rowBytes, Units::Rows});
      start += aligned(made.room * column.rowBytes());
    }
    pinned += bytesOf(product);
  }
  queue_->pack(ranges);
}

// Each event's host product is a view into the pinned block.
void ChainRun::publish(const Download& download) {
  const Offer& offer = plan_->products[download.product];
  const Schema& schema = *offer.port->type.schema;
  const std::uint32_t room = state().products[download.product].room;
  const std::span offsets(download.offsets, eventCount() + 1);
  if (offsets.front() != 0 || offsets.back() > room || !std::ranges::is_sorted(offsets)) {
    throw Error(fmt::format("{}, {}, on the device: the offsets of '{}' must rise from 0 to at most its room of {}",
                            slot_->describeEvents(), plan_->nodes[offer.node].describe(), offer.port->name, room));
  }
  for (std::uint32_t event = 0; event < eventCount(); ++event) {
    HostCell& cell = slot_->cell(download.product, state().positions[event]);
    cell.borrowedView.resize(schema.columns.size() + 1);
    pointAtColumns(schema, download.columns, room, cell.borrowedView.data());
    for (std::size_t index = 0; index < schema.columns.size(); ++index) {
      cell.borrowedView[index] += offsets[event] * schema.columns[index].rowBytes();
    }
    cell.borrowedView.back() = offsets[event + 1] - offsets[event];
    cell.value = cell.borrowedView.data();
  }
}

}  // namespace penstock::detail
