#pragma once

#include <memory>

#include "Framework/Module.h"

namespace penstock {
namespace detail {
struct BatchContents;
}

// The rows of several events, one event after another: event i has those from offsets[i] up to offsets[i + 1].
// That is Arrow's layout of a large list.
template <class Rows>
struct BatchRows {
  Rows rows;
  std::span<const std::uint64_t> offsets;
};

// Consecutive events of a job, on the host. Rows that came from a device are shown where they lie, in pinned memory,
// unless a filter has left gaps among them. Copies of this object share the rows.
class EventBatch {
 public:
  struct Rejection {
    std::uint64_t number;
    std::string filter;  // the label of the first that turned the event down
  };

  // Of the events that have rows here, which are those that were neither skipped nor rejected.
  std::span<const std::uint64_t> numbers() const;
  std::span<const EventId> ids() const;
  std::size_t size() const { return numbers().size(); }
  std::span<const SkippedEvent> skipped() const;
  std::span<const Rejection> rejected() const;

  // Each is "label.output".
  std::vector<std::string> names() const;
  // These throw Error if the batch has no such collection. A label alone will do if it means only one.
  BatchRows<AnyView> get(std::string_view name) const { return find(idOf(name, nullptr)); }
  template <Collection T>
  BatchRows<ConstView<T>> get(std::string_view name) const {
    return typed<T>(find(idOf(name, &schemaOf<T>())));
  }

  // With JobOptions::batchesStayOnDevice: the GPU whose memory that collection's columns point into, or nothing for the
  // host's. Such rows are complete, and the batch's own. Work on any stream may still be using them when it is let go.
  std::optional<int> deviceOf(std::string_view name) const;

  BatchRows<AnyView> get(const AnyInputs::Product& product) const { return find(product.id); }
  template <Collection T>
  BatchRows<ConstView<T>> get(const Input<T>& input) const {
    input.requireConnected();
    return typed<T>(find(input.id));
  }

  // The same batch, valid for as long as a copy of the result lives, even past the job's end. Until then its slot takes
  // no other events, which holds the source back. Where that could stall the job, the rows are copied instead.
  EventBatch retain() const;

  // Internal.
  explicit EventBatch(std::shared_ptr<const detail::BatchContents> contents) : contents_(std::move(contents)) {}

 private:
  template <Collection T>
  static BatchRows<ConstView<T>> typed(BatchRows<AnyView> any) {
    return {detail::readProduct<T>(any.rows.columnPointers), any.offsets};
  }
  std::uint32_t idOf(std::string_view name, const Schema* schema) const;
  BatchRows<AnyView> find(std::uint32_t product) const;

  std::shared_ptr<const detail::BatchContents> contents_;
};

// A sink that takes a slot's events in one call, in place of consume, skip and reject. Its inputs are collections.
class BatchSink : public Sink {
 public:
  // The batch is valid during the call, unless it is retained. Let go of it by finish or suspend.
  virtual void consumeBatch(const EventBatch& batch) = 0;
  // Rows that lie apart are copied together. A sink that says yes gets such a batch in several calls instead.
  virtual bool takesParts() const { return false; }

 private:
  void consume(const Event& /*event*/) final {}
  void skip(const SkippedEvent& /*event*/) final {}
  void reject(std::uint64_t /*number*/, std::string_view /*filter*/) final {}
};

}  // namespace penstock
