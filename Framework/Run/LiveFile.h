#pragma once

#include <functional>

#include "Framework/OutputFile.h"

namespace penstock::detail {

// An output that is replaced again and again while a job runs. A reader always finds a whole one. Since nobody watches
// each replacement, it never takes the place of a file of another kind, not even with --overwrite.
class LiveFile {
 public:
  using KindTest = std::function<bool(const std::filesystem::path&)>;

  LiveFile(const std::filesystem::path& path, KindTest isOfItsKind);

  const std::filesystem::path& path() const { return claim_.path(); }
  void replace(std::string_view text) const;

 private:
  KindTest isOfItsKind_;
  OutputClaim claim_;
};

}  // namespace penstock::detail
