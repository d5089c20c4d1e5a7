#include "Plugins/Hdf5/Store/Part.h"

#include <fcntl.h>
#include <fmt/format.h>

#include "Framework/Digest.h"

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

template <class Append>
void Part::add(std::uint64_t number, const Append& append) {
  // An exception leaves it set, so that half an event is never saved.
  hasFailed_ = true;
  append();
  std::vector<EventRange>& events = journal_.events;
  if (events.empty() || events.back().end != number) events.push_back({number, number});
  ++events.back().end;
  if (Clock::now() - lastCheckpoint_ >= checkpointInterval_) checkpoint();
  hasFailed_ = false;
}

void Part::keep(const Event& event, const std::vector<AnyInputs::Product>& products) {
  const Layout& layout = store_.layout();
  add(event.number(), [&] {
    store_.appendEvent(layout.kept, event.number(), event.id());
    for (std::size_t product = 0; product < products.size(); ++product) {
      const Layout::List& list = layout.kept.lists[product];
      const AnyView view = event.get(products[product]);
      for (std::size_t index = 0; index < list.columns(); ++index) {
        const std::span<const std::byte> rows = view.column(index);
        store_.append(list.column(index), {reinterpret_cast<const char*>(rows.data()), rows.size()});
      }
      store_.appendValue(list.offsets, store_.rows(list.column(0)));
    }
    const auto rowsOf = [&](std::size_t product) { return event.get(products[product]).size; };
    for (std::size_t index = 0; index < layout.links.size(); ++index) {
      const Layout::Link& link = layout.links[index];
      if (link.findStray(event.get(products[link.product]).column(link.column), rowsOf)) {
        journal_.totals.links[index] = Indices::Stray;
      }
    }
  });
}

void Part::skip(const SkippedEvent& event) {
  add(event.number, [&] { store_.appendSkipped(store_.layout().skipped, event); });
}

void Part::reject(std::uint64_t number, std::string_view filter) {
  add(number, [&] { ++journal_.totals.rejected[std::string(filter)]; });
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
