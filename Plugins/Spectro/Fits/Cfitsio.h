#pragma once

#include <fitsio.h>

#include <memory>
#include <string>

namespace penstock::spectro {

inline constexpr std::size_t fitsBlock = 2880;

struct CloseFits {
  void operator()(fitsfile* file) const {
    int ignored = 0;
    fits_close_file(file, &ignored);
  }
};
using FitsHandle = std::unique_ptr<fitsfile, CloseFits>;

inline std::string describeStatus(int status) {
  char text[FLEN_STATUS];
  fits_get_errstatus(status, text);
  return text;
}

// CFITSIO's number for a type in memory.
template <class T>
inline constexpr int fitsType = 0;
template <>
inline constexpr int fitsType<short> = TSHORT;
template <>
inline constexpr int fitsType<long long> = TLONGLONG;
template <>
inline constexpr int fitsType<float> = TFLOAT;
template <>
inline constexpr int fitsType<double> = TDOUBLE;

}  // namespace penstock::spectro
