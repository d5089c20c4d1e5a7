#include "Framework/Slot/Download.h"

#include <fmt/format.h>

#include <algorithm>

namespace penstock::detail {
namespace {

void publish(Workspace& space, const ChainPlaces::Download& download) {
  const Offer& offer = space.plan.products[download.product];
  const Schema& schema = *offer.port->type.schema;
  const std::uint32_t room = space.places().products[download.product].room;
  const std::span offsets(download.offsets, space.eventCount() + 1);
  if (offsets.front() != 0 || offsets.back() > room || !std::ranges::is_sorted(offsets)) {
    throw Error(fmt::format("{}, {}, on the device: the offsets of '{}' must rise from 0 to at most its room of {}",
                            space.slot.describeEvents(), space.plan.nodes[offer.node].describe(), offer.port->name,
                            room));
  }
  for (std::uint32_t event = 0; download.columns != nullptr && event < space.eventCount(); ++event) {
    HostCell& cell = space.slot.cell(download.product, space.places().positions[event]);
    if (cell.storage) cell = {};  // of an event that was redone on the CPU, whose view is about to be overwritten
    cell.borrowedView.resize(schema, offsets[event + 1] - offsets[event]);
    const std::byte* column = download.columns;
    for (std::size_t index = 0; index < schema.columns.size(); ++index) {
      const std::size_t rowBytes = schema.columns[index].rowBytes();
      cell.borrowedView.point(index, column + offsets[event] * rowBytes);
      column += aligned(room * rowBytes);
    }
    cell.value = cell.borrowedView.data();
  }
}

}  // namespace

void queueDownload(Workspace& space) {
  ChainPlaces& own = space.places();
  const auto bytesOf = [&](std::uint32_t product) {
    return space.listBytes() + layoutBytes(space.schemaOf(product), own.products[product].room);
  };
  std::size_t blockBytes = aligned(space.header.resultBytes());
  for (const std::uint32_t product : space.chain().downloads) blockBytes += bytesOf(product);
  blockBytes += space.chain().counted.size() * space.listBytes();
  std::byte* pinned = space.allocate(MemoryKind::Pinned, blockBytes);

  using Units = PackedRange::Units;
  own.result = space.header.at(pinned);
  own.downloads.clear();
  std::vector<PackedRange> ranges{
      {space.header.base(), pinned, {}, static_cast<std::uint32_t>(space.header.resultBytes()), Units::One}};
  pinned += aligned(space.header.resultBytes());
  const auto addOffsets = [&](std::uint32_t product, std::byte* columns) {
    const DeviceProduct& made = own.products[product];
    const DeviceRows rows{space.header.eventCount(), made.offsets, made.room};
    ranges.push_back({reinterpret_cast<std::byte*>(made.offsets), pinned, rows, sizeof(std::uint32_t), Units::Offsets});
    own.downloads.push_back({product, columns, reinterpret_cast<std::uint32_t*>(pinned)});
    return rows;
  };
  for (const std::uint32_t product : space.chain().counted) {
    addOffsets(product, nullptr);
    pinned += space.listBytes();
  }
  for (const std::uint32_t product : space.chain().downloads) {
    const DeviceProduct& made = own.products[product];
    std::byte* columns = pinned + space.listBytes();
    const DeviceRows rows = addOffsets(product, columns);
    std::size_t start = 0;
    for (const Column& column : space.schemaOf(product).columns) {
      const auto rowBytes = static_cast<std::uint32_t>(column.rowBytes());
      ranges.push_back({made.columns + start, columns + start, rows, rowBytes, Units::Rows});
      start += aligned(made.room * column.rowBytes());
    }
    pinned += bytesOf(product);
  }
  space.queue->pack(ranges);
}

void publishDownloads(Workspace& space) {
  for (const ChainPlaces::Download& download : space.places().downloads) publish(space, download);
}

}  // namespace penstock::detail
