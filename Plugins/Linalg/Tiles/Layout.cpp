#include "Plugins/Linalg/Tiles/Layout.h"

#include <fmt/format.h>

#include <cmath>

#include "Framework/Error.h"

namespace penstock::linalg {
namespace {

constexpr std::int64_t tileStep = 128;            // cuBLAS is fastest on multiples of it
constexpr std::int64_t mostTilesAlongSide = 400;  // bounds the list of steps

std::int64_t floorOfRoot(std::size_t value) { return static_cast<std::int64_t>(std::sqrt(static_cast<double>(value))); }

// The work on the diagonal is slower, and its share grows with the tile. The traffic depends only on the block.
std::int64_t chooseTile(std::int64_t order, std::size_t words) {
  constexpr std::int64_t small = 2048;
  constexpr std::int64_t large = 4096;
  constexpr std::int64_t tilesAlongSide = 28;
  constexpr std::size_t wantedSlots = 48;
  const std::int64_t tile = std::min(std::clamp(order / tilesAlongSide / 1024 * 1024, small, large),  //
                                     floorOfRoot(words / wantedSlots));
  return std::max(tile > tileStep ? tile / tileStep * tileStep : tile, (order - 1) / mostTilesAlongSide + 1);
}

}  // namespace

MemoryBudget divideMemory(std::size_t total, std::size_t copyQueues) {
  constexpr std::size_t most = std::size_t{32} << 20;
  constexpr std::size_t shareOfBudget = 8;
  const std::size_t staging = std::min(most, total / shareOfBudget / copyQueues);
  return {total, total - staging * copyQueues, staging};
}

TileLayout layOutTiles(const MatrixView& result, const MemoryBudget& budget, std::size_t devices,
                       std::int64_t wantedTile) {
  constexpr std::size_t leastSlots = 6;
  constexpr std::size_t mostSlots = 4096;
  constexpr std::int64_t mostSteps = std::int64_t{1} << 25;
  const std::size_t word = wordBytes(result.precision);
  const std::int64_t longest = std::max(result.rows, result.columns);
  const std::int64_t tile = std::min(wantedTile > 0 ? wantedTile : chooseTile(result.rows, budget.tiles / word),
                                     longest > tileStep ? (longest + tileStep - 1) / tileStep * tileStep : longest);
  const std::int64_t rows = (result.rows + tile - 1) / tile;
  const std::int64_t columns = (result.columns + tile - 1) / tile;
  const std::size_t slotBytes = tile * tile * word;
  const std::size_t slots = std::min(budget.tiles / slotBytes, mostSlots);
  const bool isTooFine = rows > mostTilesAlongSide || columns > mostSteps / (rows * (rows + 1) / 2);
  if (slots < leastSlots || tile * word > budget.staging || isTooFine) {
    throw Error(
        fmt::format("a {} by {} matrix cannot be worked on in {} bytes of device memory, with tiles of order {}: {} "
                    "tiles must fit, "
                    "and the matrix can be at most {} tiles high; allow more memory{}",
                    result.rows, result.columns, budget.total, tile, leastSlots + 1, mostTilesAlongSide,
                    wantedTile > 0 ? ", or change the tile size" : ""));
  }
  // Half of the slots hold the block, a fifth the tiles that are on their way, and the rest those that stream by.
  const auto side = static_cast<std::uint32_t>(floorOfRoot(slots / 2));
  const auto triangle = static_cast<std::uint32_t>((floorOfRoot(1 + slots * 24 / 5) - 1) / 2);  // of 3/5 of them
  return {.tile = tile,
          .slotBytes = slotBytes,
          .slots = static_cast<std::uint32_t>(slots),
          .reserve = static_cast<std::uint32_t>(slots / 5),
          .grid = {static_cast<std::uint32_t>(rows), static_cast<std::uint32_t>(columns)},
          .blocking = {static_cast<std::uint32_t>(side * devices), side, std::max(1U, side / 3), triangle}};
}

}  // namespace penstock::linalg
