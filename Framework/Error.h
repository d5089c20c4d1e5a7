#pragma once

#include <stdexcept>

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

}  // namespace penstock
