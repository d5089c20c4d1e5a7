#pragma once

// For tests: runs a job, or one module, in this process and keeps copies of its products.

#include <map>
#include <string>
#include <vector>

#include "Framework/Job.h"
#include "Framework/Module.h"

namespace penstock::test {

struct StoredCollection {
  const Schema* schema;
  std::size_t size;
  std::vector<std::vector<std::byte>> columns;
};

struct StoredEvent {
  std::uint64_t number = 0;
  std::map<std::string, StoredCollection> products;  // by "label.output"

  // The only kept product of this type, unless it is named.
  template <Collection T>
  ConstView<T> get(const std::string& name = "") const {
    return detail::readProduct<T>(viewOf(T::collectionName, name).data());
  }

  // For runModule: zeroed rows to fill, for the module's input with this key.
  template <Collection T>
  View<T> add(const std::string& key, std::size_t rows) {
    return detail::UntypedView::typedAt<View, T>(allocate(key, schemaOf<T>(), rows).data());
  }

 private:
  detail::UntypedView allocate(const std::string& key, const Schema& schema, std::size_t rows);
  detail::UntypedView viewOf(std::string_view type, const std::string& name) const;
};

struct Collected {
  Summary summary;
  std::vector<StoredEvent> events;
};

// `keep` lists labels or "label.output"; `overrides` are as for --set, such as "process.backend=cuda".
Collected collect(JobFile job, const std::vector<std::string>& keep, const std::vector<std::string>& overrides = {});

// Runs a module of this type, labelled "tested", and keeps its collections. Every event must have the same inputs.
Collected runModule(const std::string& type, const std::vector<StoredEvent>& events,
                    const std::vector<std::string>& overrides = {});

// Empty if every byte agrees; otherwise the event, product, column and row that first differ.
std::string firstDifference(const Collected& left, const Collected& right);

// The message of the Error that the job ends with, or "(no error)".
std::string failureOf(JobFile job, const std::vector<std::string>& overrides = {});

// With PENSTOCK_REQUIRE_GPU set, a missing GPU is an Error, so that tests cannot pass by skipping.
bool haveGpu();

}  // namespace penstock::test
