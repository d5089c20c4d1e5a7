#include "Framework/Scheduler/RollingOutput.h"

#include <fmt/format.h>
#include <malloc.h>

#include "Framework/Merge.h"
#include "Framework/Scheduler/JobState.h"
#include "Framework/Support/EventFault.h"

namespace penstock::detail {
namespace {

// The job as one piece sees it. To `merge`, pieces are the same method on different inputs.
class PieceInfo final : public JobInfo {
 public:
  PieceInfo(const JobInfo& job, std::string identity, bool isFirst)
      : JobInfo(job), job_(job), identity_(std::move(identity)), isFirst_(isFirst) {
    resume = overwrite = false;
  }

  std::string identity() const override { return identity_; }
  std::vector<SkippedEvent> skippedEarlier() const override {
    return isFirst_ ? job_.skippedEarlier() : std::vector<SkippedEvent>{};
  }
  const JobInfo& whole() const override { return job_; }

  std::string hardware() const override { return job_.hardware(); }
  std::string resolved() const override { return job_.resolved(); }
  std::string method() const override { return job_.method(); }
  std::string methodOf(const Port& product) const override { return job_.methodOf(product); }
  void log(std::string_view message) const override { job_.log(message); }
  std::shared_ptr<void> reserveMemory(std::size_t bytes, std::string_view purpose) const override {
    return job_.reserveMemory(bytes, purpose);
  }
  std::size_t unreservedMemory() const override { return job_.unreservedMemory(); }

 private:
  const JobInfo& job_;
  std::string identity_;
  bool isFirst_;
};

}  // namespace

struct RollingOutput::Piece {
  PieceInfo info;
  std::shared_ptr<Writer> writer{};
  std::unique_ptr<Component> component{};

  Period period{};
  std::uint64_t end = 0;
  std::uint64_t bytes = 0;
  bool endsGroup = true;
  std::vector<Stretch> stretches{};

