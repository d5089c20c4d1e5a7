#include "Plugins/Pixel/Clusters/ClusterFinder.h"

#include <algorithm>
#include <cstring>
#include <string_view>
#include <utility>

#include "Framework/Vectorised.h"

namespace penstock::pixel {
namespace {

constexpr std::uint32_t imageColumns = moduleColumns + 2;
constexpr std::size_t membersInStep = 32;
constexpr std::uint32_t membersInCache = 600;

// Those of one run of digis, which it may go on past by a step.
PENSTOCK_VECTORISED void takeMembers(const ConstView<Digis>& digis, std::uint32_t begin, std::size_t count,
                                     std::int32_t* __restrict addresses, std::int32_t* __restrict charges,
                                     std::uint32_t* __restrict pixels, std::uint32_t* __restrict numbers) {
  const auto take = [&](std::size_t index) {
    const std::size_t digi = begin + index;
    addresses[index] = PixelAddress::of(digis.module[digi], digis.column[digi], digis.row[digi]);
    charges[index] = digis.charge[digi];
    pixels[index] = digis.row[digi] * imageColumns + digis.column[digi];
    numbers[index] = begin + static_cast<std::uint32_t>(index);
  };
  std::size_t first = 0;
  for (; first < count && begin + first + membersInStep <= digis.size; first += membersInStep) {
    for (std::size_t lane = 0; lane < membersInStep; ++lane) take(first + lane);
  }
  for (; first < count; ++first) take(first);
}

// A member's parent is one of those that touch it in the previous row or column. All of those touch the middle one of
// that row. If that is missing, the member may be the only bridge between the one after it and those before.
PENSTOCK_VECTORISED void chooseParents(const ClusterFinder::PreviousRow* previous, const ClusterFinder::OwnRow* own,
                                       std::size_t count, std::uint32_t* __restrict parents,
                                       char* __restrict isBridge) {
  for (std::size_t member = 0; member < count; ++member) {
    const auto [diagonal, middle, after, unused] = previous[member];
    const auto [beside, self] = own[member];  // of a pixel that came twice, that is the later member
    const std::uint32_t before = diagonal > beside ? diagonal : beside;
    const std::uint32_t side = before != 0 ? before : after != 0 ? after : self;
    parents[member] = middle != 0 ? middle : side;
    isBridge[member] = (before != 0) & (after != 0) & (middle == 0);
  }
}

}  // namespace

void ClusterFinder::run(ConstView<Digis> digis, ChargeCuts cuts, Buffer<Clusters>& clusters, Buffer<DigiLinks>* links) {
  clusters.resize(0);
  if (links != nullptr) {
    links->resize(digis.size);
    std::fill_n(links->cluster, links->size, noRow);
  }
  image_.resize(std::size_t{imageColumns} * (moduleRows + 2));
  findRuns(digis);
  for (std::uint32_t module = 0; module < moduleCount;) {
    endMember_ = 1;
    while (module < moduleCount && endMember_ < membersInCache) addModule(digis, runs_[module++]);
    growTrees();
    findRoots();
    const GroupMeasurer::Members members{endMember_ - 1, &addresses_[1], &charges_[1], &groupOf_[1]};
    const std::span rowOfGroup = measurer_.run(members, numberGroups(), cuts, clusters);
    if (links != nullptr) storeLinks(rowOfGroup, links->cluster);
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
  room = inWholeVectors(room + membersInStep);
  if (room > charges_.size()) {
    addresses_.resize(room);
    charges_.resize(room);
    previousRows_.resize(room);
    ownRows_.resize(room);
    isBridge_.resize(room);
    for (auto* list : {&digis_, &parents_, &groupOf_, &scratch_}) list->resize(room);
  }
  const std::size_t first = endMember_;
  std::uint32_t* const image = image_.data() + imageColumns + 1;
  std::size_t end = first;
  for (const Run run : runs) {
    takeMembers(digis, run.begin, run.end - run.begin, &addresses_[end], &charges_[end], &scratch_[end], &digis_[end]);
    end += run.end - run.begin;
  }
  const std::uint32_t* const pixels = scratch_.data();
#pragma GCC unroll 4
  for (std::size_t member = first; member < end; ++member) image[pixels[member]] = static_cast<std::uint32_t>(member);
  PreviousRow* const previousRows = previousRows_.data();
  OwnRow* const ownRows = ownRows_.data();
  for (std::size_t member = first; member < end; ++member) {
    const std::uint32_t* const before = image + pixels[member] - 1;
    std::memcpy(previousRows + member, before - imageColumns, sizeof(PreviousRow));
    std::memcpy(ownRows + member, before, sizeof(OwnRow));
  }
#pragma GCC unroll 4
  for (std::size_t member = first; member < end; ++member) image[pixels[member]] = 0;
  endMember_ = static_cast<std::uint32_t>(end);
}

std::uint32_t ClusterFinder::rootOf(std::uint32_t member) {
  while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
  return member;
}

void ClusterFinder::growTrees() {
  chooseParents(previousRows_.data(), ownRows_.data(), inWholeVectors(endMember_), parents_.data(), isBridge_.data());
  const std::string_view flags(isBridge_.data(), endMember_);
  for (std::size_t member = flags.find(1); member != flags.npos; member = flags.find(1, member + 1)) {
    const std::uint32_t root = rootOf(static_cast<std::uint32_t>(member));
    parents_[rootOf(previousRows_[member].after)] = root;
  }
}

// Here and in numberGroups, a loop that reads what it has just written would wait for that at every step.
void ClusterFinder::findRoots() {
  const std::uint32_t* const parents = parents_.data();
  std::uint32_t* const roots = groupOf_.data();
  std::uint32_t* const unfinished = scratch_.data();
  const std::uint32_t end = endMember_;
  const auto climb = [](const std::uint32_t* above, std::uint32_t member) {
    return above[above[above[above[member]]]];
  };
  std::size_t count = 0;
  const auto noteIfUnfinished = [&](std::uint32_t member) {
    unfinished[count] = member;
    count += parents[roots[member]] != roots[member] ? 1 : 0;
  };
#pragma GCC unroll 2
  for (std::uint32_t member = 1; member < end; ++member) roots[member] = climb(parents, member);
#pragma GCC unroll 2
  for (std::uint32_t member = 1; member < end; ++member) noteIfUnfinished(member);
  while (count > 0) {
    const std::span left(unfinished, std::exchange(count, 0));
    for (const std::uint32_t member : left) roots[member] = climb(roots, member);
    for (const std::uint32_t member : left) noteIfUnfinished(member);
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

void ClusterFinder::storeLinks(std::span<const std::int32_t> rowOfGroup, std::int32_t* links) const {
  const std::size_t end = endMember_;
#pragma GCC unroll 4
  for (std::size_t member = 1; member < end; ++member) links[digis_[member]] = rowOfGroup[groupOf_[member]];
}

}  // namespace penstock::pixel
