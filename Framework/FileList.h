#pragma once

// For a source that reads many files: a Parameter<Paths> takes one path or a list, and matchFiles expands its patterns.
// Return the matches from `inputFiles`, and open each only while it is read, so that thousands work.

#include <cstdint>
#include <filesystem>
#include <vector>

namespace penstock {

using Paths = std::vector<std::filesystem::path>;

// The entries in their order, with each pattern (*, ? or [...], in any part of the path) replaced by its matches. Those
// are sorted by name, with numbers by value. A name that exists is never a pattern, and one with no such character is
// kept even if it is missing. Throws Error for an empty list, and for a pattern that matches nothing.
Paths matchFilesWithRepeats(const Paths& entries);
// The same for files of events, which must not be read twice: it also throws for one that comes again, under any path.
Paths matchFiles(const Paths& entries);

// Numbers the events of several files in one sequence.
class EventsOfFiles {
 public:
  struct Place {
    std::size_t file;
    std::uint64_t event;  // within it
  };

  void addFile(std::uint64_t events) { firstEvents_.push_back(size() + events); }
  std::uint64_t size() const { return firstEvents_.back(); }
  Place find(std::uint64_t number) const;

 private:
  std::vector<std::uint64_t> firstEvents_{0};  // then the total
};

}  // namespace penstock
