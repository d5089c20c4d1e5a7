#pragma once

// The one hash for checksums and fingerprints: XXH3, whose values are the same on every machine and in every release.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace penstock {

// To hash pieces one after another, give each the digest of those before it as its seed.
std::uint64_t digestOf(std::span<const std::byte> bytes, std::uint64_t seed = 0);
inline std::uint64_t digestOf(std::string_view text, std::uint64_t seed = 0) {
  return digestOf(std::as_bytes(std::span(text)), seed);
}

// "1024 bytes, digest 9a0c…": all of a file's contents, and neither its path nor its times. It reads on every core.
std::string fingerprintOf(const std::filesystem::path& file);

}  // namespace penstock
