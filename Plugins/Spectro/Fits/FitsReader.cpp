#include "Plugins/Spectro/Fits/FitsReader.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <map>

#include "Framework/Error.h"

namespace penstock::spectro {
namespace {

constexpr std::size_t cardLength = FLEN_CARD - 1;

std::string withoutPadding(std::string_view text) {
  return std::string(text.substr(0, text.find_last_not_of(' ') + 1));
}

bool describesStructure(std::string card) {
  card.resize(cardLength, ' ');
  const int kind = fits_get_keyclass(card.data());
  return kind == TYP_STRUC_KEY || kind == TYP_CMPRS_KEY || kind == TYP_SCAL_KEY || kind == TYP_NULL_KEY ||
         kind == TYP_CKSUM_KEY || card.starts_with("EXTNAME ");
}

}  // namespace

std::string describeShape(const std::vector<long long>& shape) {
  std::string text;
  for (const long long length : shape) text += (text.empty() ? "" : ", ") + std::to_string(length);
  return "[" + text + "]";
}

FitsReader::FitsReader(std::filesystem::path path, const JobInfo* job)
    : path_(std::move(path)), inflated_(inflateIfGzipped(path_, job)), inflatedStart_(inflated_.bytes.get()) {
  if (fits_is_reentrant() == 0) throw Error("this CFITSIO is not thread-safe; build it with --enable-reentrant");
  fitsfile* opened = nullptr;
  int status = 0;
  if (inflated_.bytes) {
    fits_open_memfile(&opened, "inflated", READONLY, &inflatedStart_, &inflated_.size, 0, nullptr, &status);
  } else if (std::ifstream(path_).peek() != 'S') {
    fail("it is not a FITS file, plain or gzipped");
  } else {
    fits_open_diskfile(&opened, std::filesystem::absolute(path_).c_str(), READONLY, &status);
  }
  if (status != 0)
    fail(fmt::format("it is not a FITS file, or is truncated in its first header ({})", describeStatus(status)));
  file_.reset(opened);
  listHdus();
}

// PCOUNT includes any gap between a table's rows and its heap, but CFITSIO adds that gap again. It would then look for
// the next HDU in the wrong place.
int FitsReader::moveTo(std::size_t hdu) {
  int type = 0;
  int status = 0;
  if (fits_movabs_hdu(file_.get(), static_cast<int>(hdu) + 1, &type, &status) != 0) return status;
  if (type != BINARY_TBL || !text("THEAP")) return 0;
  FITSfile& state = *file_->Fptr;
  constexpr long long block = fitsBlock;
  const long long bytes =
      state.rowlength * state.numrows + static_cast<long long>(std::clamp(number("PCOUNT"), 0.0, 1e18));
  state.headstart[hdu + 1] = state.datastart + (bytes + block - 1) / block * block;
  return 0;
}

void FitsReader::listHdus() {
  const auto size = static_cast<long long>(inflated_.bytes ? inflated_.size : std::filesystem::file_size(path_));
  for (long long end = 0; end < size;) {
    refuseEmptyTiles(end);
    int status = 0;
    endsInHeader_ = moveTo(names_.size()) != 0;
    if (endsInHeader_) return;
    std::string name = text("EXTNAME").value_or("");
    std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::toupper(letter); });
    names_.push_back(name);
    const long long start = end;
    check(fits_get_hduaddrll(file_.get(), nullptr, nullptr, &end, &status), "find the end of an HDU");
    if (end > start && end <= size) continue;
    fail(fmt::format("it is truncated: HDU {} ({}) ends at byte {}, but there are only {}. Copy it again",
                     names_.size() - 1, name, end, size));
  }
}

// CFITSIO divides by these sizes as soon as it reaches their header, so they are read without it.
void FitsReader::refuseEmptyTiles(long long headerStart) const {
  std::ifstream file;
  if (!inflated_.bytes) file.open(path_, std::ios::binary);
  file.seekg(headerStart);
  std::string card(cardLength, ' ');
  bool hasBlocks = false;
  for (std::size_t start = headerStart; !card.starts_with("END     "); start += cardLength) {
    if (inflated_.bytes ? start + cardLength > inflated_.size : !file.read(card.data(), cardLength)) return;
    if (inflated_.bytes) card.assign(inflated_.bytes.get() + start, cardLength);
    constexpr std::size_t valueStart = 10;
    hasBlocks = hasBlocks || (card.starts_with("ZCMPTYPE") && card.find("RICE") != std::string::npos);
    const bool isSize =
        card.starts_with("ZTILE") || card.starts_with("ZNAXIS") || (hasBlocks && card.starts_with("ZVAL1 "));
    if (isSize && !(std::atof(&card[valueStart]) >= 1))
      fail(fmt::format("HDU {} is damaged: it has the card '{}'", names_.size(), withoutPadding(card)));
  }
}

