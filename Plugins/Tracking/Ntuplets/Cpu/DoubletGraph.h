#pragma once

#include <span>
#include <vector>

#include "Framework/Groups.h"
#include "Plugins/Tracking/Ntuplets/Criteria.h"

namespace penstock::tracking::ntuplets {

// A connection, by its two doublets.
struct ConnectedKeys {
  DoubletKey inner;
  DoubletKey outer;
};

// The doublets that have a connection, each once. They are numbered in doublet order.
class DoubletGraph {
 public:
  struct Edge {
    std::uint32_t inner;
    std::uint32_t outer;
  };
  struct Mention {
    DoubletKey key;
    std::uint32_t connection;
    std::uint32_t end;  // 0 as its inner doublet, and 1 as its outer
  };

  // False if more than `maxPerHit` connections reach one hit.
  [[nodiscard]] bool build(std::span<const ConnectedKeys> connections, std::size_t hits, std::uint32_t maxPerHit);

  std::span<const DoubletKey> doublets() const { return {keys_.data(), doubletCount_}; }
  // In the order of their outer doublets.
  std::span<const Edge> edges() const { return {edges_.data(), edgeCount_}; }

 private:
  std::size_t doubletCount_ = 0;
  std::size_t edgeCount_ = 0;
  std::vector<DoubletKey> keys_;
  std::vector<Edge> edges_;
  std::vector<std::uint32_t> reaching_;
  Groups<Mention> byInnerHit_;
  Groups<Mention> byPair_;
  std::vector<std::int32_t> innerHits_;
  std::vector<std::int32_t> tails_;
  std::vector<std::uint32_t> order_;
  std::vector<std::uint32_t> ends_;  // each connection's two doublets
};

}  // namespace penstock::tracking::ntuplets
