#pragma once

#include <filesystem>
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

// The job, and this process's part in it.
class JobInfo {
 public:
  std::string version;  // of Penstock
  bool resume = false;
  bool overwrite = false;
  unsigned rank = 0;
  unsigned ranks = 1;
  unsigned shard = 0;
  unsigned shards = 1;

  // The CPU and the GPUs.
  virtual std::string hardware() const = 0;
  // A job file with its includes, flags and defaults written out.
  virtual std::string resolved() const = 0;
  // All that a resumed job may not change, a line for each key and input file. The shards of a job have the same.
  // It reads those files, so ask once, in prepare.
  virtual std::string identity() const = 0;

  // Throws UsageError if the file exists, unless the job has --overwrite.
  void refuseToReplace(const std::filesystem::path& output) const;

 protected:
  ~JobInfo() = default;
};

// For messages: the first line at which two identities, or other texts, differ, each under its name.
std::string firstDifferentLine(const std::string& left, const std::string& leftName, const std::string& right,
                               const std::string& rightName);

// What a component can use before the first event.
class Setup {
 public:
  Setup(std::vector<detail::HostTable>& tables, const JobInfo& job) : tables_(&tables), job_(&job) {}

  // Valid until the sinks have finished.
  const JobInfo& job() const { return *job_; }

  // Valid until prepare returns. It throws for a table that changes during the job.
  template <class Record>
  std::span<const Record> get(const Conditions<Record>& conditions) const {
    return detail::asRecords<Record>(constantTable(conditions));
  }

  template <class Record>
  void publish(const ConditionsOutput<Record>& output, std::type_identity_t<std::vector<Record>> records) {
    const auto storage = std::make_shared<const std::vector<Record>>(std::move(records));
    (*tables_)[output.id] = {storage, std::as_bytes(std::span(*storage)), storage->size()};
  }

 private:
  std::span<const std::byte> constantTable(const detail::Port& port) const;

  std::vector<detail::HostTable>* tables_;
  const JobInfo* job_;
};

// What a sink has to say at the end. It is printed with the summary and stored in its JSON.
class Results {
 public:
  void add(std::string name, std::string value) { entries.emplace_back(std::move(name), std::move(value)); }

  std::vector<std::pair<std::string, std::string>> entries;  // internal
};

}  // namespace penstock
