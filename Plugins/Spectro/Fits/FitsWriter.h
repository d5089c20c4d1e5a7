#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "Plugins/Spectro/Fits/Allocated.h"
#include "Plugins/Spectro/Fits/Cfitsio.h"

namespace penstock::spectro {

// A whole FITS file, in memory.
struct FitsFile {
  std::shared_ptr<const std::byte> start;
  std::size_t size = 0;
  std::shared_ptr<void> reservation;

  std::span<const std::byte> bytes() const { return {start.get(), size}; }
};

// Builds one, HDU by HDU, with checksums.
class FitsWriter {
 public:
  explicit FitsWriter(std::size_t expectedBytes = 0, const JobInfo* job = nullptr);
  FitsWriter(const FitsWriter&) = delete;
  FitsWriter& operator=(const FitsWriter&) = delete;
  ~FitsWriter();

  // `type` is one of CFITSIO's, such as FLOAT_IMG. The shape has its slowest axis first.
  void beginImage(const char* name, int type, std::vector<long long> shape);
  // Of 16-bit integers, with a Rice-coded tile for each row.
  void beginCompressedImage(const char* name, std::vector<long long> shape);
  // Goes on from the pixels written before, converting them to the image's type.
  template <class T>
  void addPixels(std::span<const T> values) {
    addPixels(fitsType<T>, values.size(), values.data());
  }

  struct Column {
    std::string name;
    std::string form;
  };
  void beginTable(const char* name, std::vector<Column> columns);
  // Columns and rows count from 0.
  void setCell(int column, long long row, std::string text);
  void setCell(int column, long long row, std::span<const double> numbers);

  // To the current HDU, before its data. A keyword replaces one of the same name.
  void addCards(const std::vector<std::string>& cards);
  void addKeyword(const char* keyword, const char* text);
  void addKeyword(const char* keyword, double number);
  void addKeyword(const char* keyword, int number);

  // An extension as FitsReader::tableOfRows gives it.
  void addWholeHdu(std::string_view bytes);

  FitsFile finish();

 private:
  void addPixels(int type, std::size_t count, const void* values);
  void setChecksums(const std::string& ofData = "0", const char* ofHdu = "0000000000000000");
  void addUpHdu();
  void check() const;

  std::shared_ptr<void> reservation_;
  void* memory_;  // CFITSIO keeps the addresses of these two
  std::size_t room_;
  FitsHandle file_;
  long long pixels_ = 0;
  int status_ = 0;
};

}  // namespace penstock::spectro
