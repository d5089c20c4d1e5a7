#pragma once

// All that the plugin asks of ROOT. Library/ implements it, and throws Error with ROOT's own words.

#include <algorithm>
#include <memory>
#include <string>

#include "Plugins/Root/File/Cluster.h"

namespace penstock::root {

inline constexpr char eventsName[] = "Events";
inline constexpr char recordName[] = "Penstock";  // an RNTuple with no entries, whose description is the Record

// RNTuple allows none of these in a name.
inline std::string fieldNameOf(const StoredProduct& product) {
  std::string name = product.context.shortName;
  std::ranges::replace_if(
      name, [](char letter) { return letter == ' ' || letter == '/' || letter == '\\'; }, '_');
  return name;
}

// The products must outlive it. Without `close` the file is of no use.
class NtupleWriter {
 public:
  virtual ~NtupleWriter() = default;
  virtual void write(const Cluster& cluster) = 0;
  virtual void close(const std::string& record) = 0;
};

// For one thread at a time.
class NtupleReader {
 public:
  virtual ~NtupleReader() = default;
  virtual std::vector<std::uint64_t> eventsOfClusters() = 0;
  // Fills the arrays of `cluster`, which have their sizes.
  virtual void read(std::size_t index, std::span<const StoredProduct> products, Cluster& cluster) = 0;
};

// ROOT takes paths for URLs and expands them, so give it those of `pathThrough`.
struct Library {
  std::unique_ptr<NtupleWriter> (*create)(const std::string& path, std::span<const StoredProduct> products,
                                          unsigned compression);
  std::unique_ptr<NtupleReader> (*open)(const std::string& path);
  std::string (*readRecord)(const std::string& path);
};

inline std::string pathThrough(int descriptor) { return "/proc/self/fd/" + std::to_string(descriptor); }

// The first call loads ROOT.
const Library& library();

}  // namespace penstock::root

extern "C" const penstock::root::Library* penstockStartRoot();
