#include "Plugins/Pixel/Clusters/GroupMeasurer.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "Framework/Vectorised.h"

namespace penstock::pixel {
namespace {

using Sides = GroupMeasurer::Sides;

// Visits the members from four stretches in turn. Neighbours mostly add to one group, and each would wait for the one
// before.
template <class Visit>
void forEachInterleaved(std::size_t count, const Visit& visit) {
  constexpr std::size_t stretches = 4;
  const std::size_t length = count / stretches;
  for (std::size_t member = 0; member < length; ++member) {
    for (std::size_t stretch = 0; stretch < stretches; ++stretch) visit(member + stretch * length);
  }
  for (std::size_t member = stretches * length; member < count; ++member) visit(member);
}

// The greatest column keeps the module beside it, which is the same for all of a group.
PENSTOCK_VECTORISED void addMembers(const GroupMeasurer::Members members, GroupMeasurer::Group* __restrict groups,
                                    std::uint64_t* __restrict charges) {
  using Wrapping [[gnu::vector_size(sizeof(Sides))]] = std::uint32_t;
  const Sides parts{PixelAddress::rowMask, ~PixelAddress::rowMask, PixelAddress::rowMask, PixelAddress::columnMask};
  const Sides inverted{0, 0, ~0, ~0};
  forEachInterleaved(members.size, [&](std::size_t member) {
    GroupMeasurer::Group& group = groups[members.groups[member]];
    const Sides own = (parts & members.addresses[member]) ^ inverted;
    const Sides before = group.reach;
    group.reach = own > before ? own : before;
    const auto kept = reinterpret_cast<Wrapping>(group.atSides & (before == group.reach));
    const auto added = reinterpret_cast<Wrapping>(members.charges[member] & (own == group.reach));
    group.atSides = reinterpret_cast<Sides>(kept + added);
    charges[members.groups[member]] += static_cast<std::uint32_t>(members.charges[member]);
  });
}

// False if a side has too much charge for this. Below that, the quotient of two floats is in the right eighth.
PENSTOCK_VECTORISED bool storeLightBalances(std::span<const GroupMeasurer::SideCharges> sides,
                                            const Clusters::Columns<false> clusters) {
  constexpr std::int32_t lightBits = (1 << 20) - 1;
  std::int32_t allBits = 0;
  PENSTOCK_INDEPENDENT_ROWS
  for (std::size_t row = 0; row < sides.size(); ++row) {
    const auto chargeAt = [&](std::size_t side) {
      allBits |= sides[row][side];
      return static_cast<float>(sides[row][side] & lightBits);
    };
    const float x = clusters.balance_x[row] =
        Extent<float>{.atLeast = chargeAt(2), .atGreatest = chargeAt(0)}.balance();
    const float y = clusters.balance_y[row] =
        Extent<float>{.atLeast = chargeAt(3), .atGreatest = chargeAt(1)}.balance();
    clusters.eighths_x[row] = static_cast<std::uint8_t>(static_cast<int>(8 * std::fabs(x)));
    clusters.eighths_y[row] = static_cast<std::uint8_t>(static_cast<int>(8 * std::fabs(y)));
  }
  return (allBits & ~lightBits) == 0;
}

}  // namespace

std::span<const std::int32_t> GroupMeasurer::run(const Members& members, std::size_t groups, ChargeCuts cuts,
                                                 Buffer<Clusters>& clusters) {
  groups_.assign(groups, {Sides{} + std::numeric_limits<std::int32_t>::min(), Sides{}});
  charges_.assign(groups, 0);
  addMembers(members, groups_.data(), charges_.data());

  const std::size_t first = clusters.size;
  clusters.resize(first + inWholeVectors(groups));
  rows_.resize(std::max(rows_.size(), groups));
  keptSides_.resize(std::max(keptSides_.size(), inWholeVectors(groups)));
  const std::size_t kept = storeKept(cuts, clusters, first);
  const std::span sides = std::span(keptSides_).first(inWholeVectors(kept));
  std::ranges::fill(sides.subspan(kept), SideCharges{});
  const bool mayHaveWrapped = members.size > std::numeric_limits<std::uint16_t>::max();
  if (mayHaveWrapped || !storeLightBalances(sides, clusters.fromRow(first))) storeHeavyBalances(members, clusters);
  clusters.resize(first + kept);
  return {rows_.data(), groups};
}

// All but their balances. Returns their number.
std::size_t GroupMeasurer::storeKept(ChargeCuts cuts, const View<Clusters>& clusters, std::size_t first) {
  const View<Clusters> to = clusters;  // a copy, which no store can change
  SideCharges* const keptSides = keptSides_.data();
  std::int32_t* rowOfGroup = rows_.data();
  const std::uint64_t* chargeOfGroup = charges_.data();
  std::size_t row = first;
  for (const Group& group : groups_) {
    const std::int32_t address = group.reach[1];
    const auto module = static_cast<std::uint16_t>(address >> PixelAddress::moduleShift);
    const std::uint64_t charge = *chargeOfGroup++;
    to.module[row] = module;
    to.charge[row] = charge;
    to.greatest_row[row] = static_cast<std::uint8_t>(group.reach[0]);
    to.greatest_column[row] =
        static_cast<std::uint16_t>((address & PixelAddress::columnMask) >> PixelAddress::columnShift);
    to.least_row[row] = static_cast<std::uint8_t>(~group.reach[2]);
    to.least_column[row] = static_cast<std::uint16_t>(~group.reach[3] >> PixelAddress::columnShift);
    std::memcpy(&keptSides[row - first], &group.atSides, sizeof group.atSides);
    const std::int32_t isKept = cuts.keeps(module, charge) ? 1 : 0;
    *rowOfGroup++ = static_cast<std::int32_t>(row) | (isKept - 1);
    row += isKept;
  }
  return row - first;
}

void GroupMeasurer::storeHeavyBalances(const Members& members, const View<Clusters>& clusters) const {
  std::vector<std::array<Extent<std::uint64_t>, 2>> extents(groups_.size());
  for (std::size_t member = 0; member < members.size; ++member) {
    auto& [x, y] = extents[members.groups[member]];
    x.add(members.addresses[member] & PixelAddress::rowMask, members.charges[member]);
    y.add(members.addresses[member] & PixelAddress::columnMask, members.charges[member]);
  }
  for (std::size_t group = 0; group < extents.size(); ++group) {
    const std::int32_t row = rows_[group];
    if (row == noRow) continue;
    const auto& [x, y] = extents[group];
    clusters.balance_x[row] = x.balance();
    clusters.balance_y[row] = y.balance();
    clusters.eighths_x[row] = x.eighths();
    clusters.eighths_y[row] = y.eighths();
  }
}

}  // namespace penstock::pixel
