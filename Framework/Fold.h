#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>

#include "Framework/Module.h"

namespace penstock {
namespace detail {

// Finds the groups in a sink's events, and calls their steps in order.
class UntypedFold : public Sink {
 public:
  explicit UntypedFold(ProductType ofState) : stateType(ofState) {}

  void consume(const Event& event) final;
  void skip(const SkippedEvent& event) final;
  void reject(std::uint64_t number, std::string_view filter) final;
  void finish(Results& results) final;

  // Internal.
  ProductType stateType;
  const Source* source = nullptr;
  std::shared_ptr<const void> latest;
  std::function<void()> endJob;
  std::atomic<std::uint64_t> firstWanted = 0;  // the end of the latest group that failed

 protected:
  virtual void abandon(EventRange group, const std::string& cause);
  virtual void conclude(Results& /*results*/) {}

 private:
  virtual void addEvent(EventRange group, const Event& event) = 0;
  virtual void dropState() = 0;

  // False if the event's group has failed.
  bool enter(std::uint64_t number);
  void leave();
  void fail(const std::string& cause, bool lacksEvent = true);

  EventRange group_{0, 0};
  std::uint64_t next_ = 0;  // in the group
  bool hasFailed_ = false;
  bool lacksEvent_ = false;
};

}  // namespace detail

// A sink that gathers a State over each of the source's groups (Source::groupEnd): a Merkle tree over a sector's runs,
// a step of an iteration over a pass. The steps run one at a time and in the source's order, so the state needs no
// lock, and sums have a fixed order. A `Folded<State>` hands the result back to the source.
template <class State>
class Fold : public detail::UntypedFold {
 protected:
  Fold() : UntypedFold(detail::productType<State>()) {}

  // `first` is then added too.
  virtual State begin(EventRange group, const Event& first) = 0;
  virtual void add(State& state, const Event& event) = 0;
  // After the group's last event.
  virtual void end(State& /*state*/, EventRange /*group*/) {}
  // After `end`, where the source follows it through a Folded. True ends the job as if the source had no later group.
  virtual bool isLast(const State& /*state*/) const { return false; }

  // A fold may also override these:
  //   void abandon(EventRange group, const std::string& cause)   in place of `end`, if the group lacks an event or a
  //       step threw Error. Its state is destroyed first. Unless overridden, it fails the job.
  //   void conclude(Results& results)   after the last group, in place of `finish`.

  // Of the last group that ended; null before the first.
  std::shared_ptr<const State> previous() const { return std::static_pointer_cast<const State>(latest); }

 private:
  void addEvent(EventRange group, const Event& event) final {
    if (event.number() == group.first) state_.reset(new State(begin(group, event)));
    add(*state_, event);
    if (event.number() + 1 < group.end) return;
    end(*state_, group);
    if (isLast(*state_)) endJob();
    latest = std::move(state_);
  }
  void dropState() final { state_.reset(); }

  std::shared_ptr<State> state_;
};

}  // namespace penstock
