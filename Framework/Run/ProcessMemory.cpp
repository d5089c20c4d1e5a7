#include "Framework/Run/ProcessMemory.h"

#include <fstream>
#include <string>

namespace penstock::detail {
namespace {

std::uint64_t bytesInStatus(std::string_view key) {
  std::ifstream status("/proc/self/status");
  std::uint64_t kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == key) status >> kibibytes;
  }
  return kibibytes * 1024;
}

}  // namespace

std::uint64_t residentBytes() { return bytesInStatus("VmRSS:"); }

// getrusage would give the peak of the program that started this one, if that was higher.
std::uint64_t peakResidentBytes() { return bytesInStatus("VmHWM:"); }

}  // namespace penstock::detail
