#include "Framework/internal/Slot.h"

#include <fmt/format.h>

#include <algorithm>

#include "Framework/internal/Observer.h"

namespace penstock::detail {

Slot::Slot(const Plan& jobPlan, const std::vector<HostTable>& jobTables, std::uint32_t batchSize)
    : plan(jobPlan),
      tables(jobTables),
      batch(batchSize),
      poisons(*jobPlan.process->memoryDebug == "poison"),
      cells(jobPlan.products.size() * batchSize),
      states(jobPlan.slotStates),
      nodeTimes(jobPlan.nodes.size()) {}

AnyView Slot::view(std::uint32_t product, std::uint32_t position) {
  const Schema* schema = plan.products[product].port->type.schema;
  const auto* pointers = static_cast<const std::byte*>(cell(product, position).value);
  std::size_t rows = 0;
  std::memcpy(&rows, pointers + schema->columns.size() * sizeof(void*), sizeof rows);
  return {schema, rows, pointers};
}

std::string Slot::describeEvents() const { return detail::describeEvents(numbers.front(), numbers.back()); }

void Slot::produce(std::uint32_t index) {
  const Node& node = plan.nodes[index];
  const Stopwatch stopwatch(nodeTimes[index]);
  for (std::uint32_t position = 0; position < size(); ++position) {
    try {
      const Observed observed(Phase::Produce, *this, index, position);
      CompletedEvent event(*this, index, position);
      if (!node.onDevice) {
        node.type->produce(*node.component, event);
      } else if (node.type->complete != nullptr) {
        node.type->complete(*node.component, event);
      }
      for (const std::uint32_t product : node.hostOutputs) {
        if (cell(product, position).value != nullptr) continue;
        throw Error(fmt::format("it did not create its output '{}'", plan.products[product].port->name));
      }
    } catch (...) {
      rethrowIn(fmt::format("event {}, {}, produce", numbers[position], node.describe()));
    }
  }
}

void Slot::consume() {
  for (const std::uint32_t index : plan.sinks) {
    const Stopwatch stopwatch(nodeTimes[index]);
    for (std::uint32_t position = 0; position < size(); ++position) {
      try {
        const Observed observed(Phase::Consume, *this, index, position);
        static_cast<Sink&>(*plan.nodes[index].component).consume(Event(*this, index, position));
      } catch (...) {
        rethrowIn(fmt::format("event {}, {}, consume", numbers[position], plan.nodes[index].describe()));
      }
    }
  }
}

void Slot::dropProducts() {
  for (std::uint32_t product = 0; product < plan.products.size(); ++product) {
    const bool isCollection = plan.products[product].port->type.schema != nullptr;
    for (std::uint32_t position = 0; position < size(); ++position) {
      cell(product, position).value = nullptr;
      if (!isCollection) cell(product, position).storage.reset();
    }
  }
}

void Slot::dropWarningsOf(const std::vector<std::uint32_t>& nodes) {
  const std::scoped_lock lock(warningsMutex);
  std::erase_if(warnings, [&](const PendingWarning& warning) { return std::ranges::count(nodes, warning.node) > 0; });
}

std::string describeEvents(std::uint64_t first, std::uint64_t last) {
  return first == last ? fmt::format("event {}", first) : fmt::format("events {} to {}", first, last);
}

void rethrowIn(const std::string& context) {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    throw Error(fmt::format("{}: out of host memory; try fewer --streams or a smaller --batch", context));
  } catch (const std::exception& error) {
    throw Error(fmt::format("{}: {}", context, error.what()));
  } catch (...) {
    throw Error(fmt::format("{}: it threw something that is no std::exception", context));
  }
}

}  // namespace penstock::detail
