#include "Plugins/Poseidon/Field/Node.h"

#include <fmt/format.h>

#include <bit>
#include <charconv>

#include "Framework/Error.h"
#include "Plugins/Poseidon/Field/Element.h"

namespace penstock::poseidon {

static_assert(std::endian::native == std::endian::little, "nodes go between files and memory as they are");

std::optional<std::size_t> firstNonCanonical(std::span<const Node> nodes) {
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    if (nodes[index].back() >= modulus.back() && !isCanonical(nodes[index])) [[unlikely]] {
      return index;
    }
  }
  return std::nullopt;
}

std::string toText(const Node& node) {
  return fmt::format("0x{:016x}{:016x}{:016x}{:016x}", node[3], node[2], node[1], node[0]);
}

Node parseNode(std::string_view text) {
  const bool hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  const std::string_view digits = text.substr(hexadecimal ? 2 : 0);
  const int base = hexadecimal ? 16 : 10;
  const auto notAnInteger = [&] { return Error(fmt::format("'{}' is not a decimal or 0x integer", text)); };
  if (digits.empty()) throw notAnInteger();
  Node node{};
  for (const char& character : digits) {
    std::uint64_t carry = 0;
    if (std::from_chars(&character, &character + 1, carry, base).ec != std::errc{}) throw notAnInteger();
    for (std::uint64_t& word : node) word = multiplyAdd(word, base, 0, carry);
    if (carry != 0 || !isCanonical(node)) {
      throw Error(fmt::format("{} is not canonical: a node must be below {}", text, toText(modulus)));
    }
  }
  return node;
}

}  // namespace penstock::poseidon
