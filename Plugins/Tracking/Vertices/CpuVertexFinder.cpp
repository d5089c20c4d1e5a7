#include "Plugins/Tracking/Vertices/CpuVertexFinder.h"

#include <algorithm>
#include <numeric>

namespace penstock::tracking {

using vertexing::FittedVertex;
using vertexing::Group;
using vertexing::WeightedSum;

namespace {

struct OneThread {
  static constexpr std::uint32_t helpers = 1;

  template <class Work>
  static void forEach(std::uint32_t count, const Work& work) {
    for (std::uint32_t item = 0; item < count; ++item) work(item);
  }
  static std::uint32_t take(std::uint32_t& counter) { return counter++; }
  static void add(std::int64_t& sum, std::int64_t term) {
    sum = static_cast<std::int64_t>(static_cast<std::uint64_t>(sum) + static_cast<std::uint64_t>(term));
  }
};

}  // namespace

void CpuVertexFinder::sortByZ() {
  byZ_.clear();
  for (Track& track : tracks_) byZ_.push_back({track.crossing, &track});
  std::ranges::sort(byZ_, {}, [](const Listed& listed) { return listed.crossing.z; });
}

void CpuVertexFinder::countNeighbours(const VertexCuts& cuts) {
  auto first = byZ_.begin();
  auto end = byZ_.begin();
  for (const auto& [own, track] : byZ_) {
    while (own.z - first->crossing.z > cuts.maxDistance) ++first;
    while (end != byZ_.end() && end->crossing.z - own.z <= cuts.maxDistance) ++end;
    std::uint32_t near = 0;
    for (const Listed& other : std::span(first, end)) {
      near += (vertexing::areNear(own, other.crossing, cuts) & (other.track != track)) != 0 ? 1 : 0;
    }
    track->density = own.variance > cuts.maxSeedVariance ? 0 : near;
  }
}

// A track prefers the nearest that outranks it, so each one that it finds shortens its search.
void CpuVertexFinder::findLeaders(const VertexCuts& cuts) {
  const std::ptrdiff_t size = std::ssize(byZ_);
  for (std::ptrdiff_t place = 0; place < size; ++place) {
    Track& own = *byZ_[place].track;
    float reach = cuts.maxDistance;
    for (const std::ptrdiff_t step : {-1, 1}) {
      for (std::ptrdiff_t next = place + step; next >= 0 && next < size; next += step) {
        const auto [crossing, other] = byZ_[next];
        const float distance = fabsf(crossing.z - own.crossing.z);
        if (distance > reach) break;
        if (!other->ranked().outranks(own.ranked()) || !vertexing::areNear(own.crossing, crossing, cuts)) continue;
        if (own.leader == nullptr || own.ranked().prefers(other->ranked(), own.leader->ranked())) own.leader = other;
        reach = distance;
      }
    }
  }
}

void CpuVertexFinder::formClusters(const VertexCuts& cuts) {
  members_.clear();
  for (Track& track : tracks_) {
    Track* root = &track;
    for (; root->leader != nullptr; root = root->leader) {
      // Halving the path keeps long chains cheap.
      if (root->leader->leader != nullptr) root->leader = root->leader->leader;
    }
    if (root->density >= cuts.minDensity) members_.push_back({root->row, &track});
  }
  std::ranges::sort(members_);

  clusters_.clear();
  for (auto first = members_.begin(); first != members_.end();) {
    const auto last = std::ranges::upper_bound(first, members_.end(), first->rootRow, {}, &Member::rootRow);
    clusters_.emplace_back(first, last);
    first = last;
  }
}

FittedVertex CpuVertexFinder::fit(Cluster cluster, Group group, float limit) {
  WeightedSum sum;
  for (const auto& [rootRow, track] : cluster) {
    if (track->group != group) continue;
    sum.weight += track->crossing.weight();
    sum.moment += track->crossing.z * track->crossing.weight();
  }
  FittedVertex vertex{.z = sum.mean(), .weight = sum.weight, .chi2 = 0, .ndof = -1, .sumPt2 = 0};
  for (const auto& [rootRow, track] : cluster) {
    if (track->group != group) continue;
    const float chi2 = vertexing::chi2Of(track->crossing, vertex.z);
    if (vertexing::staysInFit(chi2, limit)) {
      vertex.chi2 += chi2;
      vertex.sumPt2 += track->pt * track->pt;
      ++vertex.ndof;
    } else {
      track->group = Group::Dropped;
    }
  }
  return vertex;
}

// Moves tracks to the second group if they are a vertex of their own.
void CpuVertexFinder::split(Cluster cluster, float z, const VertexCuts& cuts) {
  const auto regroup = [&](auto groupOf) {
    bool moved = false;
    for (const auto& [rootRow, track] : cluster) {
      if (track->group == Group::Dropped) continue;
      const Group group = groupOf(track->crossing.z - z);
      moved = moved || group != track->group;
      track->group = group;
    }
    return moved;
  };
  const auto bothHaveTracks = [&] {
    const auto groupOf = [](const Member& member) { return member.track->group; };
    return std::ranges::count(cluster, Group::First, groupOf) > 0 &&
           std::ranges::count(cluster, Group::Second, groupOf) > 0;
  };

  regroup(vertexing::startingGroup);
  WeightedSum first;
  WeightedSum second;
  for (std::uint32_t round = 0; round < cuts.splitRounds && bothHaveTracks(); ++round) {
    first = second = {};
    for (const auto& [rootRow, track] : cluster) {
      if (track->group == Group::Dropped) continue;
      WeightedSum& sum = track->group == Group::First ? first : second;
      sum.weight += track->crossing.weight();
      sum.moment += (track->crossing.z - z) * track->crossing.weight();
    }
    if (!regroup([&](float offset) { return vertexing::closerGroup(offset, first.mean(), second.mean()); })) break;
  }
  if (!bothHaveTracks() || !vertexing::areSeparate(first, second, cuts)) {
    regroup([](float /*offset*/) { return Group::First; });
  }
}

void CpuVertexFinder::findAmongSelected(const VertexCuts& cuts, const View<TrackLinks>& links) {
  sortByZ();
  countNeighbours(cuts);
  findLeaders(cuts);
  formClusters(cuts);
  for (const Cluster cluster : clusters_) {
    const FittedVertex vertex = fit(cluster, Group::First, cuts.fitMaxChi2);
    if (vertex.mayBeTwo(cuts)) split(cluster, vertex.z, cuts);
  }

  fitted_.clear();
  std::fill_n(links.vertex, links.size, noRow);
  for (const Group group : {Group::First, Group::Second}) {
    for (const Cluster cluster : clusters_) {
      const FittedVertex vertex = fit(cluster, group, cuts.refitMaxChi2);
      if (!vertex.hasTracks()) continue;
      const std::size_t number = fitted_.size();
      fitted_.push_back(vertex);
      for (const auto& [rootRow, track] : cluster) {
        if (track->group == group) links.vertex[track->row] = static_cast<std::int32_t>(number);
      }
    }
  }
}

void CpuVertexFinder::refine(const VertexCuts& cuts, const float* pt, const View<TrackLinks>& links) {
  const auto trackOf = [&](std::uint32_t track) {
    return vertexing::SharedTrack{tracks_[track].crossing, tracks_[track].row, 0, 0, 0};
  };
  vertexing::NearCounts nearCounts[2];
  shared_.resize(tracks_.size());
  candidates_.resize(fitted_.size());
  const vertexing::Refinement<OneThread> refinement(cuts, shared_.data(), static_cast<std::uint32_t>(shared_.size()),
                                                    candidates_.data(), static_cast<std::uint32_t>(candidates_.size()),
                                                    nearCounts);
  fitted_.resize(refinement.run(
      trackOf, [&](std::uint32_t seed) { return fitted_[seed]; }, pt,
      [&](std::uint32_t number, const FittedVertex& vertex) { fitted_[number] = vertex; }, links.vertex));
}

void CpuVertexFinder::store(Buffer<Vertices>& vertices) const {
  for (const FittedVertex& vertex : fitted_) {
    const std::size_t row = vertices.append();
    vertex.storeAs(vertices, row);
  }
  const std::span order(vertices.by_sum_pt2, vertices.size);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::int32_t number) { return std::pair(vertices.sum_pt2[number], number); });
}

}  // namespace penstock::tracking
