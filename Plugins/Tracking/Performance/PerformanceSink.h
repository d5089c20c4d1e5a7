#pragma once

#include "Framework/GatheringSink.h"
#include "Framework/Merge.h"
#include "Framework/ReportFile.h"
#include "Plugins/Tracking/Performance/Measurements.h"

namespace penstock::tracking::performance {

// Adds up judged events, over ranks and shards, and writes the page.
class PerformanceSink : public GatheringSink {
 public:
  struct Wording {
    const char* title;
    const char* usualPath;
    const char* matching;  // which tracks count, and when one is a particle's
  };

  explicit PerformanceSink(const Wording& wording) : wording_(wording) {}

  void prepare(Setup& setup) override;
  void finish(Results& results) override { writePage(*file_, results); }

  // For PENSTOCK_MERGED_FORMAT, on a new sink.
  std::optional<Provenance> provenanceOf(const std::filesystem::path& page) const;
  std::string join(const MergeTask& task);

 protected:
  void add(std::uint64_t number, const JudgedEvent& event);

 private:
  void writePage(ReportFile& file, Results& results) const;
  std::string exportSums() const override;
  void addSums(std::string_view bytes) override;

  Wording wording_;
  Parameter<std::filesystem::path> path_{this, "path", wording_.usualPath, "The page to write"};
  std::optional<ReportFile> file_;
  Measurements measurements_;
  std::vector<Plot> display_;  // of the job's first event, whichever rank had it
  std::uint64_t displayedEvent_ = Source::endless;
};

}  // namespace penstock::tracking::performance
