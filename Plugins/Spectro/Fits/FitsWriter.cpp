#include "Plugins/Spectro/Fits/FitsWriter.h"

#include <algorithm>
#include <boost/endian/conversion.hpp>
#include <utility>

#include "Framework/Error.h"
#include "Framework/Parallel.h"

namespace penstock::spectro {
namespace {

// CFITSIO would do this on first use, and other threads look at its tables without a lock.
[[maybe_unused]] const int cfitsioStatus = fits_init_cfitsio();

constexpr std::size_t headerRoom = 1 << 20;
constexpr int allDigits = -17;

// FITS's checksum: the words are added, and so are the carries.
std::uint64_t sumOfWords(const unsigned char* start, const unsigned char* end, std::uint64_t sum) {
  for (; start < end; start += sizeof(std::uint32_t)) sum += boost::endian::load_big_u32(start);
  while (sum >> 32U != 0) sum = (sum >> 32U) + static_cast<std::uint32_t>(sum);
  return sum;
}

}  // namespace

FitsWriter::FitsWriter(std::size_t expectedBytes, const JobInfo* job)
    : reservation_(reserveFor(job, expectedBytes + headerRoom, "a FITS file")),
      memory_(std::calloc(expectedBytes + headerRoom, 1)),
      room_(expectedBytes + headerRoom) {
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
  setChecksums();  // now, since more cards may move the data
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
  fits_update_key_longstr(file_.get(), keyword, text, "", &status_);
}

void FitsWriter::addKeyword(const char* keyword, double number) {
  fits_update_key_dbl(file_.get(), keyword, number, allDigits, "", &status_);
}

void FitsWriter::addKeyword(const char* keyword, int number) {
  fits_update_key_lng(file_.get(), keyword, number, "", &status_);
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

void FitsWriter::setChecksums(const std::string& ofData, const char* ofHdu) {
  fits_update_key_str(file_.get(), "CHECKSUM", ofHdu, "HDU checksum", &status_);
  fits_update_key_str(file_.get(), "DATASUM", ofData.c_str(), "data unit checksum", &status_);
}

// fits_write_chksum would add the time, and the same frame must have the same bytes.
void FitsWriter::addUpHdu() {
  long long header = 0;
  long long data = 0;
  long long end = 0;
  setChecksums();
  fits_flush_file(file_.get(), &status_);
  fits_get_hduaddrll(file_.get(), &header, &data, &end, &status_);
  check();
  const auto at = [&](long long offset) { return static_cast<const unsigned char*>(memory_) + offset; };
  const std::uint64_t ofData = sumOfWords(at(data), at(end), 0);
  setChecksums(std::to_string(ofData));
  fits_flush_file(file_.get(), &status_);
  char ofHdu[FLEN_VALUE];
  fits_encode_chksum(sumOfWords(at(header), at(data), ofData), 1, ofHdu);
  setChecksums(std::to_string(ofData), ofHdu);
}

FitsFile FitsWriter::finish() {
  int hdus = 0;
  fits_get_num_hdus(file_.get(), &hdus, &status_);
  for (int number = 1; number <= hdus; ++number) {
    fits_movabs_hdu(file_.get(), number, nullptr, &status_);
    addUpHdu();
  }
  long long end = 0;
  fits_flush_file(file_.get(), &status_);
  fits_get_hduaddrll(file_.get(), nullptr, nullptr, &end, &status_);
  fits_close_file(file_.release(), &status_);
  check();
  return {Allocated<std::byte>(static_cast<std::byte*>(std::exchange(memory_, nullptr))), static_cast<std::size_t>(end),
          std::move(reservation_)};
}

}  // namespace penstock::spectro
