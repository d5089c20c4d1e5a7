#pragma once

#include <optional>
#include <span>
#include <vector>

#include "Plugins/Spectro/Fits/Cfitsio.h"
#include "Plugins/Spectro/Fits/Gzip.h"

namespace penstock::spectro {

// Such as "[500, 7]".
std::string describeShape(const std::vector<long long>& shape);

// A FITS file, perhaps gzipped, of which one HDU is current. Every fault is an Error that names the file.
class FitsReader {
 public:
  explicit FitsReader(std::filesystem::path path, const JobInfo* job = nullptr);
  FitsReader(const FitsReader&) = delete;
  FitsReader& operator=(const FitsReader&) = delete;

  // Whether every HDU has checksums, and they hold.
  bool isIntact();

  // By EXTNAME.
  const std::vector<std::string>& names() const { return names_; }
  bool has(std::string_view name) const;
  void select(std::string_view name);
  // False if the file is whole and has no such HDU.
  bool selectIfPresent(std::string_view name);
  [[noreturn]] void fail(const std::string& problem) const;

  std::optional<std::string> text(const char* keyword) const;
  std::optional<double> optionalNumber(const char* keyword) const;
  double number(const char* keyword) const;
  int integer(const char* keyword, int least, int most) const;
  // DESI's keyword CAMERA, in lower case and without the stray quotes that its PSF files have; or empty.
  std::string camera() const;
  // All but those that describe the HDU's own structure, name and checksums.
  std::vector<std::string> cards() const;

  // Of an image, the slowest axis first. It may be tile-compressed.
  std::vector<long long> shape() const;
  // The smallest of CFITSIO's image types that holds every value, such as FLOAT_IMG.
  int imageType() const;
  template <class T>
  void readPixels(std::size_t first, std::span<T> values) const {
    readPixels(fitsType<T>, first, values.size(), values.data());
  }

  // Of a table. Rows count from 0.
  long long rows() const;
  bool hasColumn(const char* column) const;
  std::vector<int> columnIntegers(const char* column, long long firstRow, long long count) const;
  std::string cellText(const char* column, long long row) const;
  std::vector<double> cellNumbers(const char* column, long long row) const;
  // The header and the data of an extension that has only these rows.
  std::string tableOfRows(long long firstRow, long long count) const;

 private:
  struct Column {
    int number;
    long long repeat;
  };
  // HDUs count from 0. Returns CFITSIO's status.
  int moveTo(std::size_t hdu);
  void listHdus();
  void refuseEmptyTiles(long long headerStart) const;
  void check(int status, const std::string& action) const;
  void readPixels(int type, std::size_t first, std::size_t count, void* values) const;
  Column column(const char* name) const;

  std::filesystem::path path_;
  Inflated inflated_;
  void* inflatedStart_;  // CFITSIO keeps the address of this
  FitsHandle file_;
  std::vector<std::string> names_;
  std::string current_;
  bool endsInHeader_ = false;
};

}  // namespace penstock::spectro
