#include "Plugins/Spectro/Fits/FitsWriter.h"

#include <algorithm>
#include <utility>

#include "Framework/Error.h"

namespace penstock::spectro {
namespace {

constexpr std::size_t headerRoom = 1 << 20;
constexpr int allDigits = -17;

}  // namespace

FitsWriter::FitsWriter(std::size_t expectedBytes)
    : memory_(std::calloc(expectedBytes + headerRoom, 1)), room_(expectedBytes + headerRoom) {
  if (memory_ == nullptr) throw std::bad_alloc();
  preferHugePages(memory_, room_);
  fitsfile* created = nullptr;
  fits_create_memfile(&created, &memory_, &room_, headerRoom, std::realloc, &status_);
  file_.reset(created);
}

FitsWriter::~FitsWriter() {
  file_.reset();
  std::free(memory_);
}

void FitsWriter::check() const {
  if (status_ != 0) throw Error("cannot build a FITS file: " + describeStatus(status_));
}

void FitsWriter::beginImage(const char* name, int type, std::vector<long long> shape) {
  check();
  std::ranges::reverse(shape);
  fits_create_imgll(file_.get(), type, static_cast<int>(shape.size()), shape.data(), &status_);
  fits_update_key_str(file_.get(), "EXTNAME", name, "", &status_);
  pixels_ = 0;
}

void FitsWriter::beginCompressedImage(const char* name, std::vector<long long> shape) {
  fits_set_compression_type(file_.get(), RICE_1, &status_);
  beginImage(name, SHORT_IMG, std::move(shape));
  fits_set_compression_type(file_.get(), 0, &status_);
}

void FitsWriter::addPixels(int type, std::size_t count, const void* values) {
  fits_write_img(file_.get(), type, pixels_ + 1, static_cast<long long>(count), const_cast<void*>(values), &status_);
  pixels_ += static_cast<long long>(count);
}

void FitsWriter::beginTable(const char* name, std::vector<Column> columns) {
  std::vector<char*> names;
  std::vector<char*> forms;
  for (Column& column : columns) {
    names.push_back(column.name.data());
    forms.push_back(column.form.data());
  }
  fits_create_tbl(file_.get(), BINARY_TBL, 0, static_cast<int>(columns.size()), names.data(), forms.data(), nullptr,
                  name, &status_);
}

void FitsWriter::setCell(int column, long long row, std::string text) {
  char* start = text.data();
  fits_write_col_str(file_.get(), column + 1, row + 1, 1, 1, &start, &status_);
}

void FitsWriter::setCell(int column, long long row, std::span<const double> numbers) {
  fits_write_col_dbl(file_.get(), column + 1, row + 1, 1, std::ssize(numbers), const_cast<double*>(numbers.data()),
                     &status_);
}

void FitsWriter::addCards(const std::vector<std::string>& cards) {
  for (const std::string& card : cards) fits_write_record(file_.get(), card.c_str(), &status_);
}

void FitsWriter::addKeyword(const char* keyword, const char* text) {
  fits_write_key_str(file_.get(), keyword, text, "", &status_);
}

void FitsWriter::addKeyword(const char* keyword, double number) {
  fits_write_key_dbl(file_.get(), keyword, number, allDigits, "", &status_);
}

void FitsWriter::addKeyword(const char* keyword, int number) {
  fits_write_key_lng(file_.get(), keyword, number, "", &status_);
}

// CFITSIO copies only between files, so the extension is put behind an empty primary HDU.
void FitsWriter::addWholeHdu(std::string_view bytes) {
  FitsWriter empty;
  empty.beginImage("", BYTE_IMG, {});
  const FitsFile primary = empty.finish();
  std::string file(reinterpret_cast<const char*>(primary.start.get()), primary.size);
  file += bytes;
  void* start = file.data();
  std::size_t size = file.size();
  fitsfile* opened = nullptr;
  fits_open_memfile(&opened, "extension", READONLY, &start, &size, 0, nullptr, &status_);
  check();
  const FitsHandle source(opened);
  fits_movabs_hdu(source.get(), 2, nullptr, &status_);
  fits_copy_hdu(source.get(), file_.get(), 0, &status_);
}

FitsFile FitsWriter::finish() {
  long long end = 0;
  fits_flush_file(file_.get(), &status_);
  fits_get_hduaddrll(file_.get(), nullptr, nullptr, &end, &status_);
  fits_close_file(file_.release(), &status_);
  check();
  return {Allocated<std::byte>(static_cast<std::byte*>(std::exchange(memory_, nullptr))),
          static_cast<std::size_t>(end)};
}

}  // namespace penstock::spectro
