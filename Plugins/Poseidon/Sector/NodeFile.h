#pragma once

#include <filesystem>
#include <utility>

#include "Plugins/Poseidon/Field/Node.h"

namespace penstock::poseidon {

// An open file or folder. Every fault is an Error that names it.
class Descriptor {
 public:
  Descriptor(std::filesystem::path path, int flags);
  Descriptor(Descriptor&& other) noexcept : path_(std::move(other.path_)), number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&&) = delete;
  ~Descriptor();

  int number() const { return number_; }
  const std::filesystem::path& path() const { return path_; }
  void flushToDisk() const;
  // With the cause that errno holds.
  [[noreturn]] void fail(std::string_view action) const;

 private:
  std::filesystem::path path_;
  int number_;
};

enum class Reading : std::uint8_t { Cached, Direct };

// A file of exactly `nodes` nodes. Every fault names the file and, where there is one, the node.
class NodeReader {
 public:
  NodeReader(const std::filesystem::path& path, std::uint64_t nodes);

  // Throws unless they are all canonical. Returns how they were read: direct I/O needs whole pages, and a file system
  // that has it.
  Reading read(std::uint64_t first, std::span<Node> nodes, Reading wanted = Reading::Cached) const;
  Node at(std::uint64_t index) const;

 private:
  bool readDirectly(std::uint64_t first, std::span<Node> nodes) const;
  void readCached(std::uint64_t first, std::span<Node> nodes) const;

  Descriptor file_;
};

// A new file of `nodes` nodes, whose space is reserved.
class NodeWriter {
 public:
  NodeWriter(const std::filesystem::path& path, std::uint64_t nodes);

  void write(std::uint64_t first, std::span<const Node> nodes) const;
  // Has the disk start on those nodes, and may sleep while it is busy. It is flushToDisk that reports any fault.
  void startFlush(std::uint64_t first, std::size_t nodes) const;
  // False once another process has put a file of its own under that name.
  bool hasItsName() const;
  void flushToDisk() const { file_.flushToDisk(); }

 private:
  Descriptor file_;
};

}  // namespace penstock::poseidon
