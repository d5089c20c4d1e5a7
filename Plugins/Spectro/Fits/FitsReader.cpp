#include "Plugins/Spectro/Fits/FitsReader.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <fstream>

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

void FitsReader::listHdus() {
  const auto size = static_cast<long long>(inflated_.bytes ? inflated_.size : std::filesystem::file_size(path_));
  for (long long end = 0; end < size;) {
    refuseEmptyTiles(end);
    int status = 0;
    endsInHeader_ = fits_movabs_hdu(file_.get(), static_cast<int>(names_.size()) + 1, nullptr, &status) != 0;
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
  for (int number = 1; number <= std::ssize(names_); ++number) {
    int dataVerdict = 0;
    int hduVerdict = 0;
    int status = 0;
    fits_movabs_hdu(file_.get(), number, nullptr, &status);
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
  int status = 0;
  const auto number = static_cast<int>(std::ranges::find(names_, name) - names_.begin());
  check(fits_movabs_hdu(file_.get(), number + 1, nullptr, &status), "read the header");
}

void FitsReader::fail(const std::string& problem) const {
  throw Error(fmt::format("'{}'{}{}: {}", path_.string(), current_.empty() ? "" : ", HDU ", current_, problem));
}

void FitsReader::check(int status, const std::string& action) const {
  if (status != 0) fail(fmt::format("cannot {} ({})", action, describeStatus(status)));
}

std::optional<std::string> FitsReader::text(const char* keyword) const {
  char value[FLEN_VALUE] = {};
  int status = 0;
  if (fits_read_key_str(file_.get(), keyword, value, nullptr, &status) != 0) return std::nullopt;
  return withoutPadding(value);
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

std::string FitsReader::wholeHdu() const {
  char* start = nullptr;
  std::size_t size = 0;
  std::FILE* stream = open_memstream(&start, &size);
  if (stream == nullptr) throw std::bad_alloc();
  int status = 0;
  fits_write_hdu(file_.get(), stream, &status);
  std::fclose(stream);
  const Allocated<char> owner(start);
  check(status, "read it");
  return {start, size};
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
  check(fits_get_coltypell(file_.get(), found.number, nullptr, &found.repeat, nullptr, &status),
        "read a column's type");
  return found;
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
