#include "Plugins/Hdf5/File/Reader.h"

#include <fmt/format.h>

#include <algorithm>

#include "Framework/Error.h"
#include "Plugins/Hdf5/Store/WorkFolder.h"

namespace penstock::hdf5 {
namespace {

struct Shape {
  std::uint64_t rows;
  std::uint64_t numbersPerRow;
};

Shape shapeOf(hid_t dataset, const std::string& path) {
  constexpr hsize_t mostNumbersPerRow = hsize_t{1} << 28;
  const Handle space(H5Dget_space(dataset));
  std::array<hsize_t, H5S_MAX_RANK> sizes{0, 1};
  const int rank = checked(H5Sget_simple_extent_dims(space, sizes.data(), nullptr));
  if (rank < 1 || rank > 2 || sizes[1] == 0 || sizes[1] > mostNumbersPerRow) {
    throw Error(fmt::format("/{} does not have the shape of a column", path));
  }
  return {sizes[0], sizes[1]};
}

bool saysItIsOurs(hid_t file) {
  try {
    return readText(file, "format") == formatName;
  } catch (const Error&) {
    return false;
  }
}

void requirePlainFile(const std::filesystem::path& path) {
  std::error_code unknown;
  if (std::filesystem::is_regular_file(path, unknown)) return;
  if (std::filesystem::exists(path, unknown)) throw Error("it is not a plain file");
  if (std::filesystem::exists(WorkFolder::pathFor(path), unknown)) {
    throw Error("the job that writes it has not finished. If that job has stopped, run it again with --resume");
  }
  throw Error(unknown ? unknown.message() : "there is no such file");
}

}  // namespace

Reader::Reader(std::filesystem::path path, Access access) : path_(std::move(path)), access_(access) {
  try {
    const auto lock = lockLibrary();
    open();
    readProvenance();
    std::vector<Product> products;
    for (const std::string& name : readTexts(file_, "products")) products.push_back(readProduct(name));
    layout_.emplace(products);
    for (const Layout::Dataset& dataset : layout_->datasets) datasets_.push_back(openDataset(dataset));
  } catch (const Error& error) {
    fail(error.what());
  }
  checkSizes(layout_->kept);
  checkSizes(layout_->skipped);
}

void Reader::open() {
  requirePlainFile(path_);
  if (checked(H5Fis_hdf5(path_.c_str())) == 0) throw Error("it is not an HDF5 file");
  const Handle access(H5Pcreate(H5P_FILE_ACCESS));
  // A finished file never changes, and some cluster file systems have no locks.
  checked(H5Pset_file_locking(access, false, true));
  // With no cache, just the wanted rows of an uncompressed chunk are read.
  checked(H5Pset_cache(access, 0, 0, 0, 0));
  try {
    file_ = Handle(H5Fopen(path_.c_str(), H5F_ACC_RDONLY, access));
  } catch (const Error& error) {
    throw Error(fmt::format("it is truncated or damaged; copy or make it again. HDF5 says: {}", error.what()));
  }
  if (!saysItIsOurs(file_)) throw Error("it is an HDF5 file, but not one of Penstock's Hdf5Output");
  if (const std::uint64_t version = readCount(file_, "format_version"); version > formatVersion) {
    throw Error(fmt::format("its format has version {}, and this Penstock reads up to version {}; use a newer Penstock",
                            version, formatVersion));
  }
}

void Reader::readProvenance() {
  constexpr std::uint64_t highestLevel = 9;
  provenance_.version = readText(file_, "penstock_version");
  provenance_.job = readText(file_, "job");
  provenance_.identity = readText(file_, "identity");
  for (const std::string& kind : readTexts(file_, "hardware")) provenance_.hardware.insert(kind);
  provenance_.shard = readCount(file_, "shard");
  provenance_.shards = readCount(file_, "shards");
  if (provenance_.shard >= provenance_.shards) throw Error("its attribute 'shard' is not below 'shards'");
  compression_ = static_cast<unsigned>(std::min(readCount(file_, "compression"), highestLevel));
  const Handle rejected(H5Gopen2(file_, "rejected", H5P_DEFAULT));
  for (const std::string& filter : attributeNames(rejected)) provenance_.rejected[filter] = readCount(rejected, filter);
}

Product Reader::readProduct(const std::string& name) {
  const std::string path = Layout::groupOf(name);
  const Handle group(H5Gopen2(file_, path.c_str(), H5P_DEFAULT));
  std::vector<Column>& columns = columns_.emplace_back();
  for (const std::string& column : readTexts(group, "columns")) columns.push_back(readColumn(path, column));
  if (columns.empty()) throw Error(fmt::format("/{} has no columns", path));
  return {name, &schemas_.emplace_back(Schema{keepText(readText(group, "collection")), columns})};
}

Column Reader::readColumn(const std::string& group, const std::string& name) {
  const std::string path = group + "/" + name;
  const Handle dataset(H5Dopen2(file_, path.c_str(), H5P_DEFAULT));
  const Handle type(H5Dget_type(dataset));
  NumberKind kind = NumberKind::Floating;
  if (H5Tget_class(type) != H5T_FLOAT) {
    if (H5Tget_class(type) != H5T_INTEGER) throw Error(fmt::format("/{} does not hold numbers", path));
    kind = H5Tget_sign(type) == H5T_SGN_NONE ? NumberKind::Unsigned : NumberKind::Signed;
  }
  const bool isIndex = checked(H5Aexists(dataset, "target")) > 0;
  const Column column{
      keepText(name),    keepText(readText(dataset, "unit")),  kind,
      H5Tget_size(type), shapeOf(dataset, path).numbersPerRow, keepText(isIndex ? readText(dataset, "target") : "")};
  nativeType(column);  // refuses a width that no column has
  return column;
}

Reader::OpenDataset Reader::openDataset(const Layout::Dataset& dataset) const {
  const auto openWith = [&](hid_t access) { return Handle(H5Dopen2(file_, dataset.path.c_str(), access)); };
  const Handle access(H5Pcreate(H5P_DATASET_ACCESS));
  if (const Handle first = openWith(access); checked(H5Pget_nfilters(Handle(H5Dget_create_plist(first)))) > 0) {
    constexpr std::size_t hashSlots = 521;
    const std::size_t cacheBytes = access_ == Access::Scattered ? 8 << 20 : 256 << 10;
    checked(H5Pset_chunk_cache(access, hashSlots, cacheBytes, 0));
  }
  Handle handle = openWith(access);
  const Shape shape = shapeOf(handle, dataset.path);
  if (shape.numbersPerRow != dataset.column.numbersPerRow) {
    throw Error(fmt::format("/{} should have one dimension", dataset.path));
  }
  return {std::move(handle), shape.rows};
}

void Reader::checkSizes(const Layout::Table& table) const {
  const auto require = [&](std::size_t dataset, std::uint64_t rows) {
    if (size(dataset) == rows) return;
    fail(fmt::format("it is damaged: /{} has {} rows, not {}", layout_->datasets[dataset].path, size(dataset), rows));
  };
  const std::uint64_t events = size(table.number);
  require(table.run, events);
  require(table.event, events);
  for (const Layout::List& list : table.lists) {
    require(list.offsets, events + 1);
    for (std::size_t index = 0; index < list.columns(); ++index) {
      require(list.column(index), value(list.offsets, events));
    }
  }
}

std::string Reader::describeEvents() const {
  const std::uint64_t events = size(layout_->kept.number);
  return fmt::format("{} event{} in {}", events, events == 1 ? "" : "s", path_.string());
}

std::uint64_t Reader::storedBytes(std::size_t dataset) const {
  const auto lock = lockLibrary();
  return H5Dget_storage_size(datasets_[dataset].handle);
}

void Reader::read(std::size_t dataset, Rows rows, void* to) const {
  if (rows.count == 0) return;
  const auto& [path, column] = layout_->datasets[dataset];
  const std::array<hsize_t, 2> start{rows.first, 0};
  const std::array<hsize_t, 2> counts{rows.count, column.numbersPerRow};
  try {
    const auto lock = lockLibrary();
    const Handle inFile(H5Dget_space(datasets_[dataset].handle));
    checked(H5Sselect_hyperslab(inFile, H5S_SELECT_SET, start.data(), nullptr, counts.data(), nullptr));
    const Handle inMemory(H5Screate_simple(H5Sget_simple_extent_ndims(inFile), counts.data(), nullptr));
    checked(H5Dread(datasets_[dataset].handle, nativeType(column), inMemory, inFile, H5P_DEFAULT, to));
  } catch (const Error& error) {
    fail(fmt::format("/{} is damaged from row {}. HDF5 says: {}", path, rows.first, error.what()));
  }
}

std::uint64_t Reader::value(std::size_t dataset, std::uint64_t row) const {
  constexpr std::uint64_t pageRows = 4096;
  const std::scoped_lock lock(pagesMutex_);
  auto& pages = datasets_[dataset].pages;
  Page& page = pages[row / pageRows % pages.size()];
  const std::uint64_t first = row - row % pageRows;
  if (page.values.empty() || page.first != first) {
    std::vector<std::uint64_t> values(std::min(pageRows, size(dataset) - first));
    read(dataset, {first, values.size()}, values.data());
    page = {first, std::move(values)};
  }
  return page.values.at(row - first);
}

EventId Reader::id(const Layout::Table& table, std::uint64_t position) const {
  return {value(table.run, position), value(table.event, position)};
}

Reader::Rows Reader::rowsOf(const Layout::List& list, std::uint64_t position) const {
  const std::uint64_t first = value(list.offsets, position);
  const std::uint64_t end = value(list.offsets, position + 1);
  if (first > end || end > size(list.column(0))) {
    fail(fmt::format("it is damaged: /{}/offsets has {} then {} at row {}, for {} rows", list.group, first, end,
                     position, size(list.column(0))));
  }
  return {first, end - first};
}

void Reader::fail(const std::string& cause) const {
  throw Error(fmt::format("cannot read '{}': {}", path_.string(), cause));
}

}  // namespace penstock::hdf5