bool FitsReader::isIntact() {
  for (std::size_t hdu = 0; hdu < names_.size(); ++hdu) {
    int dataVerdict = 0;
    int hduVerdict = 0;
    int status = moveTo(hdu);
    if (fits_verify_chksum(file_.get(), &dataVerdict, &hduVerdict, &status) != 0 || hduVerdict != 1) return false;
  }
  return !endsInHeader_;
}

bool FitsReader::has(std::string_view name) const { return std::ranges::find(names_, name) != names_.end(); }

void FitsReader::select(std::string_view name) {
  current_.clear();
  if (!has(name)) {
    std::string present;
    for (const std::string& other : names_) present += (present.empty() ? "'" : ", '") + other + "'";
    fail(fmt::format("it has no HDU named {}, only {}{}", name, present,
                     endsInHeader_ ? "; after those it is truncated or damaged" : ""));
  }
  current_ = name;
  check(moveTo(std::ranges::find(names_, name) - names_.begin()), "read the header");
}

bool FitsReader::selectIfPresent(std::string_view name) {
  if (!has(name) && !endsInHeader_) return false;
  select(name);
  return true;
}

void FitsReader::fail(const std::string& problem) const {
  throw Error(fmt::format("'{}'{}{}: {}", path_.string(), current_.empty() ? "" : ", HDU ", current_, problem));
}

void FitsReader::check(int status, const std::string& action) const {
  if (status != 0) fail(fmt::format("cannot {} ({})", action, describeStatus(status)));
}

std::optional<std::string> FitsReader::text(const char* keyword) const {
  char* value = nullptr;
  int status = 0;
  fits_read_key_longstr(file_.get(), keyword, &value, nullptr, &status);
  const Allocated<char> owner(value);
  return status == 0 && value != nullptr ? std::optional(withoutPadding(value)) : std::nullopt;
}

std::optional<double> FitsReader::optionalNumber(const char* keyword) const {
  double value = 0;
  int status = 0;
  if (fits_read_key_dbl(file_.get(), keyword, &value, nullptr, &status) == KEY_NO_EXIST) return std::nullopt;
  check(status, fmt::format("read the keyword {} as a number", keyword));
  return value;
}

double FitsReader::number(const char* keyword) const {
  const std::optional<double> value = optionalNumber(keyword);
  if (!value) fail(fmt::format("the keyword {} is missing", keyword));
  return *value;
}

int FitsReader::integer(const char* keyword, int least, int most) const {
  const double value = number(keyword);
  if (value >= least && value <= most && value == std::floor(value)) return static_cast<int>(value);
  fail(fmt::format("{} is {}, but must be a whole number from {} to {}", keyword, value, least, most));
}

std::string FitsReader::camera() const {
  std::string name;
  for (const unsigned char letter : text("CAMERA").value_or("")) {
    if (std::isalnum(letter) != 0) name += static_cast<char>(std::tolower(letter));
  }
  return name;
}

std::vector<std::string> FitsReader::cards() const {
  char* start = nullptr;
  int count = 0;
  int status = 0;
  check(fits_convert_hdr2str(file_.get(), 0, nullptr, 0, &start, &count, &status), "read the header");
  const Allocated<char> owner(start);
  std::vector<std::string> kept;
  for (std::string_view rest(start); rest.size() >= cardLength; rest.remove_prefix(cardLength)) {
    std::string card = withoutPadding(rest.substr(0, cardLength));
    if (!card.empty() && !describesStructure(card)) kept.push_back(std::move(card));
  }
  return kept;
}

