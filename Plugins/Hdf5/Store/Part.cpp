#include "Plugins/Hdf5/Store/Part.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "Framework/Digest.h"
#include "Framework/Parallel.h"

namespace penstock::hdf5 {

Part::Part(const OutputClaim& claim, const Layout& layout, Settings settings, std::filesystem::path path,
           Journal journal)
    : claim_(claim),
      journal_(std::move(journal)),
      store_(path.empty() ? claim.newScratch() : path, layout, settings.compression, journal_.store),
      path_(std::move(path)),
      checkpointInterval_(settings.checkpointInterval) {
  if (path_.empty()) path_ = claim.keepWork() / fmt::format("part-{:016x}", digestOf(store_.file().path().string()));
  if (settings.bypassesCache) store_.file().bypassCache();
}

std::vector<std::uint64_t> Part::allNumbersOf(const EventBatch& batch) {
  std::vector<std::uint64_t> numbers(batch.numbers().begin(), batch.numbers().end());
  for (const SkippedEvent& event : batch.skipped()) numbers.push_back(event.number);
  for (const EventBatch::Rejection& event : batch.rejected()) numbers.push_back(event.number);
  std::ranges::sort(numbers);
  return numbers;
}

void Part::add(const EventBatch& batch, std::span<const std::uint64_t> numbers,
               const std::vector<AnyInputs::Product>& products) {
  // An exception leaves it set, so that half a batch is never saved.
  hasFailed_ = true;
  const Layout& layout = store_.layout();
  for (std::size_t event = 0; event < batch.size(); ++event)
    store_.appendEvent(layout.kept, batch.numbers()[event], batch.ids()[event]);
  Products rows;
  for (const AnyInputs::Product& product : products) rows.push_back(batch.get(product));
  appendRows(rows);
  checkLinks(rows, batch.size());
  for (const SkippedEvent& event : batch.skipped()) store_.appendSkipped(layout.skipped, event);
  for (const EventBatch::Rejection& event : batch.rejected()) ++journal_.totals.rejected[event.filter];

  std::vector<EventRange>& events = journal_.events;
  for (const std::uint64_t number : numbers) {
    if (events.empty() || events.back().end != number) events.push_back({number, number});
    ++events.back().end;
  }
  if (Clock::now() - lastCheckpoint_ >= checkpointInterval_) checkpoint();
  hasFailed_ = false;
}

// One core copies more slowly than a GPU delivers, so the columns of a large batch are copied side by side.
void Part::appendRows(const Products& products) {
  constexpr std::size_t leastBytesToShare = 1 << 20;
  std::vector<std::pair<std::size_t, std::string_view>> columns;
  std::size_t bytes = 0;
  for (std::size_t product = 0; product < products.size(); ++product) {
    const Layout::List& list = store_.layout().kept.lists[product];
    const std::uint64_t earlierRows = store_.rows(list.column(0));
    for (const std::uint64_t end : products[product].offsets.subspan(1))
      store_.appendValue(list.offsets, earlierRows + end);
    for (std::size_t index = 0; index < list.columns(); ++index) {
      const std::span<const std::byte> rows = products[product].rows.column(index);
      columns.push_back({list.column(index), {reinterpret_cast<const char*>(rows.data()), rows.size()}});
      bytes += rows.size();
    }
  }
  const auto append = [&](std::size_t column) { store_.append(columns[column].first, columns[column].second); };
  if (bytes >= leastBytesToShare) return parallelFor(columns.size(), append);
  for (std::size_t column = 0; column < columns.size(); ++column) append(column);
}

void Part::checkLinks(const Products& products, std::size_t events) {
  const std::vector<Layout::Link>& links = store_.layout().links;
  for (std::size_t index = 0; index < links.size(); ++index) {
    const BatchRows<AnyView>& own = products[links[index].product];
    const std::size_t rowBytes = own.rows.schema->columns[links[index].column].rowBytes();
    for (std::size_t event = 0; event < events; ++event) {
      const auto rowsOf = [&](std::size_t product) {
        return products[product].offsets[event + 1] - products[product].offsets[event];
      };
      const std::span<const std::byte> values =
          own.rows.column(links[index].column)
              .subspan(own.offsets[event] * rowBytes, rowsOf(links[index].product) * rowBytes);
      if (links[index].findStray(values, rowsOf)) journal_.totals.links[index] = Indices::Stray;
    }
  }
}

void Part::checkpoint() {
  claim_.verifyInputs();
  store_.wait();
  store_.flush([bytes = journal_.toBytes(), next = claim_.newScratch(), chunks = store_.file().path(), part = path_] {
    const File file(next, O_WRONLY | O_CREAT | O_EXCL);
    file.writeAt(0, std::as_bytes(std::span(bytes)));
    file.sync();
    // In this order, a crash leaves no large file that nothing lists.
    renameDurably(next, Journal::pathFor(part));
    if (!std::filesystem::exists(part)) renameDurably(chunks, part);
  });
  lastCheckpoint_ = Clock::now();
}

void Part::close() {
  if (hasFailed_) return;
  checkpoint();
  store_.wait();
}

}  // namespace penstock::hdf5
