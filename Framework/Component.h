#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace penstock {

class Event;
class Results;
class Setup;
namespace detail {
class ParameterBase;
class Port;
}  // namespace detail

// Anything that a job file creates. It declares its parameters, inputs and outputs as members, each given `this`.
// The constructor must do nothing else: `penstock describe` runs it, and parameters get their values after it.
class Component {
 public:
  Component() = default;
  Component(const Component&) = delete;
  Component& operator=(const Component&) = delete;
  virtual ~Component() = default;

  // Throws UsageError if parameters contradict one another. `penstock check` calls it, so it reads no file.
  virtual void check() const {}
  // Runs once before the first event, and may block.
  virtual void prepare(Setup& /*setup*/) {}

  const std::vector<detail::ParameterBase*>& declaredParameters() const { return parameters_; }
  const std::vector<detail::Port*>& declaredPorts() const { return ports_; }

 private:
  friend class detail::ParameterBase;
  friend class detail::Port;
  std::vector<detail::ParameterBase*> parameters_;
  std::vector<detail::Port*> ports_;
};

// [modules.LABEL]. One constant object serves all slots. It has the first of these, the second, or both:
//   void produce(Event&) const;           the CPU implementation
//   void acquire(Batch&) const;           the device implementation: queues work and returns
//   void produce(CompletedEvent&) const;  optional with acquire: runs when that work is done
// Any of them may run again for the same event, so none may have an effect beyond its outputs.
class Module : public Component {
 public:
  // With `batch = 0`, a job takes the least batch size that its device modules ask for here, or else 1.
  virtual std::optional<std::uint32_t> preferredBatch() const { return std::nullopt; }
};

struct EventId {
  std::uint64_t run;
  std::uint64_t event;
};

// [source]. Events are asked for by number, in any order, from many threads at once, and perhaps more than once.
class Source : public Component {
 public:
  static constexpr std::uint64_t endless = ~std::uint64_t{0};

  virtual std::uint64_t size() const = 0;
  virtual void produce(Event& event) const = 0;
  virtual EventId id(std::uint64_t number) const { return {1, number}; }
  // True moves produce from the workers to the service threads.
  virtual bool blocks() const { return false; }
};

// [outputs.LABEL]: an output, or a fold over events. It sees each event once, one at a time, in the source's order.
class Sink : public Component {
 public:
  virtual void consume(const Event& event) = 0;
  // Runs only if every event succeeded.
  virtual void finish(Results& /*results*/) {}
  // True moves consume from the workers to the service threads.
  virtual bool blocks() const { return false; }
};

// [conditions.LABEL]. Its prepare loads and checks constant tables, and publishes them through the Setup.
class ConditionsSource : public Component {};

}  // namespace penstock
