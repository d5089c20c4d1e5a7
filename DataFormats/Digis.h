#pragma once

#include "Framework/Collection.h"

namespace penstock::pixel {

// One for each payload word. An invalid digi has `noModule`, and zero in its other columns.
PENSTOCK_COLLECTION(Digis, (std::uint16_t, module, ""), (std::uint8_t, row, ""), (std::uint16_t, column, ""),
                    (std::uint16_t, charge, "e"));

// By FED: the faults of its headers and trailers, then its words in order. `fed` is the FED's id minus 1200.
PENSTOCK_COLLECTION(DigiErrors, (std::uint32_t, detector_id, ""), (std::uint32_t, word, ""), (std::uint8_t, code, ""),
                    (std::uint8_t, fed, ""));

}  // namespace penstock::pixel
