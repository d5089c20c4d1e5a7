#include "Framework/Slot/DeviceBatches.h"

#include <algorithm>
#include <thread>

namespace penstock::detail {
namespace {

struct RowSpan {
  std::uint32_t first;
  std::uint32_t end;
};

// Fills in the batch's offsets too.
std::vector<RowSpan> findRows(const ChainPlaces& places, const std::vector<std::uint32_t>& positions,
                              BatchContents::Product& product) {
  std::vector<RowSpan> spans;
  const auto download = std::ranges::find(places.downloads, product.id, &ChainPlaces::Download::product);
  for (const std::uint32_t position : positions) {
    const auto found = std::ranges::find(places.positions, position);
    const auto event = found - places.positions.begin();
    const RowSpan rows = found != places.positions.end()
                             ? RowSpan{download->offsets[event], download->offsets[event + 1]}
                             : RowSpan{0, 0};
    product.offsets.push_back(product.offsets.back() + rows.end - rows.first);
    if (rows.first == rows.end) continue;
    !spans.empty() && spans.back().end == rows.first ? void(spans.back().end = rows.end) : spans.push_back(rows);
  }
  return spans;
}

}  // namespace

struct DeviceBatches::Slab {
  Slab(const Workspace& space, std::size_t slabBytes)
      : reservation(space.slot.job->reserveMemory(slabBytes, "the batches that stay on the device")),
        block(std::in_place, space.context.device(), MemoryKind::Device, slabBytes),
        bytes(slabBytes) {}
  Slab(const Slab&) = delete;
  Slab& operator=(const Slab&) = delete;
  // On another thread, since freeing changes the thread's current GPU, and this one may be the user's.
  ~Slab() {
    std::thread([this] { block.reset(); }).join();
  }

  std::shared_ptr<void> reservation;
  std::optional<DriverBlock> block;
  std::size_t bytes;
  std::size_t used = 0;
};

std::shared_ptr<DeviceBatches::Slab> DeviceBatches::slabWithRoom(const Workspace& space, std::size_t bytes) {
  constexpr std::size_t usualBytes = 64 << 20;
  std::shared_ptr<Slab>& slab = latest_[&space.context];
  if (!slab || slab->bytes - slab->used < bytes) {
    slab.reset();
    slab =
        std::make_shared<Slab>(space, std::max(bytes, std::min(usualBytes, space.slot.job->unreservedMemory() / 32)));
  }
  return slab;
}

BatchContents::Product DeviceBatches::copy(const Workspace& space, std::uint32_t id,
                                           const std::vector<std::uint32_t>& positions,
                                           std::shared_ptr<const void> ownerOfDevice) {
  const Schema& schema = space.schemaOf(id);
  const auto chain = std::ranges::find_if(space.plan.chains,
                                          [&](const Chain& one) { return std::ranges::count(one.counted, id) > 0; });
  const ChainPlaces& places = space.placesByChain[static_cast<std::size_t>(chain - space.plan.chains.begin())];
  BatchContents::Product product{space.plan.products[id].name, id, &schema};
  const std::vector<RowSpan> spans = findRows(places, positions, product);
  const std::size_t rows = product.offsets.back();
  // Even an empty column needs an address in the device's memory.
  const auto bytesOf = [&](const Column& column) {
    return aligned(std::max<std::size_t>(rows * column.rowBytes(), 1));
  };
  std::size_t bytes = 0;
  for (const Column& column : schema.columns) bytes += bytesOf(column);

  struct Owners {
    std::shared_ptr<const void> ofDevice;
    std::shared_ptr<Slab> slab;  // goes first
  };
  const std::shared_ptr<Slab> slab = slabWithRoom(space, bytes);
  product.copy = std::make_shared<Owners>(Owners{std::move(ownerOfDevice), slab});
  product.view.resize(schema, rows);
  if (space.queue->native().device >= 0) product.device = space.queue->native().device;
  space.queue->activate();
  std::size_t start = 0;
  for (std::size_t index = 0; index < schema.columns.size(); ++index) {
    const std::size_t rowBytes = schema.columns[index].rowBytes();
    std::byte* next = slab->block.value().data() + slab->used;
    slab->used += bytesOf(schema.columns[index]);
    product.view.point(index, next);
    for (const RowSpan& span : spans) {
      const std::size_t length = (span.end - span.first) * rowBytes;
      space.queue->copyLines(
          {next, length, places.products[id].columns + start + span.first * rowBytes, length, length, 1});
      next += length;
    }
    if (!spans.empty()) start += aligned(places.products[id].room * rowBytes);
  }
  space.queue->wait();
  return product;
}

}  // namespace penstock::detail
