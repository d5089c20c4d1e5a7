#pragma once

#include <array>
#include <span>
#include <vector>

#include "Framework/Buffer.h"
#include "Plugins/Pixel/Clusters/Formulas.h"

namespace penstock::pixel {

// For a loop that may run on into spare room, so that it has no end without vectors.
constexpr std::size_t inWholeVectors(std::size_t count) { return (count + 63) / 64 * 64; }

// A digi's module, column and row in one word, of which each part can be compared where it lies.
struct PixelAddress {
  static constexpr int columnShift = 8;
  static constexpr int moduleShift = 17;
  static constexpr std::int32_t rowMask = (1 << columnShift) - 1;
  static constexpr std::int32_t columnMask = (1 << moduleShift) - 1 - rowMask;
  static_assert(moduleRows <= rowMask && moduleColumns << columnShift <= columnMask &&
                moduleCount < 1 << (31 - moduleShift));

  static std::int32_t of(std::int32_t module, std::int32_t column, std::int32_t row) {
    return module << moduleShift | column << columnShift | row;
  }
};

// Turns groups of touching digis into clusters, on the CPU.
class GroupMeasurer {
 public:
  struct Members {
    std::size_t size;
    const std::int32_t* addresses;
    const std::int32_t* charges;
    const std::uint32_t* groups;
  };

  // Appends the groups that pass the cuts. Returns each group's row, or noRow, valid until the next call.
  std::span<const std::int32_t> run(const Members& members, std::size_t groups, ChargeCuts cuts,
                                    Buffer<Clusters>& clusters);

  // A number for each side of a group: its greatest row and column, and then its least.
  using Sides [[gnu::vector_size(16)]] = std::int32_t;
  using SideCharges = std::array<std::int32_t, 4>;
  struct Group {
    Sides reach;    // the least ones with their bits inverted, so that all four grow
    Sides atSides;  // the charge there, which may wrap round
  };

 private:
  std::size_t storeKept(ChargeCuts cuts, const View<Clusters>& clusters, std::size_t first);
  void storeHeavyBalances(const Members& members, const View<Clusters>& clusters) const;

  std::vector<Group> groups_;
  std::vector<std::uint64_t> charges_;
  std::vector<std::int32_t> rows_;
  std::vector<SideCharges> keptSides_;
};

}  // namespace penstock::pixel
