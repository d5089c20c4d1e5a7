#include "Validation/Compare/Validate.h"

#include "Validation/Bench/ChildProcess.h"

namespace penstock::compare {

Variants Variants::parse(const std::string& text) {
  const std::size_t equals = text.rfind('=');
  const std::size_t comma = text.find(',', equals);
  if (equals == 0 || comma == std::string::npos || comma == equals + 1 || comma + 1 == text.size()) {
    throw UsageError("--variants takes LABEL=REFERENCE,CANDIDATE, not '" + text + "'");
  }
  Variants variants{text.substr(0, equals), text.substr(equals + 1, comma - equals - 1), text.substr(comma + 1)};
  if (variants.reference == variants.candidate) {
    throw UsageError("--variants names '" + variants.reference + "' twice; --repeat compares a job with itself");
  }
  return variants;
}

void requireDevice(const JobGraph& graph) {
  if (graph.whyNoDevice) {
    throw Error("nothing was compared: there is no GPU (" + *graph.whyNoDevice +
                "). Without one, --repeat N compares the CPU with itself");
  }
}

void requireObjects(const Findings& findings) {
  if (findings.events == 0) throw Error("nothing was compared: the job has no events");
  if (std::ranges::all_of(findings.byProduct, [](const ProductFindings& found) { return found.objects == 0; })) {
    throw Error("nothing was compared: every product is empty in all " + std::to_string(findings.events) + " events");
  }
}

void addRepeatCommands(Findings& findings, const JobFile& job, std::vector<std::string> flags,
                       const std::string& events) {
  flags.insert(flags.begin(), {"penstock", "validate", job.name});
  for (const JobFile::Section& section : job.sections) {
    for (const JobFile::Setting& setting : section.settings) {
      const std::string key = section.name + "." + setting.key;
      if (!setting.typed || key == "process.events" || key == "process.only_events") continue;
      flags.insert(flags.end(), {"--set", key + "=" + *setting.typed});
    }
  }
  const std::string start = bench::Invocation{std::move(flags)}.toText() + " --only-events ";
  for (ProductFindings& found : findings.byProduct) {
    for (Difference& difference : found.differences) {
      difference.command = start + (events.empty() ? std::to_string(difference.event) : events);
    }
  }
}

}  // namespace penstock::compare
