#pragma once

#include "Framework/Collection.h"

namespace penstock::pixel {

// The memory that an event's fragments lie in. Words between fragments mean nothing.
PENSTOCK_COLLECTION(RawWords, (std::uint32_t, word, ""));

// What each FED sent: an even number of RawWords, headers and trailers included. Of two with one id the later counts.
PENSTOCK_COLLECTION(Fragments, (std::uint16_t, fed, ""), (std::uint32_t, first_word, ""), (std::uint32_t, words, ""));

}  // namespace penstock::pixel
