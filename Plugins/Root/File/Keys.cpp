#include "Plugins/Root/File/Keys.h"

#include <array>

#include "Framework/Error.h"

namespace penstock::root {
namespace {

// A key or a directory with a greater version has addresses of 8 bytes, not 4.
constexpr std::uint64_t lastSmallVersion = 1000;

std::uint64_t bigEndianAt(const File& file, std::uint64_t address, std::size_t bytes) {
  std::array<std::byte, sizeof(std::uint64_t)> digits{};
  file.readAt(address, std::span(digits).first(bytes));
  std::uint64_t value = 0;
  for (std::size_t at = 0; at < bytes; ++at) value = value << 8 | std::to_integer<std::uint64_t>(digits[at]);
  return value;
}

std::size_t addressBytes(const File& file, std::uint64_t versionAt) {
  return bigEndianAt(file, versionAt, 2) > lastSmallVersion ? 8 : 4;
}

// A TKey.
struct Key {
  Key(const File& file, std::uint64_t at)
      : storedBytes(bigEndianAt(file, at, 4)),
        objectBytes(bigEndianAt(file, at + 6, 4)),
        ownBytes(bigEndianAt(file, at + 14, 2)),
        address(bigEndianAt(file, at + 18, addressBytes(file, at + 4))) {}
  bool operator==(const Key&) const = default;

  std::uint64_t storedBytes;  // with its own
  std::uint64_t objectBytes;
  std::uint64_t ownBytes;
  std::uint64_t address;
};

// The top directory follows the first key, the file's name and its title.
std::uint64_t addressOfKeyList(const File& file) {
  std::uint64_t at = bigEndianAt(file, 8, 4);
  at += Key(file, at).ownBytes;
  for (int text = 0; text < 2; ++text) at += 1 + bigEndianAt(file, at, 1);
  const std::size_t bytes = addressBytes(file, at);
  return bigEndianAt(file, at + 18 + 2 * bytes, bytes);
}

}  // namespace

bool keysAreIntact(const File& file) {
  try {
    std::uint64_t at = addressOfKeyList(file);
    at += Key(file, at).ownBytes;
    const std::uint64_t keys = bigEndianAt(file, at, 4);
    at += 4;
    for (std::uint64_t index = 0; index < keys; ++index) {
      const Key listed(file, at);
      if (listed.ownBytes == 0 || listed.storedBytes - listed.ownBytes > listed.objectBytes) return false;
      if (listed != Key(file, listed.address)) return false;
      at += listed.ownBytes;
    }
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace penstock::root
