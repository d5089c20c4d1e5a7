#include "Plugins/Hdf5/Store/Part.h"

namespace penstock::hdf5 {

Part::Part(const std::filesystem::path& path, const Layout& layout, Settings settings, Journal journal)
    : store_(path, layout, settings.compression, std::exchange(journal.store, {})),
      journal_(std::move(journal)),
      checkpointInterval_(settings.checkpointInterval) {
  if (settings.bypassesCache) store_.bypassCache();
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
  const Layout::Table& table = store_.layout().kept;
  add(event.number(), [&] {
    store_.appendEvent(table, event.number(), event.id());
    for (std::size_t product = 0; product < products.size(); ++product) {
      const Layout::List& list = table.lists[product];
      const AnyView view = event.get(products[product]);
      for (std::size_t index = 0; index < list.columns(); ++index)
        store_.append(list.column(index), view.column(index));
      endRows(list);
    }
  });
}

void Part::skip(const SkippedEvent& event) {
  const Layout::Table& table = store_.layout().skipped;
  add(event.number, [&] {
    const std::string reason = event.module + ": " + event.cause;
    store_.appendEvent(table, event.number, event.id);
    store_.append(table.lists.front().column(0), std::as_bytes(std::span(reason)));
    endRows(table.lists.front());
  });
}

void Part::reject(std::uint64_t number, std::string_view filter) {
  add(number, [&] { ++journal_.rejected[std::string(filter)]; });
}

void Part::checkpoint() {
  store_.checkpoint([journal = journal_, path = store_.file().path()](const ChunkStore::State& state) {
    journal.write(path, state);
  });
  lastCheckpoint_ = Clock::now();
}

void Part::close() {
  if (hasFailed_) return;
  store_.settle();
  checkpoint();
  store_.settle();
}

}  // namespace penstock::hdf5
