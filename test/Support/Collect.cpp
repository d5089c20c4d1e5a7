#include "test/Support/Collect.h"

#include <fmt/format.h>

#include <algorithm>

namespace penstock::test {
namespace {

std::vector<StoredEvent> storedEvents;

class Collect : public Sink {
 public:
  void consume(const Event& event) override {
    StoredEvent& stored = storedEvents.emplace_back();
    stored.number = event.number();
    for (const AnyInputs::Product& product : keep_.products) {
      const AnyView view = event.get(product);
      StoredCollection& copy = stored.products[product.name] = {view.schema, view.size, {}};
      for (std::size_t column = 0; column < view.schema->columns.size(); ++column) {
        copy.columns.emplace_back(view.column(column).begin(), view.column(column).end());
      }
    }
  }

 private:
  AnyInputs keep_{this, "keep", "What to store"};
};
PENSTOCK_REGISTER(Collect, "Keeps copies of products for a test");

void applyOverrides(JobFile& job, const std::vector<std::string>& overrides) {
  job.set("process.quiet", true, "the test");
  for (const std::string& assignment : overrides) {
    const std::size_t equals = assignment.find('=');
    job.setTyped(assignment.substr(0, equals), assignment.substr(equals + 1), "the test");
  }
}

std::string differenceIn(const StoredCollection& left, const StoredCollection& right) {
  if (left.size != right.size) return fmt::format("{} rows against {}", left.size, right.size);
  for (std::size_t index = 0; index < left.columns.size(); ++index) {
    const auto differing = std::ranges::mismatch(left.columns[index], right.columns[index]).in1;
    if (differing == left.columns[index].end()) continue;
    const Column& column = left.schema->columns[index];
    const auto byte = static_cast<std::size_t>(differing - left.columns[index].begin());
    return fmt::format("column {}, row {}", column.name, byte / column.rowBytes());
  }
  return "";
}

}  // namespace

std::vector<std::uintptr_t> StoredEvent::viewWords(std::string_view type, const std::string& name) const {
  const auto matches = [&](const auto& entry) {
    return entry.second.schema->name == type && (name.empty() || entry.first == name);
  };
  if (std::ranges::count_if(products, matches) != 1) {
    throw std::logic_error(fmt::format("not exactly one kept product is {} '{}'", type, name));
  }
  const StoredCollection& collection = std::ranges::find_if(products, matches)->second;
  std::vector<std::uintptr_t> words;
  words.reserve(collection.columns.size() + 1);
  for (const auto& column : collection.columns) words.push_back(reinterpret_cast<std::uintptr_t>(column.data()));
  words.push_back(collection.size);
  return words;
}

Collected collect(JobFile job, const std::vector<std::string>& keep, const std::vector<std::string>& overrides) {
  job.set("outputs.collect.type", std::string("Collect"), "the test");
  job.set("outputs.collect.keep", Value::List(keep.begin(), keep.end()), "the test");
  applyOverrides(job, overrides);
  storedEvents.clear();
  Summary summary = runJob(job);
  return {std::move(summary), std::move(storedEvents)};
}

std::string firstDifference(const Collected& left, const Collected& right) {
  if (left.events.size() != right.events.size()) {
    return fmt::format("{} events against {}", left.events.size(), right.events.size());
  }
  if (left.events.empty() || left.events.front().products.empty()) return "there is nothing to compare";
  for (std::size_t index = 0; index < left.events.size(); ++index) {
    const StoredEvent& event = left.events[index];
    if (event.number != right.events[index].number) return fmt::format("event {} is out of place", event.number);
    for (const auto& [name, collection] : event.products) {
      const std::string difference = differenceIn(collection, right.events[index].products.at(name));
      if (!difference.empty()) return fmt::format("event {}, {}: {}", event.number, name, difference);
    }
  }
  return "";
}

std::string failureOf(JobFile job, const std::vector<std::string>& overrides) {
  try {
    applyOverrides(job, overrides);
    runJob(job);
  } catch (const Error& error) {
    return error.what();
  }
  return "(no error)";
}

}  // namespace penstock::test
