#include "Validation/Compare/Validate.h"

#include <fmt/format.h>

#include "Framework/Command.h"
#include "Framework/ReportFile.h"
#include "Validation/Bench/Results.h"
#include "Validation/Compare/Presentation.h"

namespace penstock {
namespace {

compare::Findings runComparison(const CommandLine& line, const JobFile& job) {
  if (const std::optional<std::string> path = line.text("reference")) {
    if (line.has("mode") || line.has("variants") || line.has("repeat")) {
      throw UsageError("--reference compares one run with a file, so it takes no --mode, --variants or --repeat");
    }
    return compare::compareWithFile(job, *path);
  }
  if (const std::optional<std::int64_t> runs = line.integer("repeat", 2, 10'000)) {
    if (line.has("mode") || line.has("variants")) {
      throw UsageError("--repeat compares the job with itself, so it takes neither --mode nor --variants");
    }
    return compare::compareRuns(job, static_cast<unsigned>(*runs));
  }
  const std::string mode = line.text("mode").value_or("chain");
  if (mode != "chain" && mode != "module") throw UsageError(fmt::format("--mode is chain or module, not '{}'", mode));
  std::optional<compare::Variants> variants;
  if (const std::optional<std::string> text = line.text("variants")) variants = compare::Variants::parse(*text);
  return compare::compareArms(job, mode == "chain" ? compare::Mode::Chain : compare::Mode::Module, variants);
}

int validate(CommandLine& line) {
  line.positional("job", "A TOML job file")
      .option("mode", "MODE", "chain (the default): each arm reads its own products; module: both read the reference's")
      .option("variants", "LABEL=A,B", "Compare this module's kernel variant B with A, and not the GPU with the CPU")
      .option("repeat", "N", "Compare the job with itself, in N runs over varied threads, streams and batches")
      .option("reference", "FILE", "Compare the job with the products that an earlier run stored in this HDF5 file")
      .option("json", "FILE", "Also write the findings as JSON")
      .option("html", "FILE", "Also write a report with histograms and residuals");
  if (!line.jobOptions().parse()) return 0;
  const JobFile job = line.readJob();

  // Opened first, so that a bad path does not cost a whole run.
  std::optional<OutputFile> json;
  std::optional<ReportFile> html;
  for (const std::filesystem::path& file : job.files) noteInput(file);
  if (line.has("json") && line.text("json") == line.text("html")) throw UsageError("--json and --html name one file");
  if (line.has("json")) json.emplace(line.neededText("json"), bench::reportStarting(R"({"format":1,"job":)"));
  if (line.has("html")) html.emplace(line.neededText("html"), "Validation");

  const compare::Findings findings = runComparison(line, job);
  fmt::print("{}", toText(findings));
  std::fflush(stdout);
  if (json) json->write(toJson(findings));
  if (json) json->commit();
  if (html) html->commit(toHtml(findings));
  return findings.firstFailure() ? 1 : 0;
}
PENSTOCK_COMMAND("validate",
                 "Compare a job's products between the GPU and the CPU, two kernel variants, many runs or a file",
                 validate);

}  // namespace
}  // namespace penstock
