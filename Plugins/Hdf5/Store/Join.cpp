#include "Plugins/Hdf5/Store/Join.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "Framework/Error.h"
#include "Plugins/Hdf5/Store/Seal.h"

namespace penstock::hdf5 {
namespace {

class TableCopy {
 public:
  TableCopy(const Layout::Table& table, ChunkStore& store) : table_(table), store_(store) {}

  void run(const std::deque<Reader>& inputs) {
    for (const Reader& input : inputs) enqueue({&input, 0});
    while (!next_.empty()) {
      Cursor cursor = next_.extract(next_.begin()).mapped();
      const std::uint64_t first = cursor.position;
      const std::uint64_t limit = next_.empty() ? Source::endless : next_.begin()->first;
      do {
        copyIdentifiers(cursor);
        ++cursor.position;
      } while (hasEvent(cursor) && numberAt(cursor) < limit);
      for (const Layout::List& list : table_.lists) copyList(*cursor.input, list, first, cursor.position);
      enqueue(cursor);
    }
  }

 private:
  struct Cursor {
    const Reader* input;
    std::uint64_t position;
  };

  bool hasEvent(Cursor cursor) const { return cursor.position < cursor.input->size(table_.number); }
  std::uint64_t numberAt(Cursor cursor) const { return cursor.input->value(table_.number, cursor.position); }

  void enqueue(Cursor cursor) {
    if (hasEvent(cursor)) next_.emplace(numberAt(cursor), cursor);
  }

  void copyIdentifiers(Cursor cursor) {
    const std::uint64_t number = numberAt(cursor);
    if (number < nextNumber_) {
      throw Error(fmt::format("event {} of '{}' is out of order, or in another file too", number,
                              cursor.input->path().string()));
    }
    nextNumber_ = number + 1;
    store_.appendEvent(table_, number, cursor.input->id(table_, cursor.position));
  }

  void copyList(const Reader& input, const Layout::List& list, std::uint64_t first, std::uint64_t end) {
    const std::uint64_t earlierRows = store_.rows(list.column(0));
    Reader::Rows rows{input.rowsOf(list, first).first, 0};
    for (std::uint64_t position = first; position < end; ++position) {
      rows.count += input.rowsOf(list, position).count;
      store_.appendValue(list.offsets, earlierRows + rows.count);
    }
    for (std::size_t index = 0; index < list.columns(); ++index) copyRows(input, list.column(index), rows);
  }

  void copyRows(const Reader& input, std::size_t dataset, Reader::Rows rows) {
    constexpr std::size_t pieceBytes = 1 << 20;
    const std::size_t rowBytes = store_.layout().datasets[dataset].column.rowBytes();
    piece_.resize(std::max({piece_.size(), pieceBytes, rowBytes}));
    while (rows.count > 0) {
      const std::uint64_t count = std::min<std::uint64_t>(rows.count, piece_.size() / rowBytes);
      input.read(dataset, {rows.first, count}, piece_.data());
      store_.append(dataset, std::span(piece_).first(count * rowBytes));
      rows = {rows.first + count, rows.count - count};
    }
  }

  const Layout::Table& table_;
  ChunkStore& store_;
  std::multimap<std::uint64_t, Cursor> next_;  // by the number of each input's next event
  std::uint64_t nextNumber_ = 0;
  std::vector<std::byte> piece_;
};

}  // namespace

std::filesystem::path join(const std::deque<Reader>& inputs, const WorkFolder& folder, Provenance provenance) {
  provenance.rejected.clear();
  for (const Reader& input : inputs) {
    for (const auto& [filter, events] : input.provenance().rejected) provenance.rejected[filter] += events;
    provenance.hardware.insert(input.provenance().hardware.begin(), input.provenance().hardware.end());
  }
  const Layout& layout = inputs.front().layout();
  const std::filesystem::path path = folder.newPart();
  try {
    ChunkStore store(path, layout, inputs.front().compression(), {});
    TableCopy(layout.kept, store).run(inputs);
    TableCopy(layout.skipped, store).run(inputs);
    seal(store, provenance);
  } catch (...) {
    std::error_code ignored;
    std::filesystem::remove(path, ignored);
    throw;
  }
  return path;
}

}  // namespace penstock::hdf5
