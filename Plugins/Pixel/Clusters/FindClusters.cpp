#include "Plugins/Pixel/Clusters/FindClusters.h"

#include <algorithm>
#include <utility>

namespace penstock::pixel {
namespace {

constexpr std::ptrdiff_t imageRows = moduleRows + 2;
constexpr std::array<std::ptrdiff_t, 9> neighbourhood{-imageRows - 1, -imageRows, -imageRows + 1, -1, 0, 1,
                                                      imageRows - 1,  imageRows,  imageRows + 1};

}  // namespace

void ClusterFinder::run(ConstView<Digis> digis, ChargeCuts cuts, Buffer<Clusters>& clusters, Buffer<DigiLinks>& links) {
  clusters.resize(0);
  links.resize(digis.size);
  std::fill_n(links.cluster, links.size, noRow);
  image_.resize(imageRows * (moduleColumns + 2));
  findRuns(digis);
  for (std::uint32_t module = 0; module < moduleCount; ++module) {
    paint(digis, runs_[module]);
    measureGroups();
    store(module, cuts, clusters);
    for (const Member& member : members_) links.cluster[member.digi] = candidates_[member.label].cluster;
  }
}

void ClusterFinder::findRuns(ConstView<Digis> digis) {
  runStarts_.resize(digis.size + 1);
  std::size_t count = 0;
  std::uint32_t previous = ~0U;
  for (std::uint32_t digi = 0; digi < digis.size; ++digi) {
    runStarts_[count] = digi;
    count += digis.module[digi] != previous ? 1 : 0;
    previous = digis.module[digi];
  }
  runStarts_[count] = static_cast<std::uint32_t>(digis.size);
  runs_.fill(moduleCount, [&](const auto& add) {
    for (std::size_t run = 0; run < count; ++run) {
      const std::uint32_t module = digis.module[runStarts_[run]];
      if (module < moduleCount) add(module, Run{runStarts_[run], runStarts_[run + 1]});
    }
  });
}

ClusterFinder::Label* ClusterFinder::pixelOf(const Member& member) {
  return &image_[(member.column + 1) * imageRows + member.row + 1];
}

// Each digi takes the least label on or around its pixel, or else a new one. Which it is would be hard to predict, so
// the only branch is for the rarer digi that joins two labels.
void ClusterFinder::paint(ConstView<Digis> digis, std::span<const Run> runs) {
  std::size_t room = 0;
  for (const Run run : runs) room += run.end - run.begin;
  members_.resize(room);
  parents_.resize(room + 1);
  Member* member = members_.data();
  Label fresh = 1;
  for (const Run run : runs) {
    for (std::uint32_t digi = run.begin; digi < run.end; ++digi) {
      *member = {digi, digis.column[digi], digis.charge[digi], digis.row[digi], 0};
      Label* pixel = pixelOf(*member);
      std::uint32_t belowLeast = fresh - 1U;  // an empty pixel wraps round to the greatest number
      std::uint32_t greatest = 0;
      for (const std::ptrdiff_t offset : neighbourhood) {
        belowLeast = std::min(belowLeast, pixel[offset] - 1U);
        greatest = std::max<std::uint32_t>(greatest, pixel[offset]);
      }
      const auto label = static_cast<Label>(belowLeast + 1);
      parents_[fresh] = fresh;
      fresh += greatest == 0 ? 1 : 0;
      if (greatest > label) joinAround(pixel, label);
      *pixel = label;
      member++->label = label;
    }
  }
  parents_.resize(fresh);
}

// Also paints those pixels with `least`, so that the next digi seldom has to join them again.
void ClusterFinder::joinAround(Label* pixel, Label least) {
  Label root = rootOf(least);
  std::array<Label*, neighbourhood.size()> others{};
  std::size_t count = 0;
  for (const std::ptrdiff_t offset : neighbourhood) {
    others[count] = pixel + offset;
    count += pixel[offset] > least ? 1 : 0;
  }
  for (Label* other : std::span(others).first(count)) {
    const Label otherRoot = rootOf(*other);
    parents_[std::max(root, otherRoot)] = std::min(root, otherRoot);
    root = std::min(root, otherRoot);
    *other = least;
  }
}

ClusterFinder::Label ClusterFinder::rootOf(Label label) {
  while (parents_[label] != label) label = parents_[label] = parents_[parents_[label]];
  return label;
}

// Turns each member's label into the number of its group, and wipes the image. A parent comes before its child, so
// groups are numbered in the order of their first digis.
void ClusterFinder::measureGroups() {
  Label groups = 0;
  for (std::size_t label = 1; label < parents_.size(); ++label) {
    const Label parent = std::exchange(parents_[label], groups);
    parents_[label] = parents_[parent];
    groups += parent == label ? 1 : 0;
  }
  candidates_.assign(groups, {});
  for (Member& member : members_) {
    *pixelOf(member) = 0;
    member.label = parents_[member.label];
    Candidate& candidate = candidates_[member.label];
    candidate.charge += member.charge;
    candidate.rows.reach(member.row);
    candidate.columns.reach(member.column);
  }
  for (const Member& member : members_) {
    candidates_[member.label].rows.addAtEnds(member.row, member.charge);
    candidates_[member.label].columns.addAtEnds(member.column, member.charge);
  }
}

void ClusterFinder::store(std::uint32_t module, ChargeCuts cuts, Buffer<Clusters>& clusters) {
  std::size_t row = clusters.size;
  clusters.resize(row + candidates_.size());
  const View<Clusters> rows = clusters;
  for (Candidate& candidate : candidates_) {
    rows.module[row] = static_cast<std::uint16_t>(module);
    rows.charge[row] = candidate.charge;
    rows.least_row[row] = static_cast<std::uint8_t>(candidate.rows.least);
    rows.greatest_row[row] = static_cast<std::uint8_t>(candidate.rows.greatest);
    rows.least_column[row] = static_cast<std::uint16_t>(candidate.columns.least);
    rows.greatest_column[row] = static_cast<std::uint16_t>(candidate.columns.greatest);
    rows.balance_x[row] = candidate.rows.balance();
    rows.balance_y[row] = candidate.columns.balance();
    rows.eighths_x[row] = candidate.rows.eighths();
    rows.eighths_y[row] = candidate.columns.eighths();
    if (cuts.keeps(module, candidate.charge)) candidate.cluster = static_cast<std::int32_t>(row++);
  }
  clusters.resize(row);
}

}  // namespace penstock::pixel
