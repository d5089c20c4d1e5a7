#pragma once

// Runs a job in this process and keeps copies of its products.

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
  std::uint64_t number;
  std::map<std::string, StoredCollection> products;  // by "label.output"

  // The only kept product of this type, unless it is named.
  template <Collection T>
  ConstView<T> get(const std::string& name = "") const {
    return detail::readProduct<T>(viewWords(T::collectionName, name).data());
  }

 private:
  std::vector<std::uintptr_t> viewWords(std::string_view type, const std::string& name) const;
};

struct Collected {
  Summary summary;
  std::vector<StoredEvent> events;
};

// `keep` lists labels or "label.output"; `overrides` are as for --set, such as "process.backend=cuda".
Collected collect(JobFile job, const std::vector<std::string>& keep, const std::vector<std::string>& overrides = {});

// Empty if every byte agrees; otherwise the event, product, column and row that first differ.
std::string firstDifference(const Collected& left, const Collected& right);

// The message of the Error that the job ends with, or "(no error)".
std::string failureOf(JobFile job, const std::vector<std::string>& overrides = {});

}  // namespace penstock::test
