#pragma once

#include "Framework/Files/OutputPolicy.h"
#include "Framework/Files/Record.h"
#include "Framework/Files/WorkFolder.h"

namespace penstock::detail {

// The policy for outputs, applied to one of them. What is there decides what happens:
//
//   what is there           no flag    --resume                          --overwrite
//   nothing                 written    written                           written
//   this job's result       refused    kept                              replaced
//   an output of its kind   replaced   replaced                          replaced    (OutputRules::isOfItsKind)
//   anything else           refused    refused                           replaced
//   checkpoints             refused    used if they are this job's       dropped
//   an input, the job file, another output of the job, or a job that is writing it: always refused
class ClaimedOutput {
 public:
  enum class Shape : std::uint8_t {
    File,
    Folder,
    Set  // of files that lie beside its path, which itself names nothing
  };
  using OwnsFile = std::function<bool(const std::string&)>;

  // It only judges what is there: `lock` makes it a claim.
  ClaimedOutput(const std::filesystem::path& given, Shape shape, OutputRules rules, OwnsFile ownsFile = {});
  void judge();
  void lock();

  Writer& writer() const { return *writer_; }
  const std::filesystem::path& path() const { return path_; }
  const std::filesystem::path& folder() const { return folder_; }  // of its files
  bool isFinished() const { return isFinished_; }
  bool mayReplace() const { return mayReplace_; }
  Shape shape() const { return shape_; }
  // False once it is published, and for a finished one in a folder that cannot be written.
  bool isLocked() const { return work_.has_value(); }
  std::filesystem::path newScratch() const { return work_ ? work_->newScratch() : path_ / "unused"; }
  const std::filesystem::path& keepWork() const;

  // For a set: the name that a file of it will have. Refuses one that it may not write.
  std::string admit(const std::string& name) const;
  // `whole` is the file, or a folder with the files. The members have no fingerprints yet.
  void publish(const std::filesystem::path& whole, std::vector<Record::Member> members);

 private:
  std::filesystem::path placeOf(const Record::Member& member) const;
  std::vector<std::filesystem::path> listWhatIsThere(const std::optional<Record>& record) const;
  std::optional<std::string> whyNotThisJobs(const std::optional<Record>& record,
                                            const std::vector<std::filesystem::path>& there) const;
  bool holdsItsKind() const;
  void judgeCheckpoints();
  void moveIntoPlace(const std::filesystem::path& whole, const std::optional<Record>& record) const;

  std::shared_ptr<Writer> writer_;
  OutputPolicy& policy_;
  Shape shape_;
  OutputRules rules_;
  OwnsFile ownsFile_;
  std::filesystem::path path_;
  std::filesystem::path folder_;
  bool worksInPlace_;
  bool keepsRecord_;
  bool mayReplace_;
  bool isFinished_ = false;
  std::optional<WorkFolder> work_;
};

}  // namespace penstock::detail
