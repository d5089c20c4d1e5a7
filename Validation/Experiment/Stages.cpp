#include "Validation/Experiment/Stages.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "Framework/Error.h"
#include "Validation/Bench/Fingerprint.h"
#include "Validation/Bench/Results.h"
#include "Validation/Bench/Trial.h"

namespace penstock::experiment {
namespace {

namespace fs = std::filesystem;
using bench::Invocation;

constexpr const char* stampName = "fingerprint";

Texts fixedWork(unsigned events, unsigned warmup) {
  return {fmt::format("--events={}", events), fmt::format("--warmup={}", warmup), "--set=process.seconds=0",
          "--set=process.warmup_seconds=0", "--set=process.quiet=true"};
}

Invocation dumping(const Arm& arm, const ProductsSection& section, const Texts& products, const fs::path& output) {
  Invocation invocation = arm.with(fixedWork(*section.events, 0), output.parent_path());
  invocation.words.insert(invocation.words.end(), {"--set=outputs.experiment_dump.type=ProductDump",
                                                   "--set=outputs.experiment_dump.keep=" +
                                                       toToml(Value::List(products.begin(), products.end())),
                                                   "--set=outputs.experiment_dump.path=" + toToml(output.string())});
  return invocation;
}

Invocation tracing(const Arm& arm, const ProfileSection& section, const fs::path& output) {
  Invocation invocation = arm.with(fixedWork(*section.events, *section.events), output.parent_path());
  // Kernels that overlap lengthen one another, by amounts that differ from run to run.
  invocation.words.insert(invocation.words.end(), {"--streams=1", "--trace=" + output.string()});
  return invocation;
}

Invocation under(const NsysSection& section, const char* profiler, Texts options, Invocation invocation) {
  options.insert(options.begin(), section.program->empty() ? profiler : fs::absolute(*section.program).string());
  options.insert(options.end(), section.options->begin(), section.options->end());
  invocation.words.insert(invocation.words.begin(), options.begin(), options.end());
  return invocation;
}

Invocation underNsys(const Arm& arm, const NsysSection& section, const fs::path& output) {
  return under(section, "nsys", {"profile", "--cuda-graph-trace=node", "--output=" + output.string()},
               arm.with(fixedWork(*section.events, *section.events), output.parent_path()));
}

Invocation underNcu(const Arm& arm, const NcuSection& section, const fs::path& output) {
  Texts job = fixedWork(*section.events, 0);
  // So that the same launches are counted off in every run.
  job.insert(job.end(), {"--streams=1", "--set=process.graphs=false"});
  Invocation invocation =
      under(section, "ncu",
            {"--csv", "--page=details", "--print-units=base", "--clock-control=none", "--target-processes=all",
             "--log-file=" + output.string(), "--export=" + (output.parent_path() / "report").string(),
             "--kernel-name=regex:" + *section.kernels, fmt::format("--launch-skip={}", *section.skip),
             fmt::format("--launch-count={}", *section.launches),
             fmt::format("--metrics={}", fmt::join(*section.metrics, ","))},
            arm.with(job, output.parent_path()));
  invocation.environment.emplace_back("LC_NUMERIC=C");
  return invocation;
}

}  // namespace

bool Stage::isFresh() const {
  return fs::exists(output) && fs::exists(folder / stampName) &&
         bench::readWholeFile(folder / stampName) == fingerprint;
}

void Stage::run() const {
  fs::remove_all(folder);
  const bench::ChildResult child = bench::runTrial(invocation, folder, output);
  bench::writeResult(folder / "log.txt", child.output);
  if (child.status != 0 || !fs::exists(output)) {
    throw Error(fmt::format("stage {} {} (its files are in {}): {}", name,
                            child.status != 0 ? "failed" : "did not write " + output.filename().string(),
                            folder.string(), child.describe(invocation)));
  }
  bench::writeResult(folder / stampName, fingerprint);
}

std::vector<Stage> planStages(const Experiment& experiment, const Texts& products,
                              const std::array<std::string, 2>& fingerprints, const fs::path& folder) {
  std::vector<Stage> stages;
  const auto addPair = [&](const char* kind, const char* file, const auto& invoke) {
    for (std::size_t index = 0; index < experiment.arms.size(); ++index) {
      const std::string name = fmt::format("{}-{}", experiment.arms[index].name, kind);
      const fs::path output = folder / name / file;
      const Invocation invocation = invoke(experiment.arms[index], output);
      stages.push_back({name, folder / name, output, invocation,
                        bench::Fingerprint(folder).addText(fingerprints[index]).addText(invocation.toText()).toText()});
    }
  };
  if (!products.empty()) {
    addPair("products", "products.dump", [&](const Arm& arm, const fs::path& output) {
      return dumping(arm, experiment.products, products, output);
    });
  }
  if (experiment.hasTwoJobs() && *experiment.kernels.events > 0) {
    addPair("kernels", "trace.json",
            [&](const Arm& arm, const fs::path& output) { return tracing(arm, experiment.kernels, output); });
  }
  if (const auto& nsys = experiment.nsys; nsys && *nsys->events > 0) {
    addPair("nsys", "report.nsys-rep",
            [&](const Arm& arm, const fs::path& output) { return underNsys(arm, *nsys, output); });
  }
  if (const auto& ncu = experiment.ncu; ncu && *ncu->events > 0) {
    addPair("ncu", "metrics.csv", [&](const Arm& arm, const fs::path& output) { return underNcu(arm, *ncu, output); });
  }
  return stages;
}

std::optional<std::array<fs::path, 2>> freshOutputs(const std::vector<Stage>& stages, const std::string& kind) {
  std::vector<fs::path> outputs;
  for (const Stage& stage : stages) {
    if (stage.name.substr(stage.name.find('-') + 1) == kind && stage.isFresh()) outputs.push_back(stage.output);
  }
  if (outputs.size() != 2) return std::nullopt;
  return std::array{outputs[0], outputs[1]};
}

}  // namespace penstock::experiment
