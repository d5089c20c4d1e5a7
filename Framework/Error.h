#pragma once

#include <filesystem>
#include <stdexcept>
#include <string_view>

namespace penstock {

// Ends the job with exit status 1. Say what is wrong, where, and what to try; the framework adds event and module.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A fault in the command line or the job file: exit status 2.
class UsageError : public Error {
 public:
  using Error::Error;
};

// The device can do no more work, for any slot.
class DeviceFault : public Error {
 public:
  using Error::Error;
};

// After a failed system call: throws Error("cannot ACTION 'PATH': the cause in errno; ADVICE"). Without advice of its
// own, a failure to create or write gets what suits the cause.
[[noreturn]] void throwFileError(std::string_view action, const std::filesystem::path& path,
                                 std::string_view advice = {});

}  // namespace penstock
