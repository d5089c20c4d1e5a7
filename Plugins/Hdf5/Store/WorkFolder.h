#pragma once

#include <optional>
#include <vector>

#include "Plugins/Hdf5/Store/File.h"

namespace penstock::hdf5 {

// OUTPUT.partial, which holds an output until it is whole. A crash between any two steps leaves a state to go on from.
class WorkFolder {
 public:
  enum class Role : std::uint8_t { Owner, OtherRank };

  static std::filesystem::path pathFor(std::filesystem::path output) { return output += ".partial"; }

  // The owner makes the folder, and removes what no journal lists. Throws Error while another job uses it.
  WorkFolder(const std::filesystem::path& output, Role role);
  WorkFolder(const WorkFolder&) = delete;
  WorkFolder& operator=(const WorkFolder&) = delete;
  // The owner removes a folder that holds no work.
  ~WorkFolder();

  const std::filesystem::path& path() const { return path_; }
  const std::filesystem::path& output() const { return output_; }

  // Those that have a journal.
  std::vector<std::filesystem::path> parts() const;
  // Makes an empty file, with a name that no other process has.
  std::filesystem::path newPart() const;
  // The whole output, if a run got that far but did not publish it.
  std::optional<std::filesystem::path> whole() const;
  bool holdsWork() const { return whole() || !parts().empty(); }
  void discardWork() const;

  // This work may replace an older output, in whichever run it is finished.
  void allowReplacing() const;
  bool mayReplace() const;

  // Makes a sealed file of this folder the whole output. From then on the parts are not needed.
  void commit(const std::filesystem::path& sealed) const;
  // Moves the whole output to its final name.
  void publish() const;

 private:
  void claim();
  std::vector<std::filesystem::path> partFiles() const;
  void removeParts() const;
  void removeUnlisted() const;

  std::filesystem::path output_;
  std::filesystem::path path_;
  Role role_;
  std::optional<File> lock_;
};

}  // namespace penstock::hdf5
