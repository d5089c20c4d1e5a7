#include "Plugins/Pixel/Clusters/FindClusters.h"

#include <algorithm>
#include <numeric>

namespace penstock::pixel {
namespace {

constexpr std::size_t imageRows = moduleRows + 2;

std::size_t pixelOf(ConstView<Digis> digis, std::uint32_t digi) {
  return (digis.column[digi] + std::size_t{1}) * imageRows + digis.row[digi] + 1;
}

}  // namespace

void ClusterFinder::run(ConstView<Digis> digis, ChargeCuts cuts, Buffer<Clusters>& clusters, Buffer<DigiLinks>& links) {
  clusters.resize(0);
  links.resize(digis.size);
  std::fill_n(links.cluster, links.size, noRow);
  image_.resize(imageRows * (moduleColumns + 2));
  groupByModule(digis);

  for (std::uint32_t module = 0; module < moduleCount; ++module) {
    const std::span members(byModule_.data() + moduleStarts_[module], byModule_.data() + moduleStarts_[module + 1]);
    joinNeighbours(digis, members);
    measureGroups(digis, members);
    for (Candidate& candidate : candidates_) {
      if (!cuts.keeps(module, candidate.charge)) continue;
      const std::size_t row = clusters.append();
      candidate.cluster = static_cast<std::int32_t>(row);
      clusters.module[row] = static_cast<std::uint16_t>(module);
      clusters.charge[row] = candidate.charge;
      clusters.least_row[row] = static_cast<std::uint8_t>(candidate.rows.least);
      clusters.greatest_row[row] = static_cast<std::uint8_t>(candidate.rows.greatest);
      clusters.least_column[row] = static_cast<std::uint16_t>(candidate.columns.least);
      clusters.greatest_column[row] = static_cast<std::uint16_t>(candidate.columns.greatest);
      clusters.balance_x[row] = candidate.rows.balance();
      clusters.balance_y[row] = candidate.columns.balance();
      clusters.eighths_x[row] = candidate.rows.eighths();
      clusters.eighths_y[row] = candidate.columns.eighths();
    }
    for (std::size_t member = 0; member < members.size(); ++member) {
      links.cluster[members[member]] = candidates_[candidateOf_[member]].cluster;
    }
  }
}

// A counting sort, which keeps the digis of a module in order.
void ClusterFinder::groupByModule(ConstView<Digis> digis) {
  const auto isValid = [&](std::size_t digi) {
    return isPixel(digis.module[digi], digis.row[digi], digis.column[digi]);
  };
  moduleStarts_.assign(moduleCount + 1, 0);
  for (std::size_t digi = 0; digi < digis.size; ++digi) {
    if (isValid(digi)) ++moduleStarts_[digis.module[digi]];
  }
  std::inclusive_scan(moduleStarts_.begin(), moduleStarts_.end(), moduleStarts_.begin());
  byModule_.resize(moduleStarts_.back());
  for (std::size_t digi = digis.size; digi-- > 0;) {
    if (isValid(digi)) byModule_[--moduleStarts_[digis.module[digi]]] = static_cast<std::uint32_t>(digi);
  }
}

// Paints the digis one by one, and joins each to those already painted on or around its pixel.
void ClusterFinder::joinNeighbours(ConstView<Digis> digis, std::span<const std::uint32_t> members) {
  parents_.resize(members.size());
  for (std::uint32_t member = 0; member < members.size(); ++member) {
    const std::size_t pixel = pixelOf(digis, members[member]);
    std::array<std::uint32_t, 10> painted{};
    std::size_t count = 0;
    for (const std::size_t centre : {pixel - imageRows, pixel, pixel + imageRows}) {
      for (const std::size_t neighbour : {centre - 1, centre, centre + 1}) {
        painted[count] = image_[neighbour];
        count += image_[neighbour] != 0 ? 1 : 0;
      }
    }
    std::uint32_t root = parents_[member] = member;
    for (const std::uint32_t neighbour : std::span(painted).first(count)) {
      const std::uint32_t other = rootOf(neighbour - 1);
      parents_[std::max(root, other)] = std::min(root, other);
      root = std::min(root, other);
    }
    image_[pixel] = member + 1;
  }
  for (const std::uint32_t digi : members) image_[pixelOf(digis, digi)] = 0;
}

std::uint32_t ClusterFinder::rootOf(std::uint32_t member) {
  while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
  return member;
}

// A parent comes before its child, so groups get their numbers in the order of their first digi.
void ClusterFinder::measureGroups(ConstView<Digis> digis, std::span<const std::uint32_t> members) {
  candidateOf_.resize(members.size());
  std::uint32_t groups = 0;
  for (std::uint32_t member = 0; member < members.size(); ++member) {
    candidateOf_[member] = groups;
    groups += parents_[member] == member ? 1 : 0;
    candidateOf_[member] = candidateOf_[parents_[member]];
  }
  candidates_.assign(groups, {});
  for (std::size_t member = 0; member < members.size(); ++member) {
    const std::uint32_t digi = members[member];
    Candidate& candidate = candidates_[candidateOf_[member]];
    candidate.charge += digis.charge[digi];
    candidate.rows.add(digis.row[digi], digis.charge[digi]);
    candidate.columns.add(digis.column[digi], digis.charge[digi]);
  }
}

}  // namespace penstock::pixel
