#pragma once

#include <optional>
#include <vector>

#include "Framework/File.h"

namespace penstock::detail {

// OUTPUT.partial: an output's lock, its partial files and its checkpoints. A crash at any step leaves a state to go on
// from. Beside the checkpoints, under any other names, it holds:
//   lock, lock-ranks  locked by the owner, and shared by the other ranks, which may outlive an owner that was killed
//   new-*             partial files, which nobody trusts after their process
//   record            the job that the checkpoints are from
//   dropped           the record, once the checkpoints count for nothing and are being removed
//   overwrite         says that this job may replace an older output, in whichever run it is finished
class WorkFolder {
 public:
  enum class Role : std::uint8_t { Owner, OtherRank };

  // The owner makes the folder, and removes a killed run's partial files. Throws Error while another job has it.
  WorkFolder(const std::filesystem::path& output, Role role);
  WorkFolder(const WorkFolder&) = delete;
  WorkFolder& operator=(const WorkFolder&) = delete;
  // The owner removes its partial files, and the folder too unless it holds checkpoints.
  ~WorkFolder();

  // As if all that this process owns were destroyed, for a program that is about to end without unwinding.
  static void abandonAll();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path recordPath() const;
  std::filesystem::path newScratch() const;

  bool holdsCheckpoints() const;
  void dropCheckpoints() const;
  void allowReplacing() const;
  bool mayReplace() const;

 private:
  void lockAsOwner(const std::filesystem::path& output);
  template <class Predicate>
  std::vector<std::filesystem::path> entries(Predicate isWanted) const;
  void removeLeftovers() const;
  void abandon() noexcept;
  void abandonInUse() noexcept;

  std::filesystem::path path_;
  std::optional<File> lock_;
};

}  // namespace penstock::detail
