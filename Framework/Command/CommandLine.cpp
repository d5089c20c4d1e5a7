#include <fmt/format.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/split.hpp>

#include "Framework/Command.h"
#include "Framework/Command/Arguments.h"
#include "Framework/Command/RunJob.h"
#include "Framework/Command/Terminal.h"
#include "Framework/Config/ProcessSection.h"
#include "Framework/Files/OutputPolicy.h"

namespace penstock {
namespace {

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

template <class T>
T numberOfOption(const std::string& name, const std::string& text, T least, T most) {
  const std::optional<T> number = parseNumber<T>(text);
  if (!number) {
    throw UsageError(fmt::format("--{} takes a {}number, not '{}'", name, std::is_integral_v<T> ? "whole " : "", text));
  }
  if (*number >= least && *number <= most) return *number;
  const std::string upTo = most == std::numeric_limits<T>::max() ? "on" : fmt::format("to {}", most);
  throw UsageError(fmt::format("--{} takes a number from {} {}, not {}", name, least, upTo, *number));
}

std::vector<std::string> betweenCommas(const std::string& list) {
  std::vector<std::string> items;
  boost::split(items, list, [](char letter) { return letter == ','; });
  return items;
}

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
      .option("trace", "FILE.json", "Write a timeline of the events after the warm-up, for Perfetto")
      .option("metrics", "FILE", "Keep rates, latency, memory, errors and path counts there, for Prometheus")
      .option("monitor", "FILE.html", "Keep a page of rates and histograms there, which reloads itself");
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
  std::vector<detail::OptionForm> forms;
  for (const Declared& declared : declared_) {
    if (declared.isPositional()) continue;
    const std::string name = longName(declared.name);
    forms.push_back(
        {name, name == declared.name ? "" : declared.name.substr(name.size() + 1), declared.form == Form::Option});
  }
  detail::Arguments sorted = detail::sortArguments(arguments_, forms);
  given_ = std::move(sorted.options);
  // A shell expands --output ~/file, but not --output=~/file.
  for (auto& [name, values] : given_) {
    for (std::string& value : values) value = JobFile::Origin().pathOf(value);
  }
  auto next = declared_.begin();
  for (const std::string& word : sorted.positionals) {
    next = std::find_if(next, declared_.end(), [](const Declared& declared) { return declared.isPositional(); });
    if (next == declared_.end()) throw UsageError(fmt::format("unexpected argument '{}'", word));
    given_[next->name].push_back(word);
    if (next->form != Form::PositionalList) ++next;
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
  if (has("overwrite")) detail::currentWriter()->policy->overwrite = true;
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
  return has(name) ? std::optional(numberOfOption(name, given_.at(name).back(), least, most)) : std::nullopt;
}

std::optional<double> CommandLine::real(const std::string& name, double least, double most) const {
  return has(name) ? std::optional(numberOfOption(name, given_.at(name).back(), least, most)) : std::nullopt;
}

std::vector<std::int64_t> CommandLine::integers(const std::string& name, std::int64_t least, std::int64_t most) const {
  std::vector<std::int64_t> numbers;
  for (const std::string& list : texts(name)) {
    for (const std::string& item : betweenCommas(list)) numbers.push_back(numberOfOption(name, item, least, most));
  }
  return numbers;
}

std::vector<double> CommandLine::reals(const std::string& name, std::size_t count) const {
  if (!has(name)) return {};
  const std::string& list = given_.at(name).back();
  const std::vector<std::string> items = betweenCommas(list);
  std::vector<double> numbers;
  for (const std::string& item : items) {
    if (const std::optional<double> number = parseNumber<double>(item)) numbers.push_back(*number);
  }
  if (numbers.size() == count && items.size() == count) return numbers;
  throw UsageError(fmt::format("--{} takes {} numbers with commas between them, not '{}'", name, count, list));
}

void CommandLine::copyTo(JobFile& job, const std::string& name, std::string_view key) const {
  if (!has(name)) return;
  const auto isFlag = [&](const Declared& each) { return each.form == Form::Flag && longName(each.name) == name; };
  job.setFromText(key, std::ranges::any_of(declared_, isFlag) ? "true" : neededText(name), "--" + name);
}

JobFile CommandLine::readJob() const {
  JobFile job = JobFile::read(neededText("job"));
  applyJobOptions(job);
  return job;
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
  // It also wins over a job file that asks to resume.
  if (has("overwrite")) job.set("process.resume", false, "--overwrite");
  for (const ProcessFlag& processFlag : processFlags) {
    copyTo(job, processFlag.name, fmt::format("process.{}", processFlag.key));
  }
  if (has("devices") && !neededText("devices").starts_with('['))
    job.setFromText("process.devices", "[" + neededText("devices") + "]", "--devices");
}

Summary CommandLine::run(JobFile job) const {
  applyJobOptions(job);
  const auto pathOf = [&](const char* name) { return has(name) ? neededText(name) : ""; };
  JobOptions options = printingOptions();
  options.summaryPath = pathOf("summary");
  options.tracePath = pathOf("trace");
  options.metricsPath = pathOf("metrics");
  options.monitorPath = pathOf("monitor");
  return detail::runAndPrint(std::move(job), std::move(options));
}

}  // namespace penstock
