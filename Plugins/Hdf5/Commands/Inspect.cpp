#include <fmt/format.h>

#include <algorithm>

#include "Framework/Command.h"
#include "Plugins/Hdf5/File/Reader.h"

namespace penstock::hdf5 {
namespace {

std::string describeEvent(const Reader& file, const Layout::Table& table, std::uint64_t position) {
  const EventId id = file.id(table, position);
  return fmt::format("{} (run {}, event {})", file.dataset(table.number)[position], id.run, id.event);
}

std::string describeOrigin(const Reader& file) {
  const auto& [version, job, provenance, compression, totals] = file.description();
  std::string text = fmt::format("{}: format {}, written by Penstock {}", file.path().string(), formatVersion, version);
  if (provenance.shards > 1) text += fmt::format(" as shard {}/{}", provenance.shard, provenance.shards);
  text += compression > 0 ? fmt::format(", compression {}\n", compression) : ", uncompressed\n";
  for (const std::string& kind : totals.hardware) text += fmt::format("Hardware: {}\n", kind);
  return text;
}

std::string describeKept(const Reader& file) {
  const Layout::Table& table = file.layout().kept;
  const std::uint64_t events = file.size(table);
  std::string text = fmt::format("Events: {}", events);
  if (events > 0) {
    text += fmt::format(", from {} to {}", describeEvent(file, table, 0), describeEvent(file, table, events - 1));
  }
  for (const auto& [filter, count] : file.description().totals.rejected) {
    text += fmt::format("\nRejected by '{}': {}", filter, count);
  }
  return text + '\n';
}

std::string describeSkipped(const Reader& file, const Layout::Table& table, const char* heading, const char* group) {
  constexpr std::size_t mostListed = 20;
  const std::vector<SkippedEvent> events = file.skipped(table);
  std::string text = fmt::format("{}: {}\n", heading, events.size());
  for (std::size_t at = 0; at < std::min(events.size(), mostListed); ++at) {
    text += fmt::format("  {}: {}: {}\n", describeEvent(file, table, at), events[at].module, events[at].cause);
  }
  if (events.size() > mostListed) text += fmt::format("  and {} more, in {}\n", events.size() - mostListed, group);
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
    bytes += file.dataset(list.column(index)).storedBytes();
  }
  return fmt::format("\n{}: {} rows of {}, in {} bytes\n{}", list.product.name, file.dataset(list.column(0)).size(),
                     list.product.schema->name, bytes, columns);
}

int inspect(CommandLine& line) {
  line.positional("file", "A file of Hdf5Output or `penstock merge`").flag("job", "Print only the job that wrote it");
  if (!line.parse()) return 0;
  const Reader file(line.text("file").value());
  if (line.has("job")) {
    fmt::print("{}", file.description().job);
    return 0;
  }
  const Layout& layout = file.layout();
  std::string text =
      describeOrigin(file) + describeKept(file) + describeSkipped(file, layout.skipped, "Skipped", "/skipped");
  if (file.size(layout.skippedEarlier) > 0) {
    text += describeSkipped(file, layout.skippedEarlier, "Skipped by earlier jobs", "/skipped_earlier");
  }
  for (const Layout::List& list : layout.kept.lists) text += describeProduct(file, list);
  fmt::print("{}", text);
  return 0;
}
PENSTOCK_COMMAND("inspect", "Summarise an HDF5 file: its origin, events and collections", inspect);

}  // namespace
}  // namespace penstock::hdf5
