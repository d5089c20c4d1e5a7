#include "Validation/Bench/Trial.h"

#include <cstdlib>

#include "Framework/Command/Terminal.h"

namespace penstock::bench {
namespace {

namespace fs = std::filesystem;

fs::path scratchIn(const fs::path& results) { return absolute(results) / "trial-outputs"; }

struct RemovedAtExit {
  ~RemovedAtExit() {
    std::error_code ignored;
    remove_all(path, ignored);
  }
  const fs::path path;
};

}  // namespace

Summary runTrial(JobFile job, std::vector<GivenComponent> components) {
  std::string name = fs::temp_directory_path() / "penstock-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throwFileError("create", name, "set TMPDIR to a folder that can be written");
  const RemovedAtExit scratch{name};
  job.set("process.scratch_outputs", name, "the trial");
  JobOptions options = printingOptions();
  options.components = std::move(components);
  Summary summary = Job(std::move(job), std::move(options)).run();
  eraseProgress();
  return summary;
}

std::string scratchOption(const fs::path& results) {
  return "--set=process.scratch_outputs=" + scratchIn(results).string();
}

ChildResult runTrial(const Invocation& invocation, const fs::path& results, const fs::path& wanted) {
  const RemovedAtExit scratch{scratchIn(results)};
  remove_all(scratch.path);  // of a run that was killed
  create_directories(scratch.path);
  ChildResult child = runChild(invocation);
  constexpr int workLeftUndone = 3;
  if (child.status != 0 && child.status != workLeftUndone) return child;
  for (const fs::path& file : fs::recursive_directory_iterator(scratch.path)) {
    // Its name may have gained a shard's mark.
    if (file.filename().string().starts_with(wanted.stem().string()) && file.extension() == wanted.extension() &&
        !exists(wanted))
      rename(file, wanted);
  }
  if (exists(wanted)) child.status = 0;
  return child;
}

// A run that a signal stops writes a summary too, which must not be taken for that of a whole one.
ChildResult runTimedTrial(Invocation invocation, const fs::path& results, const fs::path& summary) {
  invocation.words.push_back("--summary=" + (scratchIn(results) / summary.filename()).string());
  remove(summary);
  return runTrial(invocation, results, summary);
}

}  // namespace penstock::bench
