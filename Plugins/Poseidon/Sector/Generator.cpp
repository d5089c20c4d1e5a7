#include "Plugins/Poseidon/Sector/Generator.h"

#include "Plugins/Poseidon/Field/Element.h"

namespace penstock::poseidon {
namespace {

std::uint64_t splitMix64(std::uint64_t counter) {
  std::uint64_t word = counter * 0x9e3779b97f4a7c15;
  word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
  word = (word ^ word >> 27) * 0x94d049bb133111eb;
  return word ^ word >> 31;
}

}  // namespace

Node Generator::node(unsigned stream, std::uint64_t index) const {
  Node made{};
  fill(stream, index, {&made, 1});
  return made;
}

void Generator::fill(unsigned stream, std::uint64_t first, std::span<Node> nodes) const {
  const Generator self = *this;  // a copy, which writing a node cannot change
  std::uint64_t index = period == 0 ? first : first % period;
  for (Node& made : nodes) {
    const std::uint64_t counter = (self.seed << 48) + (std::uint64_t{stream} << 40) + 4 * index;
    made = {splitMix64(counter + 1), splitMix64(counter + 2), splitMix64(counter + 3),
            splitMix64(counter + 4) << 2 >> 2};
    if (self.nearModulus) {
      const std::uint64_t small = made[0] % 4;
      made = stream == dataStream && index % 2 == 0 ? Node{small} : subtractModulo({}, {small + 1});
    }
    if (++index == self.period) index = 0;
  }
}

}  // namespace penstock::poseidon
