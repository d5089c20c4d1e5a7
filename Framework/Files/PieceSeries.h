#pragma once

#include "Framework/Files/OutputPolicy.h"
#include "Framework/Files/WorkFolder.h"

namespace penstock::detail {

// Consecutive events of a stream that were read from one place.
struct Stretch {
  std::string origin;
  std::uint64_t events;
};

// The files of an output that rolls over, and their list, OUTPUT.pieces. A piece is written whole in the work folder;
// a line in the list then makes it count, and only after that does it get its name. So after a crash the list alone
// says which events are stored, even if pieces have been taken away.
class PieceSeries {
 public:
  static constexpr int formatVersion = 1;

  // Applies the writer's policy to what is there, and completes what a crash has cut short.
  PieceSeries(const std::filesystem::path& output, bool isSet, const Writer& writer);
  PieceSeries(const PieceSeries&) = delete;
  PieceSeries& operator=(const PieceSeries&) = delete;
  ~PieceSeries();

  const std::filesystem::path& listPath() const { return listPath_; }
  // The number after the last event that is stored.
  std::uint64_t end() const { return end_; }
  // Of the events that earlier runs have stored. Only the first call gives them.
  std::vector<Stretch> takeStretches() { return std::move(stretches_); }

  // These return the path that the piece's writer is to use in place of the output's. A trial is never kept.
  std::filesystem::path stageTrial() const;
  std::filesystem::path stage(const std::string& mark);
  void commit(std::uint64_t end, const std::vector<Stretch>& stretches);
  // With --overwrite the earlier run's files go now, so that a crash cannot mix them with this run's.
  void dropEarlierRun();
  // Starts the list, if no piece has.
  void begin();

 private:
  std::filesystem::path pathWithin(const std::filesystem::path& folder, const std::string& name) const;
  std::string nameOf(std::uint64_t piece, const std::string& mark) const;
  std::filesystem::path stagingOf(std::uint64_t piece) const;
  std::vector<std::filesystem::path> listPieces() const;
  std::string readList();
  void judge(const std::optional<std::string>& identity);
  void moveOut(std::uint64_t piece) const;

  std::filesystem::path output_;
  std::filesystem::path listPath_;
  bool isSet_;
  OutputPolicy& policy_;
  std::optional<WorkFolder> work_;

  bool replacesEarlierRun_ = false;
  std::uint64_t listBytes_ = 0;  // of its whole lines; 0 until it has begun
  std::uint64_t pieces_ = 0;
  std::uint64_t end_ = 0;
  std::vector<Stretch> stretches_;
  std::string stagedName_;  // empty once the piece may be in the list
};

}  // namespace penstock::detail
