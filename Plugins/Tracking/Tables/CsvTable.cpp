#include "Plugins/Tracking/Tables/CsvTable.h"

#include <csv.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <zlib.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <exception>
#include <memory>
#include <span>
#include <utility>

#include "Framework/Error.h"

namespace penstock::tracking {
namespace {

constexpr std::size_t longestRow = 1 << 16;
constexpr std::size_t mostRowsAboveHeader = 100;

// Hands libcsv's rows to `use(fields, number)` until that returns false. Rows count from 1, as in a spreadsheet.
class RowSplitter {
 public:
  using Use = std::function<bool(std::span<const std::string>, std::size_t)>;

  RowSplitter(char separator, Use use) : use_(std::move(use)) {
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
    std::string chunk(longestRow, '\0');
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
      tooLong_ = rows_ == rowsBefore && text.size() == longestRow;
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
  Use use_;
  std::vector<std::string> fields_;
  std::size_t count_ = 0;
  std::size_t rows_ = 0;
  int terminator_ = 0;  // of the latest row
  bool wanted_ = true;
  bool tooLong_ = false;
  std::exception_ptr failure_;
};

// "Hit ID" and "hit_id" are one name.
std::string plainName(std::string name) {
  name.erase(0, name.find_first_not_of("# \t"));
  name.erase(name.find_last_not_of(" \t") + 1);
  for (char& letter : name) {
    letter = letter == ' ' || letter == '-' ? '_' : static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return name;
}

std::string printable(std::string_view text) {
  std::string shown(text.substr(0, 40));
  std::ranges::replace_if(
      shown, [](unsigned char letter) { return letter < ' '; }, '?');
  return shown;
}

template <class Number>
bool parseAll(std::string_view text, Number& number) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t+"), text.size()));
  text = text.substr(0, text.find_last_not_of(" \t") + 1);
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), number);
  return status == std::errc() && end == text.data() + text.size();
}

}  // namespace

void CsvTable::Row::fail(std::string_view fault) const {
  throw Error(fmt::format("{}, row {}: {}", table_.path_.string(), number_, fault));
}

double CsvTable::Row::real(Column column) const {
  double value = 0;
  bool isNumber = parseAll(fields_[column], value);
  if (!isNumber && table_.separator_ != ',') {
    std::string withPoint = fields_[column];
    std::ranges::replace(withPoint, ',', '.');
    isNumber = parseAll(withPoint, value);
  }
  if (isNumber && std::abs(value) < 1e30) return value;
  fail(fmt::format("{} is '{}', but needs a finite number, with no unit or thousands separator", table_.names_[column],
                   printable(fields_[column])));
}

std::uint64_t CsvTable::Row::whole(Column column, std::uint64_t most) const {
  // A program that keeps integers as floats writes 7.0, and has lost digits once they pass 2^53. "7.000" may be 7000.
  std::string_view text = fields_[column];
  const bool wasFloat = text.ends_with(".0") || text.ends_with(".00") || text.ends_with(",0") || text.ends_with(",00");
  if (wasFloat) text = text.substr(0, text.find_last_of(".,"));
  std::uint64_t value = 0;
  if (parseAll(text, value) && value <= most && !(wasFloat && value >> 53 != 0)) return value;
  fail(fmt::format("{} is '{}', but needs a whole number from 0 to {}, in plain digits", table_.names_[column],
                   printable(fields_[column]), most));
}

CsvTable::CsvTable(std::filesystem::path path, const std::vector<std::string_view>& usualNames)
    : path_(std::move(path)) {
  std::ptrdiff_t mostFound = 0;
  for (const char separator : {',', ';', '\t'}) {
    RowSplitter(separator, [&](std::span<const std::string> fields, std::size_t number) {
      std::vector<std::string> names;
      std::ranges::transform(fields, std::back_inserter(names), plainName);
      const auto found = std::ranges::count_if(usualNames, [&](auto name) { return std::ranges::count(names, name); });
      if (found > mostFound) {
        mostFound = found;
        separator_ = separator;
        headerRow_ = number;
        names_ = std::move(names);
      }
      return number <= mostRowsAboveHeader;
    }).read(path_);
  }
  if (mostFound == 0) {
    throw Error(
        fmt::format("{} has no header with the columns {}; it must be UTF-8 text, with commas, semicolons or "
                    "tabs between the columns",
                    path_.string(), fmt::join(usualNames, ", ")));
  }
}

std::optional<CsvTable::Column> CsvTable::find(std::string_view name) const {
  const auto found = std::ranges::find(names_, name);
  if (found == names_.end()) return std::nullopt;
  if (std::ranges::count(names_, name) > 1) {
    throw Error(fmt::format("{} has two columns '{}'; remove one", path_.string(), name));
  }
  return found - names_.begin();
}

CsvTable::Column CsvTable::column(std::string_view name) const {
  if (const auto found = find(name)) return *found;
  std::vector<std::string> shown;
  std::ranges::transform(names_, std::back_inserter(shown), printable);
  throw Error(fmt::format("{} has no column '{}'; its columns are {}", path_.string(), name, fmt::join(shown, ", ")));
}

void CsvTable::forEachRow(const std::function<void(const Row&)>& use) const {
  const auto isEmpty = [](const std::string& field) { return field.find_first_not_of(" \t") == std::string::npos; };
  const auto named =
      static_cast<std::size_t>(std::find_if_not(names_.rbegin(), names_.rend(), isEmpty).base() - names_.begin());
  RowSplitter splitter(separator_, [&](std::span<const std::string> fields, std::size_t number) {
    if (number <= headerRow_ || std::ranges::all_of(fields, isEmpty)) return true;
    // A whole row that starts with # may be a spreadsheet's #N/A, and is no comment.
    if (fields[0].starts_with('#') && fields.size() < named) return true;
    const Row row(*this, fields.data(), number);
    if (fields.size() < named || !std::ranges::all_of(fields.subspan(named), isEmpty)) {
      row.fail(fmt::format("it has {} values, but the header names {}", fields.size(), named));
    }
    use(row);
    return true;
  });
  splitter.read(path_);
  if (const auto number = splitter.overlongRow()) {
    Row(*this, nullptr, *number)
        .fail(fmt::format("it is longer than {} bytes; look for an unclosed quote", longestRow));
  }
}

}  // namespace penstock::tracking
