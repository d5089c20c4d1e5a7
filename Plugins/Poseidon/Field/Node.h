#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace penstock::poseidon {

// 32 bytes as files hold them: a plain little-endian integer. It is canonical if it is below the modulus.
using Node = std::array<std::uint64_t, 4>;

// The order of the scalar field of BLS12-381.
inline constexpr Node modulus{0xffffffff00000001, 0x53bda402fffe5bfe, 0x3339d80809a1d805, 0x73eda753299d7d48};

constexpr bool isCanonical(const Node& node) {
  for (std::size_t word = node.size(); word-- > 0;) {
    if (node[word] != modulus[word]) return node[word] < modulus[word];
  }
  return false;
}

std::optional<std::size_t> firstNonCanonical(std::span<const Node> nodes);

// "0x" and 64 digits, the most significant first.
std::string toText(const Node& node);
// Reads a decimal or 0x integer. Throws Error unless it is canonical.
Node parseNode(std::string_view text);

}  // namespace penstock::poseidon
