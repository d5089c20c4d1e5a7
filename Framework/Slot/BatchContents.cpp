#include "Framework/Slot/BatchContents.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace penstock {
namespace detail {
namespace {

AnyView viewOf(const BatchContents::Product& product) {
  return {product.schema, product.offsets.back(), product.view.data()};
}

bool follows(const AnyView& earlier, const AnyView& later) {
  for (std::size_t column = 0; column < later.schema->columns.size(); ++column) {
    if (std::to_address(earlier.column(column).end()) != later.column(column).data()) return false;
  }
  return true;
}

void copyPieces(std::span<const AnyView> pieces, BatchContents::Product& product) {
  const Schema& schema = *product.schema;
  UntypedView copied;
  copied.resize(schema, product.offsets.back());
  const auto storage = std::make_shared<ColumnStorage>();
  product.copy = storage;
  storage->reserve(schema, product.offsets.back(), 0, copied.data());
  for (std::size_t column = 0; column < schema.columns.size(); ++column) {
    auto next = AnyBuffer{{&schema, product.offsets.back(), copied.data()}}.column(column).begin();
    for (const AnyView& piece : pieces) next = std::ranges::copy(piece.column(column), next).out;
  }
  product.view = std::move(copied);
}

BatchContents::Product gatherProduct(Slot& slot, std::uint32_t id, const std::vector<std::uint32_t>& positions) {
  const Offer& offer = slot.plan.products[id];
  BatchContents::Product product{offer.name, id, offer.port->type.schema};
  std::vector<AnyView> pieces;
  bool isInOnePiece = true;
  for (const std::uint32_t position : positions) {
    const AnyView rows = slot.view(id, position);
    product.offsets.push_back(product.offsets.back() + rows.size);
    if (rows.size == 0) continue;
    isInOnePiece = isInOnePiece && (pieces.empty() || follows(pieces.back(), rows));
    pieces.push_back(rows);
  }
  if (pieces.empty() || !isInOnePiece) {
    copyPieces(pieces, product);
    return product;
  }
  product.view.resize(*product.schema, product.offsets.back());
  for (std::size_t column = 0; column < product.schema->columns.size(); ++column) {
    product.view.point(column, pieces.front().column(column).data());
  }
  return product;
}

}  // namespace

std::uint32_t endOfAdjoiningRows(Slot& slot, std::uint32_t node, const EventSelection& leftOut, std::uint32_t first) {
  auto end = static_cast<std::uint32_t>(slot.size());
  if (slot.skipped) return end;
  for (const std::uint32_t id : productsReadBy(slot.plan.nodes[node])) {
    if (slot.plan.products[id].port->type.schema == nullptr) continue;
    std::optional<std::uint32_t> latest;
    for (std::uint32_t position = first; position < end; ++position) {
      if (leftOut.contains(slot.numbers[position]) || slot.rejectingLabel(node, position) != nullptr) continue;
      const AnyView rows = slot.view(id, position);
      if (rows.size == 0) continue;
      if (latest && !follows(slot.view(id, *latest), rows)) end = position;
      latest = position;
    }
  }
  return end;
}

std::shared_ptr<BatchContents> gatherBatch(Slot& slot, std::uint32_t node, const EventSelection& leftOut,
                                           std::uint32_t first, std::uint32_t end, const DeviceCopier& copyOnDevice) {
  auto batch = std::make_shared<BatchContents>();
  std::vector<std::uint32_t> positions;
  for (std::uint32_t position = first; position < end; ++position) {
    const std::uint64_t number = slot.numbers[position];
    if (leftOut.contains(number)) continue;
    if (slot.skipped) {
      batch->skipped.push_back(*slot.skipped);
    } else if (const std::string* filter = slot.rejectingLabel(node, position)) {
      batch->rejected.push_back({number, *filter});
    } else {
      positions.push_back(position);
      batch->numbers.push_back(number);
      batch->ids.push_back(slot.plan.sourceComponent().id(number));
    }
  }
  for (const std::uint32_t id : productsReadBy(slot.plan.nodes[node])) {
    if (slot.plan.products[id].port->type.schema == nullptr) continue;
    const bool staysOnDevice = leavesRowsOnDevice(slot.plan.nodes[node]) && slot.isMadeOnDevice(id);
    batch->products.push_back(staysOnDevice ? copyOnDevice(id, positions) : gatherProduct(slot, id, positions));
  }
  return batch;
}

}  // namespace detail

using detail::BatchContents;

std::span<const std::uint64_t> EventBatch::numbers() const { return contents_->numbers; }

std::span<const EventId> EventBatch::ids() const { return contents_->ids; }

std::span<const SkippedEvent> EventBatch::skipped() const { return contents_->skipped; }

std::span<const EventBatch::Rejection> EventBatch::rejected() const { return contents_->rejected; }

std::vector<std::string> EventBatch::names() const {
  std::vector<std::string> all;
  for (const BatchContents::Product& product : contents_->products) all.push_back(product.name);
  return all;
}

std::optional<int> EventBatch::deviceOf(std::string_view name) const {
  return std::ranges::find(contents_->products, idOf(name, nullptr), &BatchContents::Product::id)->device;
}

std::uint32_t EventBatch::idOf(std::string_view name, const Schema* schema) const {
  const auto isMeant = [&](const BatchContents::Product& product) {
    const bool isOfType = schema == nullptr || (schema->name == product.schema->name &&
                                                std::ranges::equal(schema->columns, product.schema->columns));
    return isOfType && (product.name == name || product.name.substr(0, product.name.find('.')) == name);
  };
  if (const auto found = std::ranges::count_if(contents_->products, isMeant); found != 1) {
    throw Error(fmt::format("'{}' names {} {} of the batch, which has: {}", name, found == 0 ? "no" : "more than one",
                            schema != nullptr ? schema->name : "collection", fmt::join(names(), ", ")));
  }
  return std::ranges::find_if(contents_->products, isMeant)->id;
}

BatchRows<AnyView> EventBatch::find(std::uint32_t product) const {
  const auto found = std::ranges::find(contents_->products, product, &BatchContents::Product::id);
  if (found == contents_->products.end()) throw Error("that input is not of this batch's sink");
  return {detail::viewOf(*found), found->offsets};
}

EventBatch EventBatch::retain() const {
  if (!contents_->holdSlot) return *this;
  auto kept = std::make_shared<BatchContents>(*contents_);
  const detail::SlotHolder holdSlot = std::exchange(kept->holdSlot, {});
  if (std::ranges::any_of(kept->products, [](const auto& product) { return !product.copy; })) kept->hold = holdSlot();
  for (BatchContents::Product& product : kept->products) {
    const AnyView rows = detail::viewOf(product);
    if (!kept->hold && !product.copy) detail::copyPieces({&rows, 1}, product);
  }
  return EventBatch(std::move(kept));
}

}  // namespace penstock
