#pragma once

#include <array>
#include <cstddef>

namespace penstock::poseidon {

inline constexpr std::array<unsigned, 7> arities{2, 4, 8, 11, 16, 24, 36};
// The state holds the domain tag and the inputs.
inline constexpr unsigned maxWidth = 37;
inline constexpr unsigned fullRounds = 8;
inline constexpr unsigned roundsBeforePartial = fullRounds / 2;

// Its place in `arities`. Throws Error if it has none.
std::size_t indexOfArity(std::size_t arity);

}  // namespace penstock::poseidon
