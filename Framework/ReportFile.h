#pragma once

#include "Framework/OutputFile.h"
#include "Framework/Report.h"

namespace penstock {

// A Report as an output. It replaces an earlier page whose title starts with `kind`, and carries its own record: what
// made it, and the state that it was drawn from, so that the pages of shards can be merged.
class ReportFile {
 public:
  struct Stored {
    Provenance provenance;
    std::string state;
  };

  ReportFile(const std::filesystem::path& path, const std::string& kind);

  static bool isPage(const std::filesystem::path& path, const std::string& kind);
  // Nothing for another kind of file, or a page without a record. Throws Error if that is damaged.
  static std::optional<Stored> read(const std::filesystem::path& path, const std::string& kind);

  const std::filesystem::path& path() const { return file_.path(); }
  void commit(std::string_view html, std::string state = {});

 private:
  std::optional<Provenance> provenance_;
  OutputFile file_;
};

}  // namespace penstock
