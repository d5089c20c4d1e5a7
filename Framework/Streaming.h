#pragma once

// A source whose events keep arriving, and cannot be asked for by number.

#include <memory>

#include "Framework/Module.h"

namespace penstock {
namespace detail {
class Backlog;
}

// One event, as it comes in.
struct Arrival {
  std::shared_ptr<const void> input;  // what produce makes the products from; kept until the outputs have seen them
  std::optional<EventId> id{};        // by default run 1, and its number
  std::uint64_t block = 0;            // as Source::blockOf
  // Names what it was read from, such as a file, by its contents. After --resume, offer each origin's events from its
  // first again: those that the outputs hold are dropped. Leave it empty for events that never come again.
  std::string origin{};
};

// Where a stream's events enter the job.
class Inlet {
 public:
  // Takes the event, waits for as long as the job is behind, and returns isOpen().
  virtual bool add(Arrival arrival) = 0;
  // False once the job is ending. Look at it several times a second while you wait for input.
  virtual bool isOpen() const = 0;
  // After --resume, while one output holds events that another lacks: the origin that has to come next.
  virtual std::optional<std::string> owedOrigin() const = 0;
  // After --resume: whether stored events have yet to come again from an origin whose name begins so.
  virtual bool awaitsAgain(const std::string& startOfOrigin) const = 0;

 protected:
  ~Inlet() = default;
};

// Its events are numbered as they are added. `produce` runs as any source's does, and so is the place for heavy work.
class StreamingSource : public Source {
 public:
  // Runs on a thread of its own, after prepare, until the input ends or the inlet closes. If it throws, the job fails
  // once the events that it has added are done and its outputs are closed.
  virtual void stream(Inlet& inlet) = 0;
  // For a source that can be of either kind, and then overrides the next three too. It is asked before prepare.
  virtual bool isStream() const { return true; }

  std::uint64_t size() const override { return endless; }
  EventId id(std::uint64_t number) const override { return arrivalOf(number).id.value(); }
  std::uint64_t blockOf(std::uint64_t number) const override { return arrivalOf(number).block; }

 protected:
  template <class T>
  const T& inputOf(const Event& event) const {
    return *static_cast<const T*>(arrivalOf(event.number()).input.get());
  }

 private:
  friend class detail::Backlog;
  const Arrival& arrivalOf(std::uint64_t number) const;

  const detail::Backlog* backlog_ = nullptr;
};

}  // namespace penstock
