#include "Plugins/Hdf5/File/DatasetReader.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "Framework/Error.h"
#include "Plugins/Hdf5/File/Attributes.h"
#include "Plugins/Hdf5/File/Fletcher32.h"

namespace penstock::hdf5 {

Shape::Shape(hid_t dataset, const std::string& path) {
  constexpr hsize_t mostNumbersPerRow = hsize_t{1} << 28;
  std::array<hsize_t, H5S_MAX_RANK> sizes{0, 1};
  const int rank = checked(H5Sget_simple_extent_dims(Handle(H5Dget_space(dataset)), sizes.data(), nullptr));
  if (rank < 1 || rank > 2 || sizes[1] == 0 || sizes[1] > mostNumbersPerRow) {
    throw Error(fmt::format("/{} does not have the shape of a column", path));
  }
  rows = sizes[0];
  numbersPerRow = sizes[1];
}

DatasetReader::DatasetReader(const std::filesystem::path& path, hid_t file, const Layout::Dataset& described)
    : path_(path), described_(described), handle_(H5Dopen2(file, described.path.c_str(), H5P_DEFAULT)) {
  constexpr std::size_t unfilteredPageBytes = 256 << 10;
  const Column& column = described.column;
  const Shape shape(handle_, described.path);
  if (shape.numbersPerRow != column.numbersPerRow) {
    throw Error(fmt::format("/{} should have one dimension", described.path));
  }
  const Handle creation(H5Dget_create_plist(handle_));
  const int filters = checked(H5Pget_nfilters(creation));
  std::array<hsize_t, 2> chunk{std::max<std::size_t>(unfilteredPageBytes / column.rowBytes(), 1), 1};
  if (filters > 0) checked(H5Pget_chunk(creation, chunk.size(), chunk.data()));
  size_ = shape.rows;
  pageRows_ = chunk[0];
  hasPlainChunks_ =
      filters == 1 && chunk[1] == column.numbersPerRow &&
      H5Pget_filter2(creation, 0, nullptr, nullptr, nullptr, 0, nullptr, nullptr) == H5Z_FILTER_FLETCHER32 &&
      H5Tequal(Handle(H5Dget_type(handle_)), nativeType(column)) > 0;
  mayHaveZeroChunks_ = !hasAttribute(handle_, "zero_chunks") || readCount(handle_, "zero_chunks") > 0;
}

std::uint64_t DatasetReader::storedBytes() const {
  const auto lock = lockLibrary();
  return H5Dget_storage_size(handle_);
}

void DatasetReader::visit(Rows rows, const std::function<void(std::string_view)>& use) const {
  const std::size_t rowBytes = described_.column.rowBytes();
  const std::scoped_lock lock(mutex_);
  while (rows.count > 0) {
    const std::uint64_t inPage = rows.first % pageRows_;
    const std::uint64_t count = std::min(rows.count, pageRows_ - inPage);
    Page& page = pageFrom(rows.first - inPage);
    page.unreadRows -= std::min(count, page.unreadRows);
    use(std::string_view(page.bytes).substr(inPage * rowBytes, count * rowBytes));
    rows = {rows.first + count, rows.count - count};
  }
}

void DatasetReader::read(Rows rows, void* to) const {
  visit(rows,
        [next = static_cast<char*>(to)](std::string_view piece) mutable { next += piece.copy(next, piece.size()); });
}

std::uint64_t DatasetReader::operator[](std::uint64_t row) const {
  std::uint64_t value = 0;
  read({row, 1}, &value);
  return value;
}

// Most rows are read once, so a page that has been read through is the first to go.
DatasetReader::Page& DatasetReader::pageFrom(std::uint64_t firstRow) const {
  if (const auto kept = std::ranges::find(pages_, firstRow, &Page::firstRow); kept != pages_.end()) return *kept;
  auto spent = std::ranges::find(pages_, 0U, &Page::unreadRows);
  if (spent == pages_.end()) spent = pages_.size() < mostPages_ ? pages_.emplace(spent) : pages_.begin();
  std::rotate(spent, spent + 1, pages_.end());
  Page& page = pages_.back();
  page.firstRow.reset();
  page.unreadRows = std::min(pageRows_, size_ - firstRow);
  try {
    if (!hasPlainChunks_ || !loadChunk(firstRow, page.bytes)) loadRows({firstRow, page.unreadRows}, page.bytes);
  } catch (const Error& error) {
    throw Error(fmt::format("cannot read '{}': /{} is damaged in rows {} to {}: {}; copy or make it again",
                            path_.string(), described_.path, firstRow, firstRow + page.unreadRows - 1, error.what()));
  }
  page.firstRow = firstRow;
  return page;
}

// Only the copy takes the library's lock, so threads check their chunks side by side. False if this one is not plain.
bool DatasetReader::loadChunk(std::uint64_t firstRow, std::string& bytes) const {
  const std::size_t rowsBytes = pageRows_ * described_.column.rowBytes();
  const std::array<hsize_t, 2> start{firstRow, 0};
  {
    const auto lock = lockLibrary();
    hsize_t stored = 0;
    checked(H5Dget_chunk_storage_size(handle_, start.data(), &stored));
    if (stored != rowsBytes + checksumBytes) return false;
    bytes.resize(stored);
    std::uint32_t skippedFilters = 0;
    checked(H5Dread_chunk(handle_, H5P_DEFAULT, start.data(), &skippedFilters, bytes.data()));
  }
  const std::uint32_t checksum = fletcher32({bytes.data(), rowsBytes});
  if (std::memcmp(&bytes[rowsBytes], &checksum, checksumBytes) != 0) throw Error("they do not match their checksum");
  if (checksum == 0 && !mayHaveZeroChunks_) throw Error("they are all zero, against the attribute 'zero_chunks'");
  return true;
}

void DatasetReader::loadRows(Rows rows, std::string& bytes) const {
  const std::array<hsize_t, 2> start{rows.first, 0};
  const std::array<hsize_t, 2> counts{rows.count, described_.column.numbersPerRow};
  bytes.resize(rows.count * described_.column.rowBytes());
  const auto lock = lockLibrary();
  const Handle inFile(H5Dget_space(handle_));
  checked(H5Sselect_hyperslab(inFile, H5S_SELECT_SET, start.data(), nullptr, counts.data(), nullptr));
  const Handle inMemory(H5Screate_simple(H5Sget_simple_extent_ndims(inFile), counts.data(), nullptr));
  checked(H5Dread(handle_, nativeType(described_.column), inMemory, inFile, H5P_DEFAULT, bytes.data()));
}

}  // namespace penstock::hdf5
