#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "Framework/Error.h"
#include "Framework/Job.h"
#include "Framework/Portable.h"

namespace penstock {

// A job ended without a fault, but has not done all its work: exit status 3.
class WorkLeftUndone : public Error {
 public:
  using Error::Error;
};

// A command's flags: declare them, parse, then ask for them by name. Faults are UsageErrors.
class CommandLine {
 public:
  CommandLine(std::string command, std::string summary, std::vector<std::string> arguments);

  // Names have no dashes in front; "output,o" adds a short form.
  CommandLine& flag(const std::string& name, const std::string& help);
  CommandLine& option(const std::string& name, const std::string& valueName, const std::string& help);
  CommandLine& positional(const std::string& name, const std::string& help);
  CommandLine& optionalPositional(const std::string& name, const std::string& help);
  // One or more, after all other positional arguments. `texts` gives them.
  CommandLine& positionalList(const std::string& name, const std::string& help);
  // The flags of `penstock run` that change the job: --set, --backend, --threads and the like.
  CommandLine& jobOptions();
  // Those, and the ones that only `run` acts on.
  CommandLine& runOptions();

  // False if it printed the help, and the command has nothing more to do. From then on, outputs that the command
  // declares outside a job follow its flag --overwrite, if it has one.
  [[nodiscard]] bool parse();

  // As typed, for a command that hands them on to one of several actions.
  const std::vector<std::string>& arguments() const { return arguments_; }

  bool has(const std::string& name) const;
  // Of an option that is given several times, `text`, `integer`, `real` and `reals` take the last.
  std::optional<std::string> text(const std::string& name) const;
  std::vector<std::string> texts(const std::string& name) const;
  // Refuses one that is missing or empty.
  std::string neededText(const std::string& name) const;
  std::optional<std::int64_t> integer(const std::string& name,
                                      std::int64_t least = std::numeric_limits<std::int64_t>::min(),
                                      std::int64_t most = std::numeric_limits<std::int64_t>::max()) const;
  std::optional<double> real(const std::string& name, double least = std::numeric_limits<double>::lowest(),
                             double most = std::numeric_limits<double>::max()) const;
  // Of an option that is written as 1,2,4: all of its lists in one.
  std::vector<std::int64_t> integers(const std::string& name, std::int64_t least, std::int64_t most) const;
  // Just `count` numbers with commas between them; none if the option was not given.
  std::vector<double> reals(const std::string& name, std::size_t count) const;
  // If the option was given, sets `key` as --set would; a flag sets it to true. Faults then name the option.
  void copyTo(JobFile& job, const std::string& name, std::string_view key) const;

  void applyJobOptions(JobFile& job) const;
  // Reads the file of the positional argument "job", and applies the flags.
  JobFile readJob() const;
  // Applies the flags, runs the job, prints its summary, and writes the file of --summary. Throws WorkLeftUndone.
  Summary run(JobFile job) const;

 private:
  enum class Form : std::uint8_t { Flag, Option, Positional, OptionalPositional, PositionalList };
  struct Declared {
    Form form;
    std::string name;
    std::string valueName;
    std::string help;

    bool isPositional() const { return form != Form::Flag && form != Form::Option; }
  };
  void readArguments();
  std::string usage() const;

  std::string command_;
  std::string summary_;
  std::vector<std::string> arguments_;
  std::vector<Declared> declared_;
  std::map<std::string, std::vector<std::string>> given_;
};

namespace detail {

// Returns the exit status.
using CommandFunction = int (*)(CommandLine&);
bool registerCommand(int builtForVersion, const char* name, const char* summary, CommandFunction function) noexcept;

}  // namespace detail
}  // namespace penstock

// Makes `int function(CommandLine&)` the command `penstock NAME`, also reached through a link named penstock-NAME.
#define PENSTOCK_COMMAND(name, summary, function)                \
  [[maybe_unused]] static const bool penstockCommand##function = \
      ::penstock::detail::registerCommand(::penstock::detail::interfaceVersion, name, summary, function)
