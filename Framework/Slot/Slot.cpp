#include "Framework/Slot/Slot.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "Framework/Expression/Evaluator.h"
#include "Framework/Files/OutputPolicy.h"
#include "Framework/Slot/Observed.h"
#include "Framework/Support/EventFault.h"

namespace penstock::detail {

Slot::Slot(const Plan& jobPlan, const std::vector<HostTable>& jobTables, std::uint32_t batchSize)
    : plan(jobPlan),
      constantTables(jobTables),
      batch(batchSize),
      poisons(*jobPlan.process->memoryDebug == "poison"),
      cells(jobPlan.products.size() * batchSize),
      sharedPages(jobPlan.products.size()),
      states(jobPlan.slotStates),
      nodeTimes(jobPlan.nodes.size()),
      chainTimes(jobPlan.chains.size()),
      activities(jobPlan.nodes.size()) {}

const void* Slot::valueOf(std::uint32_t product, std::uint32_t position) {
  static constexpr std::array<std::uint8_t, 2> answers{0, 1};
  static const std::array<ConstView<Decision>, 2> noAndYes{{{{&answers[0]}, 1}, {{&answers[1]}, 1}}};
  const Offer& offer = plan.products[product];
  if (offer.path) return &noAndYes[decision(product, position).value_or(false) ? 1 : 0];
  const void* value = cell(product, position).value;
  return value == nullptr && offer.isDecision ? &noAndYes[0] : value;
}

AnyView Slot::view(std::uint32_t product, std::uint32_t position) {
  static_assert(expression::heldBackColumns.size() > mostColumns);
  const Schema* schema = plan.products[product].port->type.schema;
  const void* pointers = valueOf(product, position);
  if (pointers == nullptr) return {schema, 0, expression::heldBackColumns.data()};
  return {schema, UntypedView::rowsAt(pointers, *schema), pointers};
}

const HostTable& Slot::table(std::uint32_t id) const {
  for (const auto& version : versions) {
    if (version->tables[id].storage) return version->tables[id];
  }
  return constantTables[id];
}

std::string Slot::describeEvents() const { return detail::describeEvents(numbers.front(), numbers.back()); }

std::optional<bool> Slot::decision(std::uint32_t filter, std::uint32_t position) {
  const std::optional<Offer::Path>& path = plan.products[filter].path;
  const void* value = cell(path ? path->decisions : filter, position).value;
  if (value == nullptr) return std::nullopt;
  const ConstView<Decision> rows = readProduct<Decision>(value);
  if (rows.size == 1) return rows.accept[path ? path->index : 0] != 0;
  throw Error(fmt::format("event {}, {}: a filter's decision must have one row, not {}", numbers[position],
                          plan.nodes[plan.products[filter].node].describe(), rows.size));
}

std::optional<std::uint32_t> Slot::firstToReject(const std::vector<std::uint32_t>& filters, std::uint32_t position) {
  // A filter that did not see the event is behind another of the list, which rejected it.
  for (const std::uint32_t filter : filters) {
    if (!decision(filter, position).value_or(true)) return filter;
  }
  return std::nullopt;
}

const std::string* Slot::rejectingLabel(std::uint32_t node, std::uint32_t position) {
  const std::optional<std::uint32_t> filter = firstToReject(plan.nodes[node].filters, position);
  return filter ? &plan.nodes[plan.products[*filter].node].label : nullptr;
}

void Slot::produce(std::uint32_t index) {
  const Stopwatch stopwatch(nodeTimes[index]);
  for (std::uint32_t position = 0; position < size(); ++position) produceAt(index, position);
}

void Slot::produceAt(std::uint32_t index, std::uint32_t position) {
  const Node& node = plan.nodes[index];
  if (firstToReject(node.filters, position)) return;
  const WriterScope scope(node.writer);
  try {
    const Observed observed(Phase::Produce, *this, index, position);
    const Watched watched(*this, index, numbers[position], numbers[position]);
    CompletedEvent event(*this, index, position);
    if (!runsOnDevice(index)) {
      node.type->produce(*node.component, event);
    } else if (node.type->complete != nullptr) {
      node.type->complete(*node.component, event);
    }
    checkOutputs(index, position);
  } catch (...) {
    rethrowAsFaultOf(index, fmt::format("event {}, {}, produce", numbers[position], node.describe()));
  }
}

void Slot::checkOutputs(std::uint32_t node, std::uint32_t position) {
  for (const std::uint32_t product : plan.nodes[node].outputs) {
    if (cell(product, position).value != nullptr || isMadeOnDevice(product)) continue;
    throw Error(fmt::format("it did not create its output '{}'", plan.products[product].port->name));
  }
}

void Slot::consume(std::uint32_t node, Sink& sink, const EventSelection& leftOut) {
  for (std::uint32_t position = 0; position < size(); ++position) {
    try {
      if (!leftOut.contains(numbers[position])) show(node, sink, position);
    } catch (...) {
      rethrowIn(fmt::format("event {}, {}, consume", numbers[position], plan.nodes[node].describe()));
    }
  }
}

void Slot::show(std::uint32_t index, Sink& sink, std::uint32_t position) {
  const Observed observed(Phase::Consume, *this, index, position);
  if (skipped) {
    sink.skip(*skipped);
  } else if (const std::string* filter = rejectingLabel(index, position)) {
    sink.reject(numbers[position], *filter);
  } else {
    sink.consume(Event(*this, index, position));
  }
}

void Slot::dropResults() {
  warnings.clear();
  skipped.reset();
  for (std::uint32_t product = 0; product < plan.products.size(); ++product) {
    if (plan.products[product].path) continue;
    sharedPages[product].rewind();
    const bool isCollection = plan.products[product].port->type.schema != nullptr;
    for (std::uint32_t position = 0; position < size(); ++position) {
      cell(product, position).value = nullptr;
      if (!isCollection) cell(product, position).storage.reset();
    }
  }
}

void Slot::freeBuffers() {
  std::ranges::fill(cells, HostCell{});
  for (SharedPages& pages : sharedPages) pages.free();
}

// Pages that are pinned count with their device.
std::size_t Slot::bufferBytes(std::uint32_t product) {
  std::size_t bytes = 0;
  for (std::uint32_t position = 0; position < batch; ++position) {
    const HostCell& held = cell(product, position);
    if (held.columns != nullptr) bytes += layoutBytes(*plan.products[product].port->type.schema, held.columns->room());
    if (!held.isPinned) bytes += held.pageBytes;
  }
  return bytes;
}

void Slot::dropWarningsOf(const std::vector<std::uint32_t>& nodes) {
  const std::scoped_lock lock(warningsMutex);
  std::erase_if(warnings, [&](const PendingWarning& warning) { return std::ranges::count(nodes, warning.node) > 0; });
}

std::string describeEvents(std::uint64_t first, std::uint64_t last) {
  return first == last ? fmt::format("event {}", first) : fmt::format("events {} to {}", first, last);
}

}  // namespace penstock::detail
