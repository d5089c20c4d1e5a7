#include "Validation/Bench/ChildProcess.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cerrno>
#include <cstdio>
#include <memory>

#include "Framework/Error.h"
#include "Validation/Bench/Spawn.h"

namespace penstock::bench {
namespace {

std::string shellQuoted(const std::string& word) {
  const auto isPlain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-+=/.,:").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, isPlain)) return word;
  return fmt::format("'{}'", boost::replace_all_copy(word, "'", "'\\''"));
}

std::string readTail(std::FILE* file) {
  constexpr long mostBytes = 4 << 20;
  std::fseek(file, 0, SEEK_END);
  const long bytes = std::clamp(std::ftell(file), 0L, mostBytes);
  std::fseek(file, -bytes, SEEK_END);
  std::string text(static_cast<std::size_t>(bytes), '\0');
  text.resize(std::fread(text.data(), 1, text.size(), file));
  return text;
}

}  // namespace

std::string Invocation::toText() const {
  std::vector<std::string> parts;
  if (!directory.empty()) parts.push_back("cd " + shellQuoted(directory.string()) + " &&");
  if (!environment.empty()) parts.emplace_back("env");
  for (const std::string& variable : environment) parts.push_back(shellQuoted(variable));
  for (const std::string& word : words) parts.push_back(shellQuoted(word));
  return fmt::format("{}", fmt::join(parts, " "));
}

std::string ChildResult::describe(const Invocation& invocation) const {
  constexpr std::size_t shownBytes = 1500;
  std::string last = output.size() > shownBytes ? "..." + output.substr(output.size() - shownBytes) : output;
  last.erase(last.find_last_not_of('\n') + 1);
  return fmt::format("{}\n  ended with status {}, and printed{}", invocation.toText(), status,
                     last.empty() ? " nothing" : boost::replace_all_copy(":\n" + last, "\n", "\n    "));
}

Invocation throughShell(const std::string& command) { return {{"/bin/sh", "-c", command}}; }

ChildResult runChild(const Invocation& invocation) {
  // A file, since a pipe would wake this process during the measurement.
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> log(std::tmpfile(), std::fclose);
  if (!log) throw Error("cannot create a temporary file: " + std::generic_category().message(errno));
  const int status = spawnAndWait(invocation.words, invocation.environment, invocation.directory, log.get());
  return {status, readTail(log.get())};
}

std::filesystem::path thisProgram() { return std::filesystem::read_symlink("/proc/self/exe"); }

}  // namespace penstock::bench
