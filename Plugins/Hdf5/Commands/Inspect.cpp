#include <fmt/format.h>

#include <algorithm>

#include "Framework/Command.h"
#include "Plugins/Hdf5/File/Reader.h"

namespace penstock::hdf5 {
namespace {

std::string describeEvent(const Reader& file, const Layout::Table& table, std::uint64_t position) {
  const EventId id = file.id(table, position);
  return fmt::format("{} (run {}, event {})", file.value(table.number, position), id.run, id.event);
}

std::string describeOrigin(const Reader& file) {
  const Provenance& provenance = file.provenance();
  std::string text =
      fmt::format("{}: format {}, written by Penstock {}", file.path().string(), formatVersion, provenance.version);
  if (provenance.shards > 1) text += fmt::format(" as shard {}/{}", provenance.shard, provenance.shards);
  text += file.compression() > 0 ? fmt::format(", compression {}\n", file.compression()) : ", uncompressed\n";
  for (const std::string& kind : provenance.hardware) text += fmt::format("Hardware: {}\n", kind);
  return text;
}

std::string describeKept(const Reader& file) {
  const Layout::Table& table = file.layout().kept;
  const std::uint64_t events = file.size(table.number);
  std::string text = fmt::format("Events: {}", events);
  if (events > 0) {
    text += fmt::format(", from {} to {}", describeEvent(file, table, 0), describeEvent(file, table, events - 1));
  }
  for (const auto& [filter, count] : file.provenance().rejected) {
    text += fmt::format("\nRejected by '{}': {}", filter, count);
  }
  return text + '\n';
}

std::string describeSkipped(const Reader& file) {
  constexpr std::uint64_t mostListed = 20;
  const Layout::Table& table = file.layout().skipped;
  const std::uint64_t events = file.size(table.number);
  std::string text = fmt::format("Skipped: {}\n", events);
  for (std::uint64_t position = 0; position < std::min(events, mostListed); ++position) {
    const Reader::Rows rows = file.rowsOf(table.lists.front(), position);
    std::string reason(rows.count, '\0');
    file.read(table.lists.front().column(0), rows, reason.data());
    text += fmt::format("  {}: {}\n", describeEvent(file, table, position), reason);
  }
  if (events > mostListed) text += fmt::format("  and {} more, in /skipped\n", events - mostListed);
  return text;
}

std::string describeProduct(const Reader& file, const Layout::List& list) {
  std::string columns;
  std::uint64_t bytes = 0;
  for (std::size_t index = 0; index < list.columns(); ++index) {
    const Column& column = list.product.schema->columns[index];
    const std::string meaning =
        column.target.empty() ? std::string(column.unit) : fmt::format("row of {}", column.target);
    columns += meaning.empty() ? fmt::format("  {:20} {}\n", column.name, typeName(column))
                               : fmt::format("  {:20} {:12} {}\n", column.name, typeName(column), meaning);
    bytes += file.storedBytes(list.column(index));
  }
  return fmt::format("\n{}: {} rows of {}, in {} bytes\n{}", list.product.name, file.size(list.column(0)),
                     list.product.schema->name, bytes, columns);
}

int inspect(CommandLine& line) {
  line.positional("file", "A file of Hdf5Output or `penstock merge`").flag("job", "Print only the job that wrote it");
  if (!line.parse()) return 0;
  const Reader file(line.text("file").value());
  if (line.has("job")) {
    fmt::print("{}", file.provenance().job);
    return 0;
  }
  std::string text = describeOrigin(file) + describeKept(file) + describeSkipped(file);
  for (const Layout::List& list : file.layout().kept.lists) text += describeProduct(file, list);
  fmt::print("{}", text);
  return 0;
}
PENSTOCK_COMMAND("inspect", "Summarise an HDF5 file: its origin, events and collections", inspect);

}  // namespace
}  // namespace penstock::hdf5
