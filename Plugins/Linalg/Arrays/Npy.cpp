#include "Plugins/Linalg/Arrays/Npy.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/mman.h>

#include <bit>
#include <charconv>
#include <utility>

#include "Framework/Error.h"
#include "Framework/File.h"
#include "Framework/Parallel.h"

namespace penstock::linalg {
namespace {

constexpr std::string_view npyMagic = "\x93NUMPY";
constexpr char nativeOrder = std::endian::native == std::endian::little ? '<' : '>';

std::string shapeText(const std::vector<std::int64_t>& shape) {
  return fmt::format("({}{})", fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
}

std::span<std::byte> mapForReading(const std::string& name) {
  const File file(name, O_RDONLY);
  const std::size_t size = file.size();
  if (size == 0) throw Error(fmt::format("cannot read '{}': it is empty", name));
  void* mapping = mmap(nullptr, size, PROT_READ, MAP_SHARED, file.descriptor(), 0);
  if (mapping == MAP_FAILED) throwFileError("map", name);
  return {static_cast<std::byte*>(mapping), size};
}

// The header is a Python dictionary, such as {'descr': '<f8', 'fortran_order': False, 'shape': (3, 4), }
class HeaderReader {
 public:
  HeaderReader(std::string_view text, std::string name) : rest_(text), name_(std::move(name)) {}

  bool accept(std::string_view word) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    const bool found = rest_.starts_with(word);
    if (found) rest_.remove_prefix(word.size());
    return found;
  }

  void expect(bool isRight) const {
    if (!isRight) throw Error(fmt::format("'{}' has a damaged header; write it again with numpy.save", name_));
  }

  // Calls `item` for each one up to the closing bracket.
  void list(std::string_view opening, std::string_view closing, const std::function<void()>& item) {
    expect(accept(opening));
    while (!accept(closing)) {
      item();
      if (!accept(",")) return expect(accept(closing));
    }
  }

  std::string text() {
    const bool isSingle = accept("'");
    expect(isSingle || accept("\""));
    const std::string_view word = rest_.substr(0, rest_.find(isSingle ? '\'' : '"'));
    expect(word.size() < rest_.size() &&
           std::ranges::all_of(word, [](char letter) { return letter >= ' ' && letter <= '~'; }));
    rest_.remove_prefix(word.size() + 1);
    return std::string(word);
  }

  std::int64_t length() {
    accept("");
    std::int64_t value = 0;
    const auto [end, status] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    expect(status == std::errc{} && value >= 0);
    rest_.remove_prefix(end - rest_.data());
    accept("L");  // as Python 2 wrote it
    return value;
  }

 private:
  std::string_view rest_;
  std::string name_;
};

}  // namespace

NpyFile::NpyFile(const std::filesystem::path& path) : name_(path.string()) {
  const std::span<std::byte> bytes = mapForReading(name_);
  mapping_.reset(bytes.data(), [size = bytes.size()](std::byte* unused) { munmap(unused, size); });
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (!text.starts_with(npyMagic)) throw Error(fmt::format("'{}' is not a .npy file; write it with numpy.save", name_));
  const auto byteAt = [&](std::size_t index) -> std::size_t {
    if (index >= bytes.size()) throw Error(fmt::format("'{}' is too short: it ends inside its header", name_));
    return std::to_integer<std::size_t>(bytes[index]);
  };
  const std::size_t version = byteAt(6);
  if (version < 1 || version > 3) {
    throw Error(fmt::format("'{}' has version {} of the .npy format; versions 1 to 3 can be read", name_, version));
  }
  const std::size_t start = version == 1 ? 10 : 12;
  std::size_t length = 0;
  for (std::size_t index = start; index-- > 8;) length = length << 8 | byteAt(index);
  byteAt(start + length - 1);
  data_ = bytes.subspan(start + length);

  HeaderReader reader(text.substr(start, length), name_);
  std::vector<std::string> keys;
  reader.list("{", "}", [&] {
    const std::string key = keys.emplace_back(reader.text());
    reader.expect(reader.accept(":"));
    if (key == "descr") {
      if (reader.accept("[")) throw Error(fmt::format("'{}' holds records, not plain numbers; save one field", name_));
      type_ = reader.text();
    } else if (key == "fortran_order") {
      isFortranOrder_ = reader.accept("True");
      reader.expect(isFortranOrder_ || reader.accept("False"));
    } else {
      reader.list("(", ")", [&] { shape_.push_back(reader.length()); });
    }
  });
  std::ranges::sort(keys);
  reader.expect(keys == std::vector<std::string>{"descr", "fortran_order", "shape"});
}

void NpyFile::refuse(const std::string& wanted) const {
  throw Error(fmt::format("'{}' must hold {}, but it has the shape {} and the type {}", name_, wanted,
                          shapeText(shape_), type_));
}

Precision NpyFile::precision() const {
  for (const Precision precision : {Precision::Float32, Precision::Float64}) {
    const std::string type(npyTypeOf(precision));
    if (type_ == "<" + type || type_ == ">" + type || type_ == "=" + type) return precision;
  }
  refuse("float32 or float64 numbers (convert it with astype)");
}

std::span<std::byte> NpyFile::numbers(std::size_t numberBytes) const {
  // A product that overflows is refused even if another length is zero, as NumPy refuses it.
  std::int64_t bytes = static_cast<std::int64_t>(numberBytes);
  for (const std::int64_t length : shape_) {
    if (__builtin_mul_overflow(bytes, std::max<std::int64_t>(length, 1), &bytes)) refuse("fewer than 2^63 bytes");
  }
  if (std::ranges::count(shape_, 0) > 0) bytes = 0;
  if (std::cmp_less_equal(bytes, data_.size())) return data_.first(bytes);
  throw Error(fmt::format("'{}' is too short: the shape {} needs {} bytes after the header, and it has {}", name_,
                          shapeText(shape_), bytes, data_.size()));
}

std::shared_ptr<std::byte> NpyFile::nativeNumbers() const {
  const std::size_t word = wordBytes(precision());
  const std::span<std::byte> stored = numbers(word);
  const bool isTurned = type_[0] != '=' && type_[0] != nativeOrder;
  if (!isTurned && reinterpret_cast<std::uintptr_t>(stored.data()) % word == 0) return {mapping_, stored.data()};
  std::shared_ptr<std::byte> copy = allocateZeros(stored.size());
  constexpr std::size_t piece = std::size_t{1} << 20;
  const std::size_t turn = isTurned ? word - 1 : 0;
  parallelFor((stored.size() + piece - 1) / piece, [&, to = copy.get()](std::size_t task) {
    const std::size_t end = std::min(stored.size(), (task + 1) * piece);
    for (std::size_t index = task * piece; index < end; ++index) to[index] = stored[index ^ turn];
  });
  return copy;
}

std::vector<std::int64_t> NpyFile::strides() const {
  std::vector<std::int64_t> strides(shape_.size());
  std::int64_t words = 1;
  for (std::size_t step = 0; step < shape_.size(); ++step) {
    const std::size_t axis = isFortranOrder_ ? step : shape_.size() - 1 - step;
    strides[axis] = std::exchange(words, words * shape_[axis]);
  }
  return strides;
}

Array NpyFile::array() const {
  if (shape_.empty() || shape_.size() > 2) refuse("a matrix or a vector");
  const bool isVector = shape_.size() == 1;
  Array array{fmt::format("'{}'", name_), nativeNumbers(), {}, isVector};
  array.view = {array.storage.get(),
                shape_[0],
                isVector ? 1 : shape_[1],
                0,
                isFortranOrder_ || isVector ? Order::ByColumn : Order::ByRow,
                precision()};
  array.view.leading = std::max<std::int64_t>(1, array.view.lineLength());
  return array;
}

std::vector<std::uint8_t> NpyFile::flags() const {
  const bool isByte = type_.ends_with("b1") || type_.ends_with("u1") || type_.ends_with("i1");
  if (shape_.size() != 1 || !isByte) refuse("a vector of bool, int8 or uint8");
  const auto* first = reinterpret_cast<const std::uint8_t*>(numbers(1).data());
  return {first, first + shape_[0]};
}

bool isNpy(const std::filesystem::path& path) {
  const File file(path, O_RDONLY);
  std::string start(std::min<std::size_t>(file.size(), npyMagic.size()), ' ');
  file.readAt(0, std::as_writable_bytes(std::span(start)));
  return start == npyMagic;
}

void writeNpyHeader(OutputFile& file, std::string_view type, const std::vector<std::int64_t>& shape, Order order) {
  constexpr std::size_t alignment = 64;
  constexpr std::size_t preamble = npyMagic.size() + 4;
  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': {}, 'shape': {}, }}", nativeOrder, type,
                                   order == Order::ByColumn && shape.size() > 1 ? "True" : "False", shapeText(shape));
  header.append(alignment - 1 - (preamble + header.size()) % alignment, ' ').push_back('\n');
  file.write(npyMagic);
  file.write(std::string{1, 0, static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)});
  file.write(header);
}

void writeNpy(OutputFile& file, const Array& array) {
  std::vector<std::int64_t> shape{array.view.rows};
  if (!array.isVector) shape.push_back(array.view.columns);
  writeNpyHeader(file, npyTypeOf(array.view.precision), shape, array.view.order);
  file.write({array.view.data, array.bytes()});
}

}  // namespace penstock::linalg
