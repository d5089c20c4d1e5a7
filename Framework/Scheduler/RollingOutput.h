#pragma once

#include <functional>
#include <mutex>

#include "Framework/Files/PieceSeries.h"
#include "Framework/Monitored.h"
#include "Framework/Slot/Slot.h"

namespace penstock::detail {

struct JobState;

// Stands in for an output that has the key `roll`. Each piece is written by a sink of its own, as if it were the
// whole of a small job, so any type of output can roll over.
class RollingOutput final : public Sink, public Monitored {
 public:
  using Show = std::function<void(Sink& sink, const EventSelection& leftOut)>;

  RollingOutput(JobState& job, std::uint32_t node);
  ~RollingOutput() override;

  void prepare(Setup& setup) override;
  std::vector<EventRange> stored() const override { return {{0, series_->end()}}; }
  std::vector<Stretch> takeStretches() { return series_->takeStretches(); }
  // Once nothing can refuse the job any more.
  void dropEarlierRun() { series_->dropEarlierRun(); }
  // In place of consume: has `show` give each of the slot's events to the sink of its piece.
  void share(Slot& slot, const Show& show);
  void finish(Results& results) override;
  // What it has been shown is in order and without a gap, so that becomes a piece too.
  void suspend() override { closePiece(); }
  // Those of the open piece.
  std::vector<Plot> plots() const override;

 private:
  struct Piece;
  using Period = std::pair<std::uint64_t, std::uint64_t>;  // a run and a block; 0 where `roll` ignores one
  using Divert = std::function<std::filesystem::path(const std::filesystem::path& path, bool isSet)>;

  void consume(const Event& /*event*/) override {}
  std::unique_ptr<Piece> makePiece(std::string identity, const Divert& divert);
  std::unique_ptr<Piece> exchangePiece(std::unique_ptr<Piece> next);
  void openPiece(std::uint64_t number);
  void addToPiece(Slot& slot, std::uint32_t position);
  void closePiece();
  Period periodOf(std::uint64_t number) const;

  JobState& job_;
  std::uint32_t index_;
  const Node& node_;
  std::vector<std::uint32_t> products_;
  std::optional<PieceSeries> series_;
  mutable std::mutex mutex_;  // for changing the piece, which `plots` may be reading
  std::unique_ptr<Piece> piece_;
  std::uint64_t closedPieces_ = 0;
};

}  // namespace penstock::detail
