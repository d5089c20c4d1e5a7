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

// The doublets that have a connection, each once. They are numbered by outer hit, then in doublet order.
class DoubletGraph {
 public:
  struct Doublet {
    DoubletKey key;
    bool removed = false;
  };
  struct Edge {
    std::uint32_t inner;
    std::uint32_t outer;
  };

  // False if more than `maxPerHit` connections reach one hit.
  [[nodiscard]] bool build(std::span<const ConnectedKeys> connections, std::size_t hits, std::uint32_t maxPerHit);

  std::vector<Doublet> doublets;
  std::vector<Edge> edges;

 private:
  struct Mention {
    DoubletKey key;
    std::uint32_t* number;  // in its edge
  };
  Groups<Mention> mentionsByOuterHit_;
};

}  // namespace penstock::tracking::ntuplets
