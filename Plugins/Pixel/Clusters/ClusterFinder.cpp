#include "Plugins/Pixel/Clusters/ClusterFinder.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <string_view>
#include <utility>

#include "Framework/Vectorised.h"

namespace penstock::pixel {
namespace {

constexpr std::ptrdiff_t imageRows = moduleRows + 2;
constexpr std::uint32_t membersInCache = 600;

// For a loop that may run on into spare room, so that it has no end without vectors.
constexpr std::size_t inWholeVectors(std::size_t count) { return (count + 63) / 64 * 64; }

using Sides = ClusterFinder::Sides;

Sides sidesOf(const ClusterFinder::Member& member) {
  Sides fields;
  std::memcpy(&fields, &member, sizeof fields);
  return __builtin_shufflevector(fields, fields, 0, 1, 0, 1) ^ Sides { 0, 0, ~0, ~0 };
}

// A member's parent is one of those that touch it in the previous column or row. All of those touch the middle one of
// that column. If that is missing, the member may be the only bridge between the upper one and the lower ones.
PENSTOCK_VECTORISED void chooseParents(const ClusterFinder::PreviousColumn* previous,
                                       const ClusterFinder::OwnColumn* own, std::size_t count,
                                       std::uint32_t* __restrict parents, char* __restrict isBridge) {
  for (std::size_t member = 0; member < count; ++member) {
    const auto [diagonal, middle, upper, unused] = previous[member];
    const auto [below, self] = own[member];  // of a pixel that came twice, that is the later member
    const std::uint32_t lower = diagonal > below ? diagonal : below;
    const std::uint32_t side = lower != 0 ? lower : upper != 0 ? upper : self;
    parents[member] = middle != 0 ? middle : side;
    isBridge[member] = (lower != 0) & (upper != 0) & (middle == 0);
  }
}

// Visits the members from 1 up to `end`, from four stretches in turn. Neighbours mostly add to one group, and each
// would wait for the one before.
template <class Visit>
void forEachInterleaved(std::size_t end, const Visit& visit) {
  constexpr std::size_t stretches = 4;
  const std::size_t length = (end - 1) / stretches;
  for (std::size_t member = 1; member <= length; ++member) {
    for (std::size_t stretch = 0; stretch < stretches; ++stretch) visit(member + stretch * length);
  }
  for (std::size_t member = 1 + stretches * length; member < end; ++member) visit(member);
}

PENSTOCK_VECTORISED void measureGroups(std::span<const ClusterFinder::Member> members, const std::uint32_t* digis,
                                       const std::uint32_t* groupOf, ClusterFinder::Group* __restrict groups) {
  forEachInterleaved(members.size(), [&](std::size_t member) {
    ClusterFinder::Group& group = groups[groupOf[member]];
    const Sides own = sidesOf(members[member]);
    group.reach = own > group.reach ? own : group.reach;
    group.charge += static_cast<std::uint32_t>(members[member].charge);
    group.anyDigi = digis[member];
  });
  forEachInterleaved(members.size(), [&](std::size_t member) {
    ClusterFinder::Group& group = groups[groupOf[member]];
    const Sides charges = (sidesOf(members[member]) == group.reach) & members[member].charge;
    group.atSides += __builtin_convertvector(charges, ClusterFinder::SideCharges);
  });
}

PENSTOCK_VECTORISED void storeBalances(std::span<const std::array<double, 4>> charges,
                                       const Clusters::Columns<false> clusters) {
  const auto eighthsOf = [](const Extent<double>& extent) { return static_cast<int>(8 * extent.gap() / extent.sum()); };
  PENSTOCK_INDEPENDENT_ROWS
  for (std::size_t row = 0; row < charges.size(); ++row) {
    Extent<double> rows{.atLeast = charges[row][2], .atGreatest = charges[row][0]};
    Extent<double> columns{.atLeast = charges[row][3], .atGreatest = charges[row][1]};
    clusters.balance_x[row] = rows.balance();
    clusters.balance_y[row] = columns.balance();
    clusters.eighths_x[row] = static_cast<std::uint8_t>(eighthsOf(rows));
    clusters.eighths_y[row] = static_cast<std::uint8_t>(eighthsOf(columns));
  }
}

}  // namespace

void ClusterFinder::run(ConstView<Digis> digis, ChargeCuts cuts, Buffer<Clusters>& clusters, Buffer<DigiLinks>* links) {
  clusters.resize(0);
  if (links != nullptr) {
    links->resize(digis.size);
    std::fill_n(links->cluster, links->size, noRow);
  }
  image_.resize(imageRows * (moduleColumns + 2));
  findRuns(digis);
  for (std::uint32_t module = 0; module < moduleCount;) {
    endMember_ = 1;
    while (module < moduleCount && endMember_ < membersInCache) addModule(digis, runs_[module++]);
    growTrees();
    findRoots();
    constexpr std::int32_t nowhere = std::numeric_limits<std::int32_t>::min();
    groups_.assign(numberGroups(), Group{SideCharges{}, Sides{nowhere, nowhere, nowhere, nowhere}, 0, 0, noRow});
    measureGroups({members_.data(), endMember_}, digis_.data(), groupOf_.data(), groups_.data());
    store(digis, cuts, clusters);
    if (links != nullptr) storeLinks(links->cluster);
  }
}

void ClusterFinder::findRuns(ConstView<Digis> digis) {
  runsInOrder_.clear();
  for (std::uint32_t begin = 0, end = 0; begin < digis.size; begin = end) {
    const std::uint16_t module = digis.module[begin];
    const auto isOther = [module](std::uint16_t other) { return other != module; };
    end = static_cast<std::uint32_t>(std::find_if(digis.module + begin, digis.module + digis.size, isOther) -
                                     digis.module);
    if (module < moduleCount) runsInOrder_.push_back({begin, end});
  }
  runs_.fill(moduleCount, [&](const auto& add) {
    for (const Run run : runsInOrder_) add(digis.module[run.begin], run);
  });
}

void ClusterFinder::addModule(ConstView<Digis> digis, std::span<const Run> runs) {
  std::size_t room = endMember_;
  for (const Run run : runs) room += run.end - run.begin;
  room = inWholeVectors(room);
  if (room > members_.size()) {
    members_.resize(room);
    previousColumns_.resize(room);
    ownColumns_.resize(room);
    isBridge_.resize(room);
    for (auto* list : {&digis_, &parents_, &groupOf_, &scratch_}) list->resize(room);
  }
  const std::size_t first = endMember_;
  std::uint32_t* const image = image_.data() + imageRows + 1;
  std::size_t end = first;
  for (const Run run : runs) {
    for (std::size_t digi = run.begin; digi < run.end; ++digi, ++end) {
      const auto pixel = static_cast<std::uint32_t>(digis.column[digi] * imageRows + digis.row[digi]);
      members_[end] = {digis.row[digi], digis.column[digi], digis.charge[digi], pixel};
      digis_[end] = static_cast<std::uint32_t>(digi);
      __builtin_prefetch(image + pixel - imageRows);
      __builtin_prefetch(image + pixel);
    }
  }
  const Member* const members = members_.data();
  for (std::size_t member = first; member < end; ++member)
    image[members[member].pixel] = static_cast<std::uint32_t>(member);
  PreviousColumn* const previousColumns = previousColumns_.data();
  OwnColumn* const ownColumns = ownColumns_.data();
  for (std::size_t member = first; member < end; ++member) {
    const std::uint32_t* const below = image + members[member].pixel - 1;
    std::memcpy(previousColumns + member, below - imageRows, sizeof(PreviousColumn));
    std::memcpy(ownColumns + member, below, sizeof(OwnColumn));
  }
  for (std::size_t member = first; member < end; ++member) image[members[member].pixel] = 0;
  endMember_ = static_cast<std::uint32_t>(end);
}

std::uint32_t ClusterFinder::rootOf(std::uint32_t member) {
  while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
  return member;
}

void ClusterFinder::growTrees() {
  chooseParents(previousColumns_.data(), ownColumns_.data(), inWholeVectors(endMember_), parents_.data(),
                isBridge_.data());
  const std::string_view flags(isBridge_.data(), endMember_);
  for (std::size_t member = flags.find(1); member != flags.npos; member = flags.find(1, member + 1)) {
    const std::uint32_t root = rootOf(static_cast<std::uint32_t>(member));
    parents_[rootOf(previousColumns_[member].upper)] = root;
  }
}

// Here and in numberGroups, a loop that reads what it has just written would wait for that at every step.
void ClusterFinder::findRoots() {
  const std::uint32_t* const parents = parents_.data();
  std::uint32_t* const roots = groupOf_.data();
  std::uint32_t* const unfinished = scratch_.data();
  const std::uint32_t end = endMember_;
  std::size_t count = 0;
  const auto climb = [&](const std::uint32_t* above, std::uint32_t member) {
    const std::uint32_t ancestor = above[above[above[above[member]]]];
    unfinished[count] = member;
    count += parents[ancestor] != ancestor ? 1 : 0;
    roots[member] = ancestor;
  };
#pragma GCC unroll 2
  for (std::uint32_t member = 1; member < end; ++member) climb(parents, member);
  while (count > 0) {
    for (const std::uint32_t member : std::span(unfinished, std::exchange(count, 0))) climb(roots, member);
  }
}

// Turns each member's root into the number of its group, in the order of their first digis. Returns their count.
std::uint32_t ClusterFinder::numberGroups() {
  std::uint32_t* const roots = groupOf_.data();
  std::uint32_t* const firsts = parents_.data();  // by root
  std::uint32_t* const groupsBefore = scratch_.data();
  const std::uint32_t end = endMember_;
#pragma GCC unroll 4
  for (std::uint32_t member = end - 1; member > 0; --member) firsts[roots[member]] = member;
  std::uint32_t count = 0;
#pragma GCC unroll 2
  for (std::uint32_t member = 1; member < end; ++member) {
    groupsBefore[member] = count;
    roots[member] = firsts[roots[member]];
    count += roots[member] == member ? 1 : 0;
  }
#pragma GCC unroll 4
  for (std::size_t member = 1; member < end; ++member) roots[member] = groupsBefore[roots[member]];
  return count;
}

void ClusterFinder::store(ConstView<Digis> digis, ChargeCuts cuts, Buffer<Clusters>& clusters) {
  const std::size_t first = clusters.size;
  clusters.resize(first + inWholeVectors(groups_.size()));
  keptSides_.resize(std::max(keptSides_.size(), inWholeVectors(groups_.size())));
  const View<Clusters> rows = clusters;
  std::array<double, 4>* const keptSides = keptSides_.data();
  std::size_t row = first;
  for (Group& group : groups_) {
    const std::uint16_t module = digis.module[group.anyDigi];
    rows.module[row] = module;
    rows.charge[row] = group.charge;
    rows.greatest_row[row] = static_cast<std::uint8_t>(group.reach[0]);
    rows.greatest_column[row] = static_cast<std::uint16_t>(group.reach[1]);
    rows.least_row[row] = static_cast<std::uint8_t>(~group.reach[2]);
    rows.least_column[row] = static_cast<std::uint16_t>(~group.reach[3]);
    std::memcpy(&keptSides[row - first], &group.atSides, sizeof group.atSides);
    const std::int32_t kept = cuts.keeps(module, group.charge) ? 1 : 0;
    group.cluster = static_cast<std::int32_t>(row) | (kept - 1);
    row += kept;
  }
  storeBalances({keptSides, inWholeVectors(row - first)}, rows.fromRow(first));
  clusters.resize(row);
}

void ClusterFinder::storeLinks(std::int32_t* links) const {
  const std::size_t end = endMember_;
#pragma GCC unroll 4
  for (std::size_t member = 1; member < end; ++member) links[digis_[member]] = groups_[groupOf_[member]].cluster;
}

}  // namespace penstock::pixel
