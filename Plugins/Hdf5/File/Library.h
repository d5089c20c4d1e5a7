#pragma once

// HDF5's C interface, with exceptions and owners.

#include <hdf5.h>

#include <mutex>
#include <utility>

#include "Framework/Collection.h"

namespace penstock::hdf5 {

// HDF5 is seldom built thread-safe, so hold this for every call, and for the functions here and in Attributes.h.
[[nodiscard]] std::unique_lock<std::recursive_mutex> lockLibrary();

// With the library's own words for the cause.
[[noreturn]] void throwLibraryError();

template <class Result>
Result checked(Result result) {
  if (result < 0) throwLibraryError();
  return result;
}

// Owns any kind of identifier. Its destructor takes the lock.
class Handle {
 public:
  Handle() = default;
  explicit Handle(hid_t id) : id_(checked(id)) {}
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle();

  operator hid_t() const { return id_; }

 private:
  hid_t id_ = H5I_INVALID_HID;
};

// Of one number in memory.
hid_t nativeType(const Column& column);

}  // namespace penstock::hdf5
