#pragma once

// All that a file holds besides its datasets.

#include <map>
#include <set>

#include "Framework/OutputFile.h"
#include "Plugins/Hdf5/File/Layout.h"

namespace penstock::hdf5 {

inline constexpr std::string_view formatName = "penstock-events";
inline constexpr std::uint64_t formatVersion = 1;

// What the writer saw of an index column. One that points into a product that is not stored may well be Stray.
enum class Indices : std::uint8_t { Stray, Unknown, InRange };

// What gathers over the events.
struct Totals {
  void add(const Totals& other);

  std::set<std::string> hardware;                 // each kind that has made a part of the file
  std::map<std::string, std::uint64_t> rejected;  // events, by the filter that turned them down
  std::vector<Indices> links;                     // by Layout::links
};

struct Description {
  // Of every text attribute, since HDF5 keeps no checksum for those. Its definition is part of the format.
  std::uint64_t textDigest(const Layout& layout) const;

  std::string version;
  std::string job;
  Provenance provenance;
  unsigned compression = 0;  // deflate's level
  Totals totals;
};

}  // namespace penstock::hdf5
