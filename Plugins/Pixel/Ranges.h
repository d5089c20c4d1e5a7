#pragma once

// Digis and clusters may come from a file, so whatever reads them checks that they lie in the detector.

#include "DataFormats/Clusters.h"
#include "DataFormats/Digis.h"
#include "DataFormats/PixelConditions.h"

namespace penstock::pixel {

// These have no branch, so that loops over them vectorise.
PENSTOCK_HOST_DEVICE inline bool isStrayDigi(std::uint32_t module, std::uint32_t row, std::uint32_t column) {
  return (module != noModule) & ((module >= moduleCount) | (row >= moduleRows) | (column >= moduleColumns));
}

PENSTOCK_HOST_DEVICE inline bool isStray(const Digis::Columns<true>& digis, std::size_t digi) {
  return isStrayDigi(digis.module[digi], digis.row[digi], digis.column[digi]);
}

PENSTOCK_HOST_DEVICE inline bool isStrayCluster(std::uint32_t module, int leastRow, int greatestRow, int leastColumn,
                                                int greatestColumn) {
  return (module >= moduleCount) | (greatestRow >= int{moduleRows}) | (greatestColumn >= int{moduleColumns}) |
         (leastRow > greatestRow) | (leastColumn > greatestColumn);
}

inline bool isStray(const Clusters::Columns<true>& clusters, std::size_t row) {
  return isStrayCluster(clusters.module[row], clusters.least_row[row], clusters.greatest_row[row],
                        clusters.least_column[row], clusters.greatest_column[row]);
}

template <Collection T>
bool hasStray(const ConstView<T>& rows) {
  int found = 0;
  for (std::size_t row = 0; row < rows.size; ++row) found |= isStray(rows, row);
  return found != 0;
}

inline constexpr const char* strayDigiCause =
    "a digi's module, row or column is not in the detector; the input is damaged, or of another detector";

}  // namespace penstock::pixel
