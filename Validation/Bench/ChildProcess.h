#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace penstock::bench {

struct Invocation {
  std::vector<std::string> words;          // the first is a path, or a name on the PATH
  std::vector<std::string> environment{};  // NAME=VALUE, on top of this process's own
  std::filesystem::path directory{};       // empty is the working directory

  // As it would be typed in a shell.
  std::string toText() const;
};

struct ChildResult {
  int status;          // 128 plus the signal, if one ended it
  std::string output;  // the last 4 MiB of both streams

  // The command, its status and its last lines.
  std::string describe(const Invocation& invocation) const;
};

// For a command line that the user wrote.
Invocation throughShell(const std::string& command);

// Waits for the program. One that cannot be started has status 127, as in a shell.
ChildResult runChild(const Invocation& invocation);

std::filesystem::path thisProgram();

}  // namespace penstock::bench
