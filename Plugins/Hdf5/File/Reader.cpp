#include "Plugins/Hdf5/File/Reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "Framework/Digest.h"
#include "Framework/Error.h"

namespace penstock::hdf5 {
namespace {

struct ForeignFile : Error {
  using Error::Error;
};

void requirePlainFile(const std::filesystem::path& path) {
  std::error_code unknown;
  if (std::filesystem::is_regular_file(path, unknown)) return;
  if (std::filesystem::exists(path, unknown)) throw Error("it is not a plain file");
  if (std::filesystem::exists(path.string() + ".partial", unknown)) {
    throw Error("the job that writes it has not finished. If that job has stopped, run it again with --resume");
  }
  throw Error(unknown ? unknown.message() : "there is no such file");
}

void requireOurFormat(hid_t file, const TextHeap& heap) {
  if (!hasAttribute(file, "format") || !hasAttribute(file, "format_version") ||
      heap.text(file, "format") != formatName) {
    throw ForeignFile("it is an HDF5 file, but not one of Penstock's Hdf5Output");
  }
  if (const std::uint64_t version = readCount(file, "format_version"); version > formatVersion) {
    throw Error(fmt::format("its format has version {}, and this Penstock reads up to version {}; use a newer Penstock",
                            version, formatVersion));
  }
}

// Files of 0.1.0 have none.
ProductContext readContext(const TextHeap& heap, hid_t group, const Schema& schema) {
  if (!hasAttribute(group, "short_name")) return {};
  ProductContext context{heap.text(group, "short_name"), {}, heap.texts(group, "inputs")};
  for (const Column& column : schema.columns) {
    if (column.target.empty()) continue;
    const std::string name(column.name);
    const Handle dataset(H5Dopen2(group, name.c_str(), H5P_DEFAULT));
    if (hasAttribute(dataset, "target_product")) context.targets[name] = heap.text(dataset, "target_product");
  }
  return context;
}

std::string cannotRead(const std::filesystem::path& path, const std::string& cause) {
  return fmt::format("cannot read '{}': {}", path.string(), cause);
}

}  // namespace

Reader::Reader(std::filesystem::path path) : path_(std::move(path)) {
  try {
    const auto lock = lockLibrary();
    open();
    const TextHeap heap(path_, file_);
    requireOurFormat(file_, heap);
    readLayout(heap);
    readDescription(heap);
    const bool hasAll = checked(H5Lexists(file_, "skipped_earlier", H5P_DEFAULT)) > 0;
    const std::span wanted(layout_->datasets.data(),
                           hasAll ? layout_->datasets.size() : layout_->skippedEarlier.number);
    for (const Layout::Dataset& described : wanted) datasets_.emplace_back(path_, file_, described);
  } catch (const ForeignFile& error) {
    throw ForeignFile(cannotRead(path_, error.what()));
  } catch (const Error& error) {
    fail(error.what());
  }
  for (const Layout::Table* table : {&layout_->kept, &layout_->skipped, &layout_->skippedEarlier}) {
    if (has(*table)) checkSizes(*table);
  }
}

std::optional<Provenance> Reader::provenanceOf(const std::filesystem::path& path) {
  try {
    return Reader(path).description().provenance;
  } catch (const ForeignFile&) {
    return std::nullopt;
  }
}

void Reader::open() {
  requirePlainFile(path_);
  if (checked(H5Fis_hdf5(path_.c_str())) == 0) throw ForeignFile("it is not an HDF5 file");
  const Handle access(H5Pcreate(H5P_FILE_ACCESS));
  // A finished file never changes, and some cluster file systems have no locks.
  checked(H5Pset_file_locking(access, false, true));
  // Each dataset keeps its own pages.
  checked(H5Pset_cache(access, 0, 0, 0, 0));
  try {
    file_ = Handle(H5Fopen(path_.c_str(), H5F_ACC_RDONLY, access));
  } catch (const Error& error) {
    throw Error(fmt::format("it is truncated or damaged; copy or make it again. HDF5 says: {}", error.what()));
  }
}

void Reader::readLayout(const TextHeap& heap) {
  std::vector<StoredProduct> products;
  for (const std::string& name : heap.texts(file_, "products")) {
    if (std::ranges::count(products, name, &StoredProduct::name) > 0)
      throw Error(fmt::format("it lists {} twice", name));
    const std::string path = Layout::groupOf(name);
    const Handle group(H5Gopen2(file_, path.c_str(), H5P_DEFAULT));
    std::vector<Column>& columns = columns_.emplace_back();
    for (const std::string& column : heap.texts(group, "columns")) columns.push_back(readColumn(heap, path, column));
    if (columns.empty()) throw Error(fmt::format("/{} has no columns", path));
    const Schema& schema = schemas_.emplace_back(Schema{keepText(heap.text(group, "collection")), columns});
    products.push_back({name, &schema, readContext(heap, group, schema)});
  }
  layout_.emplace(products);
}

Column Reader::readColumn(const TextHeap& heap, const std::string& group, const std::string& name) {
  const std::string path = group + "/" + name;
  const Handle stored(H5Dopen2(file_, path.c_str(), H5P_DEFAULT));
  const Handle type(H5Dget_type(stored));
  NumberKind kind = NumberKind::Floating;
  if (H5Tget_class(type) != H5T_FLOAT) {
    if (H5Tget_class(type) != H5T_INTEGER) throw Error(fmt::format("/{} does not hold numbers", path));
    kind = H5Tget_sign(type) == H5T_SGN_NONE ? NumberKind::Unsigned : NumberKind::Signed;
  }
  const std::string_view unit = keepText(heap.text(stored, "unit"));
  const std::string_view target = keepText(hasAttribute(stored, "target") ? heap.text(stored, "target") : "");
  const Column column{keepText(name), unit, kind, H5Tget_size(type), Shape(stored, path).numbersPerRow, target};
  if (nativeType(column) != H5T_NATIVE_INT32 && !target.empty()) {
    throw Error(fmt::format("/{} has a target, but is not of int32", path));
  }
  return column;
}

void Reader::readDescription(const TextHeap& heap) {
  constexpr std::uint64_t highestLevel = 9;
  const std::uint64_t shard = readCount(file_, "shard");
  const std::uint64_t shards = readCount(file_, "shards");
  if (shard >= shards || shards > std::numeric_limits<unsigned>::max()) {
    throw Error(fmt::format("it says that it is shard {}/{}", shard, shards));
  }
  description_ = {heap.text(file_, "penstock_version"),
                  heap.text(file_, "job"),
                  {heap.text(file_, "identity"), static_cast<unsigned>(shard), static_cast<unsigned>(shards)},
                  static_cast<unsigned>(std::min(readCount(file_, "compression"), highestLevel)),
                  {}};
  jobDigest_ = digestOf(description_.provenance.identity);
  Totals& totals = description_.totals;
  for (const std::string& kind : heap.texts(file_, "hardware")) totals.hardware.insert(kind);
  const Handle rejected(H5Gopen2(file_, "rejected", H5P_DEFAULT));
  for (const std::string& filter : attributeNames(rejected)) totals.rejected[filter] = readCount(rejected, filter);
  for (const Layout::Link& link : layout_->links) {
    const Handle column(H5Dopen2(file_, layout_->datasets[layout_->datasetOf(link)].path.c_str(), H5P_DEFAULT));
    Indices& seen = totals.links.emplace_back(Indices::Unknown);
    if (hasAttribute(column, "in_range")) seen = readCount(column, "in_range") != 0 ? Indices::InRange : Indices::Stray;
  }
  if (hasAttribute(file_, "text_digest") && readCount(file_, "text_digest") != description_.textDigest(*layout_)) {
    throw Error(
        "it is damaged in the text of an attribute; copy or make it again. If you changed one yourself, delete the "
        "attribute 'text_digest'");
  }
}

void Reader::checkSizes(const Layout::Table& table) const {
  const auto require = [&](std::size_t number, std::uint64_t rows) {
    if (const std::uint64_t found = dataset(number).size(); found != rows) {
      fail(fmt::format("it is damaged: /{} has {} rows, not {}", layout_->datasets[number].path, found, rows));
    }
  };
  const std::uint64_t events = size(table);
  require(table.run, events);
  require(table.event, events);
  if (&table == &layout_->skippedEarlier) require(layout_->skippingJob, events);
  for (const Layout::List& list : table.lists) {
    require(list.offsets, events + 1);
    const std::uint64_t rows = dataset(list.offsets)[events];
    for (std::size_t index = 0; index < list.columns(); ++index) require(list.column(index), rows);
  }
}

std::string Reader::describeEvents() const {
  const std::uint64_t events = size(layout_->kept);
  return fmt::format("{} event{} in {}", events, events == 1 ? "" : "s", path_.string());
}

EventId Reader::id(const Layout::Table& table, std::uint64_t position) const {
  return {dataset(table.run)[position], dataset(table.event)[position]};
}

Rows Reader::rowsOf(const Layout::List& list, std::uint64_t position) const {
  std::uint64_t bounds[2];
  dataset(list.offsets).read({position, 2}, bounds);
  const auto [first, end] = bounds;
  if (const std::uint64_t rows = dataset(list.column(0)).size(); first > end || end > rows) {
    fail(fmt::format("it is damaged: /{}/offsets has {} then {} at row {}, for {} rows", list.group, first, end,
                     position, rows));
  }
  return {first, end - first};
}

std::vector<SkippedEvent> Reader::skipped(const Layout::Table& table) const {
  constexpr std::string_view separator = ": ";
  const Layout::List& list = table.lists.front();
  std::vector<SkippedEvent> events;
  for (std::uint64_t position = 0; position < size(table); ++position) {
    std::string reason;
    dataset(list.column(0)).visit(rowsOf(list, position), [&](std::string_view piece) { reason += piece; });
    const std::size_t end = std::min(reason.find(separator), reason.size());
    events.push_back({dataset(table.number)[position], id(table, position), reason.substr(0, end),
                      reason.substr(std::min(end + separator.size(), reason.size())),
                      &table == &layout_->skipped ? jobDigest_ : dataset(layout_->skippingJob)[position]});
  }
  return events;
}

void Reader::keepPages(std::size_t most) const {
  for (const DatasetReader& dataset : datasets_) dataset.keepPages(most);
}

void Reader::verifyChunks() const {
  for (const DatasetReader& dataset : datasets_) dataset.visit({0, dataset.size()}, [](std::string_view /*rows*/) {});
}

void Reader::fail(const std::string& cause) const { throw Error(cannotRead(path_, cause)); }

}  // namespace penstock::hdf5
