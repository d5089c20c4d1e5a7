#pragma once

#include "Framework/Collection.h"

namespace penstock::pixel {

// By module, then by the cluster's first digi. With Q the charges in the least and the greatest row (x) or column (y),
// `balance` is (Q_hi - Q_lo) / (Q_hi + Q_lo), and `eighths` is its size in whole eighths, from integer arithmetic.
PENSTOCK_COLLECTION(Clusters, (std::uint16_t, module, ""), (std::uint64_t, charge, "e"), (std::uint8_t, least_row, ""),
                    (std::uint8_t, greatest_row, ""), (std::uint16_t, least_column, ""),
                    (std::uint16_t, greatest_column, ""), (float, balance_x, ""), (float, balance_y, ""),
                    (std::uint8_t, eighths_x, ""), (std::uint8_t, eighths_y, ""));

// One for each digi. A cluster's row is also its hit's.
PENSTOCK_COLLECTION(DigiLinks, (Index<Clusters>, cluster, ""));

}  // namespace penstock::pixel
