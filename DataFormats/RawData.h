#pragma once

#include "Framework/Collection.h"

namespace penstock::pixel {

// The memory that an event's fragments lie in. Words between fragments mean nothing.
PENSTOCK_COLLECTION(RawWords, (std::uint32_t, word, ""));

// What each FED sent: an even number of RawWords, headers and trailers included. Of two with one id the later counts.
PENSTOCK_COLLECTION(Fragments, (std::uint16_t, fed, ""), (std::uint32_t, first_word, ""), (std::uint32_t, words, ""));

// One row: what CMS calls the event. Its numbers count from 1. Bit 0 of `flags` is set for a simulated event.
PENSTOCK_COLLECTION(RawHeader, (std::uint32_t, run, ""), (std::uint32_t, luminosity_block, ""),
                    (std::uint64_t, event_number, ""), (std::uint16_t, flags, ""));

}  // namespace penstock::pixel
