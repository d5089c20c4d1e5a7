#include <fmt/format.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/program_options.hpp>
#include <charconv>

#include "Framework/Command.h"
#include "Framework/Config/ProcessSection.h"
#include "Framework/OutputFile.h"
#include "Framework/Plan/InputFiles.h"
#include "Framework/Run/PartialFailure.h"
#include "Framework/Run/RankProtocol.h"
#include "Framework/Timeline/Trace.h"

namespace penstock {
namespace {

namespace options = boost::program_options;

// The flags of `run` that stand for a key of [process], whose declaration gives their help.
struct ProcessFlag {
  const char* name;
  const char* key;
  const char* valueName;  // null for a switch
};

constexpr std::array<ProcessFlag, 13> processFlags{{{"backend", "backend", "NAME"},
                                                    {"threads", "threads", "N"},
                                                    {"streams", "streams", "N"},
                                                    {"batch", "batch", "N"},
                                                    {"devices", "devices", "LIST"},
                                                    {"memory", "memory", "SIZE"},
                                                    {"events", "events", "N"},
                                                    {"only-events", "only_events", "LIST"},
                                                    {"warmup", "warmup", "N"},
                                                    {"shard", "shard", "I/N"},
                                                    {"resume", "resume", nullptr},
                                                    {"overwrite", "overwrite", nullptr},
                                                    {"sync", "sync", nullptr}}};

std::string longName(const std::string& name) { return name.substr(0, name.find(',')); }

}  // namespace

CommandLine::CommandLine(std::string command, std::string summary, std::vector<std::string> arguments)
    : command_(std::move(command)), summary_(std::move(summary)), arguments_(std::move(arguments)) {
  flag("help,h", "Print this help");
}

CommandLine& CommandLine::flag(const std::string& name, const std::string& help) {
  declared_.push_back({Form::Flag, name, "", help});
  return *this;
}

CommandLine& CommandLine::option(const std::string& name, const std::string& valueName, const std::string& help) {
  declared_.push_back({Form::Option, name, valueName, help});
  return *this;
}

CommandLine& CommandLine::positional(const std::string& name, const std::string& help) {
  declared_.push_back({Form::Positional, name, boost::to_upper_copy(name), help});
  return *this;
}

CommandLine& CommandLine::optionalPositional(const std::string& name, const std::string& help) {
  declared_.push_back({Form::OptionalPositional, name, boost::to_upper_copy(name), help});
  return *this;
}

CommandLine& CommandLine::positionalList(const std::string& name, const std::string& help) {
  declared_.push_back({Form::PositionalList, name, boost::to_upper_copy(name) + "...", help});
  return *this;
}

CommandLine& CommandLine::jobOptions() {
  option("set", "KEY=VALUE", "Change a key of the job, such as modules.hits.backend=cpu; may be repeated");
  const detail::ProcessSection process;
  for (const ProcessFlag& processFlag : processFlags) {
    for (const detail::ParameterBase* parameter : process.declaredParameters()) {
      const detail::ParameterSpec& spec = parameter->spec();
      if (spec.name != processFlag.key) continue;
      if (processFlag.valueName == nullptr) {
        flag(processFlag.name, spec.help);
      } else {
        option(processFlag.name, processFlag.valueName, spec.help);
      }
    }
  }
  return *this;
}

CommandLine& CommandLine::runOptions() {
  return jobOptions()
      .option("summary", "FILE.json", "Also write the closing summary as JSON")
      .option("trace", "FILE.json", "Write a timeline of the events after the warm-up, for Perfetto");
}

std::string CommandLine::usage() const {
  std::string synopsis = "Usage: penstock " + command_;
  std::string lines;
  for (const Declared& declared : declared_) {
    std::string form = fmt::format("--{} {}", longName(declared.name), declared.valueName);
    if (declared.name != longName(declared.name)) form = fmt::format("-{}, {}", declared.name.back(), form);
    if (declared.isPositional()) {
      form = declared.valueName;
      synopsis += declared.form == Form::OptionalPositional ? " [" + form + "]" : " " + form;
    }
    lines += fmt::format("  {:24} {}\n", form, declared.help);
  }
  return fmt::format("{} [OPTIONS]\n{}.\n\n{}", synopsis, summary_, lines);
}

void CommandLine::readArguments() {
  options::options_description description;
  std::vector<std::string> names;
  std::vector<const Declared*> positionals;
  for (const Declared& declared : declared_) {
    if (declared.isPositional()) {
      positionals.push_back(&declared);
      continue;
    }
    names.push_back("--" + longName(declared.name));
    if (declared.form == Form::Flag) {
      description.add_options()(declared.name.c_str(), "");
    } else {
      description.add_options()(declared.name.c_str(), options::value<std::string>(), "");
    }
  }
  // Abbreviations would break whenever a flag is added.
  constexpr int style = options::command_line_style::default_style & ~options::command_line_style::allow_guessing;
  try {
    const auto parsed = options::command_line_parser(arguments_).options(description).style(style).run();
    for (const options::option& given : parsed.options) {
      const std::string value = given.value.empty() ? "" : given.value.front();
      auto position = static_cast<std::size_t>(given.position_key);
      if (!positionals.empty() && positionals.back()->form == Form::PositionalList) {
        position = std::min(position, positionals.size() - 1);
      }
      if (given.position_key >= 0 && position >= positionals.size()) {
        throw UsageError(fmt::format("unexpected argument '{}'", value));
      }
      given_[given.position_key >= 0 ? positionals[position]->name : given.string_key].push_back(value);
    }
  } catch (const options::unknown_option& error) {
    const std::string name = error.get_option_name().substr(0, error.get_option_name().find('='));
    throw UsageError(fmt::format("there is no option '{}'; {}", name, detail::suggestion(name, names)));
  } catch (const options::error& error) {
    throw UsageError(error.what());
  }
}

bool CommandLine::parse() {
  try {
    readArguments();
    if (has("help")) {
      fmt::print("{}", usage());
      return false;
    }
    for (const Declared& declared : declared_) {
      if (declared.isPositional() && declared.form != Form::OptionalPositional && !has(declared.name)) {
        throw UsageError(fmt::format("{} is missing ({})", declared.valueName, declared.help));
      }
    }
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("{}\n  See `penstock {} --help`", error.what(), command_));
  }
  return true;
}

