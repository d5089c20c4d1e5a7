#pragma once

#include "Plugins/Linalg/Arrays/Npy.h"
#include "test/Plugins/Linalg/Matrices.h"

namespace penstock::linalg {

// A version 1 file with any header.
inline std::string npyBytes(const std::string& header, const std::string& numbers) {
  const std::string length{static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)};
  return std::string("\x93NUMPY\x01\x00", 8) + length + header + numbers;
}

inline std::string npyHeader(const std::string& type, const std::string& shape, bool isFortran = false) {
  return "{'descr': '" + type + "', 'fortran_order': " + (isFortran ? "True" : "False") + ", 'shape': " + shape +
         ", }\n";
}

inline std::string bytesOf(const Array& array) { return {array.view.as<char>(), array.bytes()}; }

// A folder of NumPy files.
class NpyFolder : public test::TempDirectory {
 public:
  std::string at(const std::string& name) const { return path() / name; }
  Array load(const std::string& name) const { return NpyFile(at(name)).array(); }
  std::string save(const std::string& name, const Array& array) const {
    std::filesystem::remove(at(name));
    OutputFile file(at(name));
    writeNpy(file, array);
    file.commit();
    return at(name);
  }
  std::ptrdiff_t files() const { return std::distance(std::filesystem::directory_iterator(path()), {}); }
};

}  // namespace penstock::linalg
