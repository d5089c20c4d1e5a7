#include "Framework/Command/Program.h"

#include <fmt/format.h>

#include <cerrno>
#include <filesystem>

#include "Framework/Backend/Registry.h"
#include "Framework/Command/Signals.h"
#include "Framework/Command/Terminal.h"
#include "Framework/Files/OutputPolicy.h"
#include "Framework/Support/Text.h"

namespace penstock {
namespace {

constexpr int jobFailed = 1;
constexpr int wrongUsage = 2;
constexpr int workLeftUndone = 3;

std::string usage() {
  std::string text = "Usage: penstock COMMAND [ARGUMENTS]\nStreams events through CPU and GPU modules.\n\nCommands:\n";
  for (const auto& [name, command] : detail::registry().commands)
    text += fmt::format("  {:16} {}\n", name, command.help);
  return text +
         "\n`penstock COMMAND --help` gives a command's options, and `penstock --version` the version.\n"
         "Exit status: 0 success, 1 the job or a comparison failed, 2 wrong usage or job file, 3 work is left undone.";
}

int runCommand(std::vector<std::string> words) {
  for (const std::string& problem : loadPlugins()) printMessage("warning: " + problem);
  const auto& commands = detail::registry().commands;
  const std::string program = std::filesystem::path(words.front()).filename();
  const std::string linked = program.substr(program.starts_with("penstock-") ? program.find('-') + 1 : 0);
  if (commands.contains(linked)) {
    words.front() = linked;
  } else {
    words.erase(words.begin());
  }
  if (words.empty()) throw UsageError("a command is missing\n" + usage());

  if (words.front() == "help" && words.size() == 2) words = {words.back(), "--help"};
  const std::string name = words.front();
  if (name == "--help" || name == "-h" || name == "help") {
    fmt::print("{}\n", usage());
    return 0;
  }
  if (name == "--version") {
    fmt::print("penstock {} ({})\n", PENSTOCK_VERSION, PENSTOCK_WITH_CUDA ? "CPU and CUDA" : "CPU only");
    return 0;
  }
  const auto found = commands.find(name);
  if (found == commands.end()) {
    if (const auto steps = detail::howToBuild(name)) throw UsageError(*steps);
    const std::string advice = name.ends_with(".toml") ? fmt::format("try `penstock run {}`", name)
                                                       : suggestion(name, detail::namesIn(commands));
    throw UsageError(fmt::format("there is no command '{}'; {}", name, advice));
  }
  const auto writer = std::make_shared<detail::Writer>(std::make_shared<detail::OutputPolicy>(), name);
  const detail::WriterScope scope(writer);
  CommandLine commandLine(name, found->second.help, {words.begin() + 1, words.end()});
  return found->second.function(commandLine);
}

int statusOf(const std::exception& error) {
  if (dynamic_cast<const JobIsStuck*>(&error) != nullptr) endAtOnce(jobFailed);
  if (dynamic_cast<const WorkLeftUndone*>(&error) != nullptr) return workLeftUndone;
  return dynamic_cast<const UsageError*>(&error) != nullptr ? wrongUsage : jobFailed;
}

}  // namespace

int runProgram(std::vector<std::string> words) {
  try {
    handleSignals();
    const int status = runCommand(std::move(words));
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      // Whoever closes a pipe early, as `head` does, knows why.
      throw Error(errno == EPIPE ? "" : "cannot write to standard output: " + std::generic_category().message(errno));
    }
    return status;
  } catch (const std::exception& error) {
    std::fflush(stdout);
    // Ranks other than 0 fail without a word, so that the cause is printed once.
    if (*error.what() != '\0') printMessage(std::string("error: ") + error.what());
    endIfInterrupted();
    return statusOf(error);
  }
}

}  // namespace penstock
