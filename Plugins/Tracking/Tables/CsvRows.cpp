#include "Plugins/Tracking/Tables/CsvRows.h"

#include <fmt/format.h>
#include <zlib.h>
#if PENSTOCK_WITH_LIBCSV
#include <csv.h>
#endif

#include <exception>
#include <memory>
#include <utility>
#include <vector>

#include "Framework/Error.h"

namespace penstock::tracking {
#if PENSTOCK_WITH_LIBCSV
namespace {

class RowSplitter {
 public:
  RowSplitter(char separator, CsvRowUse use) : use_(std::move(use)) {
    csv_init(&parser_, CSV_REPALL_NL);
    csv_set_delim(&parser_, separator);
    csv_set_space_func(&parser_, [](unsigned char letter) -> int { return letter == ' '; });
  }
  RowSplitter(const RowSplitter&) = delete;
  RowSplitter& operator=(const RowSplitter&) = delete;
  ~RowSplitter() { csv_free(&parser_); }

  void read(const std::filesystem::path& path) {
    const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
    if (!file) throwFileError("open", path, "check the path");
    std::string chunk(longestCsvRow, '\0');
    for (bool isFirst = true; wanted_ && !tooLong_; isFirst = false) {
      const int length = gzread(file.get(), chunk.data(), chunk.size());
      int status = Z_OK;
      const char* cause = gzerror(file.get(), &status);
      if (status != Z_OK) throw Error(fmt::format("cannot read {}; check that it is a whole CSV file", cause));
      if (length == 0) csv_fini(&parser_, takeField, takeRow, this);
      std::string_view text(chunk.data(), length);
      if (isFirst && text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
      const std::size_t rowsBefore = rows_;
      csv_parse(&parser_, text.data(), text.size(), takeField, takeRow, this);
      if (failure_) std::rethrow_exception(failure_);
      if (length == 0) return;
      tooLong_ = rows_ == rowsBefore && text.size() == longestCsvRow;
    }
  }

  std::optional<std::size_t> overlongRow() const {
    return tooLong_ && wanted_ ? std::optional(rows_ + 1) : std::nullopt;
  }

 private:
  static void takeField(void* text, std::size_t length, void* splitter) {
    auto& self = *static_cast<RowSplitter*>(splitter);
    if (self.count_ == self.fields_.size()) self.fields_.emplace_back();
    self.fields_[self.count_++].assign(static_cast<const char*>(text), length);
  }

  // No exception may pass through the C library.
  static void takeRow(int terminator, void* splitter) {
    auto& self = *static_cast<RowSplitter*>(splitter);
    const bool followsReturn = std::exchange(self.terminator_, terminator) == '\r';
    if (followsReturn && terminator == '\n' && self.count_ == 0) return;
    ++self.rows_;
    try {
      self.wanted_ = self.wanted_ && self.use_({self.fields_.data(), self.count_}, self.rows_);
    } catch (...) {
      self.failure_ = std::current_exception();
      self.wanted_ = false;
    }
    self.count_ = 0;
  }

  csv_parser parser_{};
  CsvRowUse use_;
  std::vector<std::string> fields_;
  std::size_t count_ = 0;
  std::size_t rows_ = 0;
  int terminator_ = 0;  // of the latest row
  bool wanted_ = true;
  bool tooLong_ = false;
  std::exception_ptr failure_;
};

}  // namespace

std::optional<std::size_t> splitCsvRows(const std::filesystem::path& path, char separator, const CsvRowUse& use) {
  RowSplitter splitter(separator, use);
  splitter.read(path);
  return splitter.overlongRow();
}
#else
std::optional<std::size_t> splitCsvRows(const std::filesystem::path& path, char /*separator*/,
                                        const CsvRowUse& /*use*/) {
  throw Error(fmt::format("cannot read '{}': this Penstock was built without libcsv; see docs/using/install.md",
                          path.string()));
}
#endif

}  // namespace penstock::tracking
