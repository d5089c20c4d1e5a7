// A source of the user's arrays, which the package has checked.

#include <fmt/format.h>

#include <deque>

#include "Framework/Digest.h"
#include "Framework/FileList.h"
#include "Framework/Job.h"
#include "Framework/Streaming.h"
#include "Python/Extension/Casters.h"
#include "Python/Extension/OwnedSchema.h"

namespace penstock::python {
namespace {

template <class T>
std::vector<T> copyOf(const Bytes& bytes) {
  const auto* first = reinterpret_cast<const T*>(bytes.data());
  return {first, first + bytes.size() / sizeof(T)};
}

// A copy of one batch, so that no thread needs the GIL to let go of it.
struct SourceBatch {
  // The events' identifiers, which may be left out; and each collection's offsets as uint64, and its columns.
  using Plain = std::pair<Bytes, std::vector<std::pair<Bytes, std::vector<Bytes>>>>;

  struct Rows {
    std::vector<std::uint64_t> offsets;
    std::vector<std::vector<std::byte>> columns;
  };

  explicit SourceBatch(const Plain& plain) : ids(copyOf<EventId>(plain.first)) {
    for (const auto& [offsets, columns] : plain.second) {
      collections.push_back({copyOf<std::uint64_t>(offsets), {}});
      for (const Bytes& column : columns) collections.back().columns.push_back(copyOf<std::byte>(column));
    }
  }

  std::size_t size() const { return collections.front().offsets.size() - 1; }
  std::optional<EventId> id(std::size_t event) const { return ids.empty() ? std::nullopt : std::optional(ids[event]); }

  std::uint64_t digestOfFirst(std::size_t events) const {
    std::uint64_t digest = digestOf(std::as_bytes(std::span(ids).first(ids.empty() ? 0 : events)));
    for (const auto& [offsets, columns] : collections) {
      digest = digestOf(std::as_bytes(std::span(offsets).first(events + 1)), digest);
      if (offsets[events] == 0) continue;
      for (const std::vector<std::byte>& column : columns) {
        digest = digestOf(std::span(column).first(column.size() / offsets.back() * offsets[events]), digest);
      }
    }
    return digest;
  }

  std::vector<EventId> ids;
  std::vector<Rows> collections;
};

struct EventOfBatch {
  std::shared_ptr<const SourceBatch> batch;
  std::size_t event;
};

[[noreturn]] void refuseOtherBatch(std::uint64_t firstEvent) {
  throw Error(
      fmt::format("cannot resume: the batch at event {} begins as a stored one does, but has another size or other "
                  "events, so some would be stored twice. Give the same batches as before, or the outputs new paths",
                  firstEvent));
}

}  // namespace

// Of the batches that it is given, or else of those that `feed` gives as they come. The caller keeps that object.
class ArraySource : public StreamingSource {
 public:
  ArraySource(const std::vector<std::pair<std::string, PlainSchema>>& collections,
              const std::vector<SourceBatch::Plain>& batches, nb::handle feed)
      : feed_(feed), isStream_(!feed.is_none()) {
    for (const auto& [name, schema] : collections) outputs_.emplace_back(this, name, schema);
    for (const SourceBatch::Plain& batch : batches) {
      events_.addFile(batches_.emplace_back(std::make_shared<SourceBatch>(batch))->size());
    }
  }

  bool isStream() const override { return isStream_; }
  std::uint64_t size() const override { return isStream_ ? endless : events_.size(); }
  std::uint64_t blockOf(std::uint64_t /*number*/) const override { return 0; }
  EventId id(std::uint64_t number) const override {
    if (isStream_) return StreamingSource::id(number);
    const EventOfBatch found = find(number);
    return found.batch->id(found.event).value_or(EventId{1, number});
  }

  void stream(Inlet& inlet) override {
    std::uint64_t taken = 0;
    bool repeatsEarlierRun = true;
    for (bool hasEnded = false; !hasEnded && inlet.isOpen();) {
      std::shared_ptr<const SourceBatch> batch;
      inPython([&] {
        const nb::object next = feed_.attr("take")();
        hasEnded = nb::cast<bool>(feed_.attr("has_ended"));
        if (!next.is_none()) batch = std::make_shared<SourceBatch>(nb::cast<SourceBatch::Plain>(next, false));
      });
      if (!batch || batch->size() == 0) continue;
      const std::string start = fmt::format("the batch at event {} (checksums {:016x}", taken, batch->digestOfFirst(1));
      const std::string origin = fmt::format("{} and {:016x})", start, batch->digestOfFirst(batch->size()));
      if (repeatsEarlierRun && !inlet.awaitsAgain(origin)) {
        if (inlet.awaitsAgain(start)) refuseOtherBatch(taken);
        repeatsEarlierRun = false;
      }
      // All of a batch goes in, even if the job is ending, since the iterator will not give it again.
      for (std::size_t event = 0; event < batch->size(); ++event) {
        inlet.add({std::make_shared<EventOfBatch>(EventOfBatch{batch, event}), batch->id(event), 0, origin});
      }
      taken += batch->size();
    }
  }

  void produce(Event& event) const override {
    const EventOfBatch found = isStream_ ? inputOf<EventOfBatch>(event) : find(event.number());
    for (std::size_t collection = 0; collection < outputs_.size(); ++collection) {
      const Declared& declared = outputs_[collection];
      if (!declared.output.isRead) continue;
      const SourceBatch::Rows& given = found.batch->collections[collection];
      const std::uint64_t first = given.offsets[found.event];
      const AnyBuffer rows = event.create(declared.output, given.offsets[found.event + 1] - first);
      for (std::size_t index = 0; index < given.columns.size(); ++index) {
        const std::span<std::byte> column = rows.column(index);
        const std::size_t rowBytes = declared.schema.schema().columns[index].rowBytes();
        std::copy_n(given.columns[index].data() + first * rowBytes, column.size(), column.begin());
      }
    }
  }

 private:
  struct Declared {
    Declared(Source* source, const std::string& name, const PlainSchema& plain)
        : schema(plain), output(source, name, schema.schema()) {}

    OwnedSchema schema;
    AnyOutput output;
  };

  EventOfBatch find(std::uint64_t number) const {
    const auto [batch, event] = events_.find(number);
    return {batches_[batch], event};
  }

  Parameter<std::string> contents_{this, "contents", required, "A digest of the arrays, for the job's identity"};
  std::deque<Declared> outputs_;
  nb::handle feed_;
  bool isStream_;
  std::vector<std::shared_ptr<const SourceBatch>> batches_;
  EventsOfFiles events_;
};

void bindSources(nb::module_& module) {
  module.def(
      "make_source",
      [](const std::vector<std::pair<std::string, PlainSchema>>& collections, const nb::object& batches,
         nb::handle feed) {
        const auto plain = nb::cast<std::vector<SourceBatch::Plain>>(batches, false);
        return GivenComponent("source", std::make_shared<ArraySource>(collections, plain, feed));
      },
      nb::arg(), nb::arg(), nb::arg().none());
}

}  // namespace penstock::python
