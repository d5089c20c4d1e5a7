#pragma once

#include "Framework/Collection.h"

namespace penstock::test {

PENSTOCK_COLLECTION(Records, (std::uint64_t, serial, ""), (std::int8_t, sign, "e"), (float[3], place, "µm"),
                    (double, energy, "GeV"), (Index<Records>, previous, ""), (std::uint16_t, channel, ""));
PENSTOCK_COLLECTION(Marks, (std::uint8_t, mark, ""));

// What Judge does with an event.
constexpr bool judgeFails(std::uint64_t number) { return number % 97 == 13; }
constexpr bool judgeAccepts(std::uint64_t number) { return number % 5 != 3; }

}  // namespace penstock::test
