#pragma once

#include "Framework/File.h"
#include "Plugins/Root/File/Library.h"
#include "Plugins/Root/File/Record.h"

namespace penstock::root {

// A finished file, for one thread at a time. Every Error names the file and the cause.
class Reader {
 public:
  explicit Reader(const std::filesystem::path& path);
  // Nothing for a file of another kind.
  static std::optional<Provenance> provenanceOf(const std::filesystem::path& path);

  const Record& record() const { return record_; }
  // Of the products that are not wanted it has only the offsets. All of it is checked against the record.
  Cluster read(std::size_t cluster, const std::vector<bool>& wanted);
  Cluster readWhole(std::size_t cluster) { return read(cluster, std::vector(record_.products.size(), true)); }

  // Files that are read or joined as one must hold the same products.
  void requireProductsOf(const Reader& first) const;
  [[noreturn]] void fail(const std::string& cause) const;

 private:
  template <class Call>
  auto askRoot(const Call& call) const;
  void readRecord();
  void verify(const Cluster& cluster, std::size_t index) const;

  File file_;
  Record record_;
  std::unique_ptr<NtupleReader> events_;
};

}  // namespace penstock::root