// A cell finds its place in the heap from the heap's start, so the heap is kept whole.
std::string FitsReader::tableOfRows(long long firstRow, long long count) const {
  char* start = nullptr;
  std::size_t size = 0;
  std::FILE* stream = open_memstream(&start, &size);
  if (stream == nullptr) throw std::bad_alloc();
  int status = 0;
  fits_write_hdu(file_.get(), stream, &status);
  std::fclose(stream);
  const Allocated<char> owner(start);
  long long header = 0;
  long long data = 0;
  check(fits_get_hduaddrll(file_.get(), &header, &data, nullptr, &status), "read it");

  const std::string_view whole(start, size);
  const std::string_view body = whole.substr(data - header);
  const auto rowBytes = static_cast<std::size_t>(number("NAXIS1"));
  const auto allRows = static_cast<double>(rowBytes * rows());
  const double heapStart = optionalNumber("THEAP").value_or(allRows);
  const double heapEnd = allRows + number("PCOUNT");
  if (heapStart < allRows || heapStart > heapEnd || heapEnd > static_cast<double>(body.size()))
    fail("it is damaged: THEAP and PCOUNT put the heap outside the data");
  const std::string_view kept = body.substr(firstRow * rowBytes, count * rowBytes);
  const std::string_view heap =
      body.substr(0, static_cast<std::size_t>(heapEnd)).substr(static_cast<std::size_t>(heapStart));

  std::string table(whole.substr(0, data - header));
  const std::map<std::string, std::size_t> sizes{{"NAXIS2", count}, {"PCOUNT", heap.size()}, {"THEAP", kept.size()}};
  for (std::size_t card = 0; card < table.size(); card += cardLength) {
    if (const auto found = sizes.find(withoutPadding(table.substr(card, 8))); found != sizes.end())
      table.replace(card, cardLength, fmt::format("{:8}= {:20}{:50}", found->first, found->second, ""));
  }
  table.append(kept).append(heap);
  table.resize((table.size() + fitsBlock - 1) / fitsBlock * fitsBlock, text("XTENSION") == "TABLE" ? ' ' : '\0');
  return table;
}

std::vector<long long> FitsReader::shape() const {
  int axes = 0;
  int status = 0;
  if (fits_get_img_dim(file_.get(), &axes, &status) != 0) fail("it is not an image");
  std::vector<long long> lengths(axes);
  check(fits_get_img_sizell(file_.get(), axes, lengths.data(), &status), "read the image's size");
  return {lengths.rbegin(), lengths.rend()};
}

int FitsReader::imageType() const {
  int type = 0;
  int status = 0;
  check(fits_get_img_equivtype(file_.get(), &type, &status), "read the image's type");
  return type;
}

void FitsReader::readPixels(int type, std::size_t first, std::size_t count, void* values) const {
  int status = 0;
  // Integers and quantised tiles stand for NaN by a number, which is only translated on request.
  float singleNan = NAN;
  double doubleNan = NAN;
  void* undefined = nullptr;
  if ((type == TFLOAT || type == TDOUBLE) && (fits_is_compressed_image(file_.get(), &status) != 0 || text("BLANK")))
    undefined = type == TFLOAT ? static_cast<void*>(&singleNan) : &doubleNan;
  int anyUndefined = 0;
  fits_read_img(file_.get(), type, static_cast<long long>(first) + 1, static_cast<long long>(count), undefined, values,
                &anyUndefined, &status);
  check(status, "read the pixels, so the file is damaged");
}

long long FitsReader::rows() const {
  long long count = 0;
  int status = 0;
  if (fits_get_num_rowsll(file_.get(), &count, &status) != 0) fail("it is not a table");
  return count;
}

FitsReader::Column FitsReader::column(const char* name) const {
  Column found{};
  int status = 0;
  if (fits_get_colnum(file_.get(), CASEINSEN, std::string(name).data(), &found.number, &status) != 0)
    fail(fmt::format("it has no column {}", name));
  long long width = 0;  // CFITSIO sets it for an ASCII table even if it is not asked for
  check(fits_get_coltypell(file_.get(), found.number, nullptr, &found.repeat, &width, &status), "read a column's type");
  return found;
}

bool FitsReader::hasColumn(const char* name) const {
  int number = 0;
  int status = 0;
  return fits_get_colnum(file_.get(), CASEINSEN, std::string(name).data(), &number, &status) == 0;
}

std::vector<int> FitsReader::columnIntegers(const char* name, long long firstRow, long long count) const {
  std::vector<int> values(count);
  int status = 0;
  fits_read_col_int(file_.get(), column(name).number, firstRow + 1, 1, count, 0, values.data(), nullptr, &status);
  check(status, fmt::format("read {} as whole numbers", name));
  return values;
}

std::string FitsReader::cellText(const char* name, long long row) const {
  const Column found = column(name);
  int width = 0;
  int status = 0;
  fits_get_col_display_width(file_.get(), found.number, &width, &status);
  std::string value(std::max<long long>(width, found.repeat) + FLEN_VALUE, '\0');
  char* start = value.data();
  fits_read_col_str(file_.get(), found.number, row + 1, 1, 1, nullptr, &start, nullptr, &status);
  check(status, fmt::format("read {} in row {}", name, row));
  return withoutPadding(value.c_str());
}

std::vector<double> FitsReader::cellNumbers(const char* name, long long row) const {
  const Column found = column(name);
  std::vector<double> values(found.repeat);
  int status = 0;
  fits_read_col_dbl(file_.get(), found.number, row + 1, 1, found.repeat, 0, values.data(), nullptr, &status);
  check(status, fmt::format("read {} in row {}", name, row));
  return values;
}

}  // namespace penstock::spectro
