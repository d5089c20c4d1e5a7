#pragma once

// NumPy's .npy files, in versions 1 to 3.

#include <filesystem>
#include <span>

#include "Framework/OutputFile.h"
#include "Plugins/Linalg/Arrays/Array.h"

namespace penstock::linalg {

// A file mapped for reading. All faults are Errors that name it.
class NpyFile {
 public:
  explicit NpyFile(const std::filesystem::path& path);

  const std::vector<std::int64_t>& shape() const { return shape_; }
  // Says what the file should have held, and what it does.
  [[noreturn]] void refuse(const std::string& wanted) const;

  // These throw unless the numbers are float32 or float64. Those in the other byte order are copied and turned.
  Precision precision() const;
  // A vector or a matrix.
  Array array() const;
  // Of any shape, with the words from one index to the next along each axis.
  std::shared_ptr<std::byte> nativeNumbers() const;
  std::vector<std::int64_t> strides() const;

  // A vector of bool, int8 or uint8.
  std::vector<std::uint8_t> flags() const;

 private:
  // All the numbers, once it is sure that the file holds them.
  std::span<std::byte> numbers(std::size_t numberBytes) const;

  std::string name_;
  std::shared_ptr<std::byte> mapping_;
  std::span<std::byte> data_;
  std::string type_;  // such as <f8
  bool isFortranOrder_ = false;
  std::vector<std::int64_t> shape_;
};

bool isNpy(const std::filesystem::path& path);

// `type` is such as "f4" or "i4"; the numbers follow in this machine's byte order.
void writeNpyHeader(OutputFile& file, std::string_view type, const std::vector<std::int64_t>& shape, Order order);
void writeNpy(OutputFile& file, const Array& array);

constexpr std::string_view npyTypeOf(Precision precision) { return precision == Precision::Float32 ? "f4" : "f8"; }

}  // namespace penstock::linalg
