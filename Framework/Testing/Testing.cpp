#include "Framework/Testing.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "Framework/Backend/Registry.h"

namespace penstock::test {
namespace {

std::vector<StoredEvent> storedEvents;
const std::vector<StoredEvent>* givenEvents = nullptr;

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

class GivenEvents : public Source {
 public:
  void declareOutputs() override {
    for (const auto& [name, collection] : givenEvents->front().products) {
      outputs_.emplace_back(this, name, *collection.schema);
    }
  }

  std::uint64_t size() const override { return givenEvents->size(); }

  void produce(Event& event) const override {
    for (const AnyOutput& output : outputs_) {
      const StoredCollection& given = (*givenEvents)[event.number()].products.at(output.name);
      const AnyBuffer buffer = event.create(output, given.size);
      for (std::size_t column = 0; column < given.columns.size(); ++column) {
        std::ranges::copy(given.columns[column], buffer.column(column).begin());
      }
    }
  }

 private:
  std::deque<AnyOutput> outputs_;
};

// Not at start-up, which would list them in `penstock describe`.
void registerTestTypes() {
  auto& types = detail::registry().types;
  types.emplace("Collect", detail::componentType<Collect>("Collect", "Keeps copies of products for a test"));
  types.emplace("GivenEvents", detail::componentType<GivenEvents>("GivenEvents", "The events that a test gives"));
}

std::vector<std::uintptr_t> wordsOf(const StoredCollection& collection) {
  std::vector<std::uintptr_t> words;
  words.reserve(collection.columns.size() + 1);
  for (const auto& column : collection.columns) words.push_back(reinterpret_cast<std::uintptr_t>(column.data()));
  words.push_back(collection.size);
  return words;
}

// A given product is named KEY-COLLECTION, since inputs of different types may share a key.
constexpr char keySeparator = '-';

void connectInputs(JobFile& job, const StoredEvent& event) {
  std::map<std::string, std::string> wiring;
  for (const auto& product : event.products) {
    const std::string key = product.first.substr(0, product.first.rfind(keySeparator));
    const bool isShared = wiring.contains(key);
    wiring[key] = isShared ? "source" : "source." + product.first;
  }
  for (const auto& [key, product] : wiring) job.set("modules.tested." + key, product, "the test");
}

void applyOverrides(JobFile& job, const std::vector<std::string>& overrides) {
  job.set("process.quiet", true, "the test");
  for (const std::string& assignment : overrides) {
    const std::size_t equals = assignment.find('=');
    job.setFromText(assignment.substr(0, equals), assignment.substr(equals + 1), "the test");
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
  return wordsOf(std::ranges::find_if(products, matches)->second);
}

std::vector<std::uintptr_t> StoredEvent::allocate(const std::string& key, const Schema& schema, std::size_t rows) {
  StoredCollection& collection = products[fmt::format("{}{}{}", key, keySeparator, schema.name)] = {&schema, rows, {}};
  for (const Column& column : schema.columns) collection.columns.emplace_back(rows * column.rowBytes());
  return wordsOf(collection);
}

Collected collect(JobFile job, const std::vector<std::string>& keep, const std::vector<std::string>& overrides) {
  registerTestTypes();
  job.set("outputs.collect.type", std::string("Collect"), "the test");
  job.set("outputs.collect.keep", Value::List(keep.begin(), keep.end()), "the test");
  applyOverrides(job, overrides);
  storedEvents.clear();
  Summary summary = runJob(job);
  return {std::move(summary), std::move(storedEvents)};
}

Collected runModule(const std::string& type, const std::vector<StoredEvent>& events,
                    const std::vector<std::string>& overrides) {
  if (events.empty()) throw UsageError("runModule needs at least one event");
  const auto sameName = [](const auto& left, const auto& right) { return left.first == right.first; };
  for (std::size_t number = 0; number < events.size(); ++number) {
    if (std::ranges::equal(events[number].products, events.front().products, sameName)) continue;
    throw UsageError(fmt::format("runModule: event {} has other inputs than event 0; add empty ones", number));
  }
  JobFile job = JobFile::parse("source.type = 'GivenEvents'", "the test");
  job.set("modules.tested.type", type, "the test");
  connectInputs(job, events.front());
  givenEvents = &events;
  return collect(std::move(job), {"tested"}, overrides);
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

bool haveGpu() {
  loadPlugins();
  const auto& backends = detail::registry().backends;
  const bool found = backends.contains("cuda") && !backends.at("cuda")->whyUnavailable();
  if (!found && std::getenv("PENSTOCK_REQUIRE_GPU") != nullptr) {
    throw Error("there is no GPU, and PENSTOCK_REQUIRE_GPU is set");
  }
  return found;
}

}  // namespace penstock::test