  Sink& sink() const { return static_cast<Sink&>(*component); }
};

RollingOutput::RollingOutput(JobState& job, std::uint32_t node)
    : job_(job), index_(node), node_(job.plan.nodes[node]), products_(productsReadBy(node_)) {
  std::erase_if(products_, [&](std::uint32_t id) { return job.plan.products[id].port->type.schema == nullptr; });
}

RollingOutput::~RollingOutput() = default;

std::unique_ptr<RollingOutput::Piece> RollingOutput::makePiece(std::string identity, const Divert& divert) {
  auto piece = std::make_unique<Piece>(Piece{{job_, std::move(identity), !series_ || series_->end() == 0}});
  const auto policy = std::make_shared<OutputPolicy>();
  policy->scratchFolder = job_.outputs->scratchFolder;
  policy->identity = [&info = piece->info] { return info.identity(); };
  policy->divert = [divert, isClaimed = false](const std::filesystem::path& path, bool isSet) mutable {
    if (std::exchange(isClaimed, true))
      throw UsageError("it writes more than one file or folder, so it cannot roll over");
    return divert(path, isSet);
  };
  piece->writer = std::make_shared<Writer>(policy, node_.type->name);
  piece->component = node_.makeTwin(node_.section);
  const WriterScope scope(piece->writer);
  Setup setup(job_.tables, piece->info);
  piece->component->prepare(setup);
  piece->writer->stage = Writer::Stage::Events;
  return piece;
}

// A trial piece shows where the output writes, and meets its faults before the first event.
void RollingOutput::prepare(Setup& /*setup*/) {
  if (job_.shards > 1 || job_.ranks > 1) {
    throw UsageError("an output that rolls over needs all events in one process; drop `roll`, or the shards or ranks");
  }
  const std::unique_ptr<Piece> trial = makePiece(job_.identity(), [&](const std::filesystem::path& path, bool isSet) {
    return series_.emplace(path, isSet, *node_.writer).stageTrial();
  });
  const WriterScope scope(trial->writer);
  trial->sink().suspend();
  if (!series_) throw UsageError("it declares no file before the first event, so it cannot roll over; drop `roll`");
  node_.writer->keepsProgress = true;
}

RollingOutput::Period RollingOutput::periodOf(std::uint64_t number) const {
  const Source& source = job_.plan.sourceComponent();
  const Roll& roll = node_.roll.value();
  return {roll.withRun ? source.id(number).run : 0, roll.withBlock ? source.blockOf(number) : 0};
}

std::unique_ptr<RollingOutput::Piece> RollingOutput::exchangePiece(std::unique_ptr<Piece> next) {
  const std::scoped_lock lock(mutex_);
  return std::exchange(piece_, std::move(next));
}

std::vector<Plot> RollingOutput::plots() const {
  const std::scoped_lock lock(mutex_);
  const auto* monitored = piece_ ? dynamic_cast<const Monitored*>(piece_->component.get()) : nullptr;
  return monitored != nullptr ? monitored->plots() : std::vector<Plot>{};
}

void RollingOutput::openPiece(std::uint64_t number) {
  const EventId id = job_.plan.sourceComponent().id(number);
  const std::string line = fmt::format("{}{}, run {}, event {}\n", pieceLineStart, number, id.run, id.event);
  const Period period = periodOf(number);
  const Roll& roll = node_.roll.value();
  const std::string mark = (roll.withRun ? fmt::format("-run{}", period.first) : "") +
                           (roll.withBlock ? fmt::format("-block{}", period.second) : "");
  try {
    exchangePiece(makePiece(line + job_.identity(), [this, mark](const std::filesystem::path& /*path*/,
                                                                 bool /*isSet*/) { return series_->stage(mark); }));
  } catch (...) {
    rethrowIn(node_.describe());
  }
  piece_->period = period;
}

void RollingOutput::addToPiece(Slot& slot, std::uint32_t position) {
  const std::uint64_t number = slot.numbers[position];
  piece_->end = number + 1;
  piece_->endsGroup = job_.plan.sourceComponent().groupEnd(number) == number + 1;
  if (job_.backlog) {
    const std::string& origin = job_.backlog->arrivalOf(number).origin;
    if (piece_->stretches.empty() || piece_->stretches.back().origin != origin)
      piece_->stretches.push_back({origin, 0});
    ++piece_->stretches.back().events;
  }
  if (!slot.skipped && slot.rejectingLabel(index_, position) != nullptr) return;
  piece_->bytes += sizeof number + sizeof(EventId);
  if (slot.skipped) return;
  for (const std::uint32_t product : products_) {
    const AnyView rows = slot.view(product, position);
    for (const Column& column : rows.schema->columns) piece_->bytes += rows.size * column.rowBytes();
  }
}

void RollingOutput::share(Slot& slot, const Show& show) {
  const auto showPiece = [&] {
    const WriterScope scope(piece_->writer);
    show(piece_->sink(), EventSelection({{0, series_->end()}, {piece_->end, Source::endless}}));
  };
  const auto endPiece = [&] {
    showPiece();
    try {
      closePiece();
    } catch (...) {
      rethrowIn(node_.describe());
    }
  };
  try {
    for (std::uint32_t position = 0; position < slot.size(); ++position) {
      const std::uint64_t number = slot.numbers[position];
      if (number < series_->end()) continue;
      if (piece_ && piece_->endsGroup && piece_->period != periodOf(number)) endPiece();
      if (!piece_) openPiece(number);
      addToPiece(slot, position);
      if (piece_->endsGroup && piece_->bytes >= node_.roll.value().bytes) endPiece();
    }
    if (piece_) showPiece();
  } catch (...) {
    exchangePiece(nullptr);
    throw;
  }
}

void RollingOutput::closePiece() {
  const std::unique_ptr<Piece> piece = exchangePiece(nullptr);
  if (!piece) return;
  const WriterScope scope(piece->writer);
  if (!piece->endsGroup) return piece->sink().suspend();
  piece->writer->stage = Writer::Stage::Finish;
  Results results;
  piece->sink().finish(results);
  if (!results.undone.empty()) throw Error(results.undone);
  if (!piece->writer->uncommitted.empty()) throw Error("it did not commit its file in finish");
  piece->component.reset();
  series_->commit(piece->end, piece->stretches);
  ++closedPieces_;
  // If another allocator has replaced glibc's, the first call sets that one up, which is not safe in two threads.
  static std::mutex trimming;
  const std::scoped_lock alone(trimming);
  malloc_trim(0);  // or the heap of each thread would in time keep the buffers of a piece
}

void RollingOutput::finish(Results& results) {
  if (piece_) piece_->endsGroup = true;
  closePiece();
  series_->begin();
  results.addCount("pieces", closedPieces_, "closed");
  results.add("list", series_->listPath().string());
}

}  // namespace penstock::detail
