// A chain's one copy in and one transfer out.

#include <fmt/format.h>

#include <algorithm>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "Framework/internal/ChainRun.h"
#include "Framework/internal/Observer.h"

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

// The header and every input share one block, with the same layout in pinned memory and on the device. The largest
// input comes last, so that the copy can stop short of its unused room.
void ChainRun::queueUpload(const Chain& chain) {
  const Observed observed(Phase::Upload, *slot_);
  const Stopwatch stopwatch(counters_.transferTime);
  const auto bytesOf = [&](std::uint32_t product) {
    return offsetsBytes(maxEvents_) + layoutBytes(schemaIn(*plan_, product), uploadRooms_[product].rows());
  };
  std::size_t blockBytes = aligned(header_.bytes());
  for (const std::uint32_t product : chain.uploads) {
    std::uint64_t rows = 0;
    for (std::uint32_t position = 0; position < slot_->size(); ++position) rows += slot_->view(product, position).size;
    if (rows > RoomSize::mostRows) throw RowLimit{};
    uploadRooms_[product].fit(rows);
    blockBytes += bytesOf(product);
  }
  uploadOrder_ = chain.uploads;
  std::ranges::sort(uploadOrder_, {}, [&](std::uint32_t product) { return std::pair(bytesOf(product), product); });

  std::byte* device = poisoned(MemoryKind::Device, arena_.allocate(MemoryKind::Device, blockBytes), blockBytes);
  std::byte* pinned = poisoned(MemoryKind::Pinned, arena_.allocate(MemoryKind::Pinned, blockBytes), blockBytes);
  header_ = header_.at(device);
  const Header staged = header_.at(pinned);
  std::memset(pinned, 0, staged.bytes());
  *staged.eventCount() = slot_->size();
  std::ranges::copy(context_->tables(), staged.tables());

  std::size_t start = aligned(header_.bytes());
  std::size_t usedBytes = header_.bytes();
  for (const std::uint32_t product : uploadOrder_) {
    const std::uint32_t room = uploadRooms_[product].rows();
    const std::size_t columnsStart = start + offsetsBytes(maxEvents_);
    auto* offsets = reinterpret_cast<std::uint32_t*>(pinned + start);
    gather(product, offsets, pinned + columnsStart, room);
    products_[product] = {device + columnsStart, reinterpret_cast<std::uint32_t*>(device + start), room};
    start += bytesOf(product);
    const std::size_t lastRowBytes = schemaIn(*plan_, product).columns.back().rowBytes();
    usedBytes = start - aligned(room * lastRowBytes) + offsets[slot_->size()] * lastRowBytes;
  }
  queue_->copyToDevice(device, pinned, usedBytes);
}

void ChainRun::gather(std::uint32_t product, std::uint32_t* offsets, std::byte* columns, std::uint32_t room) {
  offsets[0] = 0;
  for (std::uint32_t position = 0; position < slot_->size(); ++position) {
    const AnyView view = slot_->view(product, position);
    std::byte* column = columns;
    for (std::size_t index = 0; index < view.schema->columns.size(); ++index) {
      const std::size_t rowBytes = view.schema->columns[index].rowBytes();
      stage(view.column(index), column + offsets[position] * rowBytes);
      column += aligned(room * rowBytes);
    }
    offsets[position + 1] = offsets[position] + static_cast<std::uint32_t>(view.size);
  }
}

void ChainRun::queueDownload(const Chain& chain, ChainState& state) {
  const Observed observed(Phase::Download, *slot_);
  const Stopwatch stopwatch(counters_.transferTime);
  const auto bytesOf = [&](std::uint32_t product) {
    return offsetsBytes(maxEvents_) + layoutBytes(schemaIn(*plan_, product), products_[product].room);
  };
  std::size_t blockBytes = aligned(header_.bytes());
  for (const std::uint32_t product : chain.downloads) blockBytes += bytesOf(product);
  std::byte* pinned = poisoned(MemoryKind::Pinned, arena_.allocate(MemoryKind::Pinned, blockBytes), blockBytes);

  using Units = PackedRange::Units;
  state.result = header_.at(pinned);
  state.downloads.clear();
  std::vector<PackedRange> ranges{
      {header_.base(), pinned, {}, static_cast<std::uint32_t>(header_.bytes()), Units::One}};
  pinned += aligned(header_.bytes());
  for (const std::uint32_t product : chain.downloads) {
    const DeviceProduct& made = products_[product];
    const DeviceRows rows{header_.eventCount(), made.offsets, made.room};
    ranges.push_back({reinterpret_cast<std::byte*>(made.offsets), pinned, rows, sizeof(std::uint32_t), Units::Offsets});
    std::byte* columns = pinned + offsetsBytes(maxEvents_);
    state.downloads.push_back({product, columns, reinterpret_cast<std::uint32_t*>(pinned)});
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
  const std::uint32_t room = products_[download.product].room;
  const std::span offsets(download.offsets, slot_->size() + 1);
  if (offsets.front() != 0 || offsets.back() > room || !std::ranges::is_sorted(offsets)) {
    throw Error(fmt::format("{}, {}, on the device: the offsets of '{}' must rise from 0 to at most its room of {}",
                            slot_->describeEvents(), plan_->nodes[offer.node].describe(), offer.port->name, room));
  }
  for (std::uint32_t position = 0; position < slot_->size(); ++position) {
    HostCell& cell = slot_->cell(download.product, position);
    cell.borrowedView.resize(schema.columns.size() + 1);
    pointAtColumns(schema, download.columns, room, cell.borrowedView.data());
    for (std::size_t index = 0; index < schema.columns.size(); ++index) {
      cell.borrowedView[index] += offsets[position] * schema.columns[index].rowBytes();
    }
    cell.borrowedView.back() = offsets[position + 1] - offsets[position];
    cell.value = cell.borrowedView.data();
  }
}

}  // namespace penstock::detail
