#pragma once

#include "Framework/GatheringSink.h"
#include "Framework/Merge.h"
#include "Framework/ReportFile.h"
#include "Plugins/Tracking/Performance/Measurements.h"
#include "Plugins/Tracking/Performance/OtherFinders.h"

namespace penstock::tracking::performance {

// Adds up judged events, over ranks and shards, and writes the page.
class PerformanceSink : public GatheringSink {
 public:
  struct Wording {
    const char* title;
    const char* usualPath;
    const char* matching;  // which tracks count, and when one is a particle's
    const Schema* tracks;
  };

  explicit PerformanceSink(const Wording& wording) : wording_(wording) {}

  void prepare(Setup& setup) override;
  void finish(Results& results) override { writePage(*file_, results); }

  // For PENSTOCK_MERGED_FORMAT, on a new sink.
  std::optional<Provenance> provenanceOf(const std::filesystem::path& page) const;
  std::string join(const MergeTask& task);

 protected:
  // Finder 0 is that of the key `tracks`, and the others follow.
  void add(std::size_t finder, const JudgedEvent& event) { finders_[finder].measurements.add(event); }

  OtherFinders others_{this};

 private:
  struct Finder {
    std::string name;
    Measurements measurements{};
  };

  void writePage(ReportFile& file, Results& results) const;
  std::string exportSums() const override;
  void addSums(std::string_view bytes) override;

  Wording wording_;
  Parameter<std::filesystem::path> path_{this, "path", wording_.usualPath, "The page to write"};
  Parameter<std::string> name_{this, "name", "tracks", "What the page calls the finder of `tracks`"};
  std::optional<ReportFile> file_;
  std::string identity_;
  std::vector<Finder> finders_;
};

}  // namespace penstock::tracking::performance
