#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "Framework/Event.h"

namespace penstock {
namespace detail {

struct HostTable {
  std::shared_ptr<const void> storage;
  std::span<const std::byte> bytes;
  std::size_t records = 0;
};

}  // namespace detail

// What a component can use before the first event.
class Setup {
 public:
  explicit Setup(std::vector<detail::HostTable>& tables) : tables_(&tables) {}

  // Valid until prepare returns.
  template <class Record>
  std::span<const Record> get(const Conditions<Record>& conditions) const {
    return detail::asRecords<Record>((*tables_)[conditions.id].bytes);
  }

  template <class Record>
  void publish(const ConditionsOutput<Record>& output, std::type_identity_t<std::vector<Record>> records) {
    const auto storage = std::make_shared<const std::vector<Record>>(std::move(records));
    (*tables_)[output.id] = {storage, std::as_bytes(std::span(*storage)), storage->size()};
  }

  // Calls `work` for each index below `count`, on the job's threads.
  static void parallelFor(std::size_t count, const std::function<void(std::size_t)>& work);

 private:
  std::vector<detail::HostTable>* tables_;
};

// What a sink has to say at the end. It is printed with the summary and stored in its JSON.
class Results {
 public:
  void add(std::string name, std::string value) { entries.emplace_back(std::move(name), std::move(value)); }

  std::vector<std::pair<std::string, std::string>> entries;
};

}  // namespace penstock