bool CommandLine::has(const std::string& name) const { return given_.contains(name); }

std::vector<std::string> CommandLine::texts(const std::string& name) const {
  return has(name) ? given_.at(name) : std::vector<std::string>{};
}

std::optional<std::string> CommandLine::text(const std::string& name) const {
  return has(name) ? std::optional(given_.at(name).back()) : std::nullopt;
}

std::string CommandLine::neededText(const std::string& name) const {
  if (!has(name)) throw UsageError(fmt::format("--{} is missing; see `penstock {} --help`", name, command_));
  if (given_.at(name).back().empty())
    throw UsageError(fmt::format("--{} needs a value, and was given an empty one", name));
  return given_.at(name).back();
}

std::optional<std::int64_t> CommandLine::integer(const std::string& name, std::int64_t least, std::int64_t most) const {
  const std::optional<std::string> digits = text(name);
  if (!digits) return std::nullopt;
  std::int64_t number = 0;
  const char* end = digits->data() + digits->size();
  const auto [stop, status] = std::from_chars(digits->data(), end, number);
  if (status != std::errc{} || stop != end) {
    throw UsageError(fmt::format("--{} takes a whole number, not '{}'", name, *digits));
  }
  if (number >= least && number <= most) return number;
  const std::string upTo = most == std::numeric_limits<std::int64_t>::max() ? "on" : fmt::format("to {}", most);
  throw UsageError(fmt::format("--{} takes a number from {} {}, not {}", name, least, upTo, number));
}

void CommandLine::copyTo(JobFile& job, const std::string& name, std::string_view key) const {
  if (!has(name)) return;
  const auto isFlag = [&](const Declared& each) { return each.form == Form::Flag && longName(each.name) == name; };
  job.setFromText(key, std::ranges::any_of(declared_, isFlag) ? "true" : neededText(name), "--" + name);
}

void CommandLine::applyJobOptions(JobFile& job) const {
  for (const std::string& assignment : texts("set")) {
    const std::size_t equals = assignment.find('=');
    if (equals == std::string::npos) {
      throw UsageError(fmt::format("--set takes KEY=VALUE, such as process.threads=4, not '{}'", assignment));
    }
    const std::string key = assignment.substr(0, equals);
    job.setFromText(key, assignment.substr(equals + 1), "--set " + key);
  }
  // Either flag also wins over a job file that asks for the opposite.
  if (has("resume") != has("overwrite"))
    job.set(has("resume") ? "process.overwrite" : "process.resume", false, has("resume") ? "--resume" : "--overwrite");
  for (const ProcessFlag& processFlag : processFlags) {
    copyTo(job, processFlag.name, fmt::format("process.{}", processFlag.key));
  }
  if (has("devices") && !neededText("devices").starts_with('['))
    job.setFromText("process.devices", "[" + neededText("devices") + "]", "--devices");
}

Summary CommandLine::run(JobFile job) const {
  applyJobOptions(job);
  for (const char* name : {"summary", "trace"}) {
    if (const std::optional<std::string> path = text(name))
      detail::refuseToSpoil(job, name, *path, detail::ReportKind::Json);
  }
  if (detail::processRank() > 0) return runJob(job);
  std::optional<OutputFile> json;  // opened first, so that a bad path does not cost a whole run
  if (const std::optional<std::string> path = text("summary")) json.emplace(*path);
  std::optional<detail::Trace> trace;
  if (const std::optional<std::string> path = text("trace")) trace.emplace(*path);
  const auto report = [&](const Summary& summary) {
    fmt::print("{}", summary.toText());
    std::fflush(stdout);
    if (trace) {
      trace->commit();
      fmt::print("{}", describeBusyTime(trace->records()));
    }
    if (!json) return;
    json->write(summary.toJson());
    json->commit();
  };
  try {
    Summary summary = runJob(job);
    report(summary);
    return summary;
  } catch (const detail::PartialFailure& failure) {
    report(failure.summary);
    throw;
  }
}

}  // namespace penstock
