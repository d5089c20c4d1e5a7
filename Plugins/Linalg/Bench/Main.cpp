// A program of its own, since it alone needs cuSPARSE.

#include <fmt/format.h>

#include <chrono>

#include "Framework/Job.h"
#include "Plugins/Linalg/Bench/Bench.h"

namespace penstock::linalg {

double medianSeconds(std::int64_t repeats, const std::function<void()>& work, const std::function<void()>& prepare) {
  const auto makeEvent = [] {
    cudaEvent_t event = nullptr;
    gpu::check(cudaEventCreate(&event), "creating an event");
    return std::shared_ptr<CUevent_st>(event, cudaEventDestroy);
  };
  const auto start = makeEvent();
  const auto end = makeEvent();
  std::vector<float> milliseconds(repeats + 1);
  for (float& time : milliseconds) {
    prepare();
    gpu::check(cudaEventRecord(start.get()), "recording an event");
    work();
    gpu::check(cudaEventRecord(end.get()), "recording an event");
    gpu::check(cudaEventSynchronize(end.get()), "waiting for the GPU");
    gpu::check(cudaEventElapsedTime(&time, start.get(), end.get()), "reading a timer");
  }
  std::sort(milliseconds.begin() + 1, milliseconds.end());
  return milliseconds[1 + repeats / 2] / 1e3;
}

namespace {

// The first run also starts the GPU and loads the libraries.
void benchJob(const CommandLine& line) {
  const JobFile job = JobFile::read(line.neededText("job"));
  for (std::int64_t run = 0; run <= line.integer("repeats", 1, 100).value_or(3); ++run) {
    const auto start = std::chrono::steady_clock::now();
    const Summary summary = runJob(job);
    const std::chrono::duration<double> whole = std::chrono::steady_clock::now() - start;
    fmt::print("run {}: {:.3f} s, of which the events took {:.3f} s\n", run, whole.count(), summary.seconds);
  }
}

void runBenchmark(CommandLine line) {
  line.positional("WHAT",
                  "dense: POTRF and LAUUM, host to host; columns: the banded solvers; job: whole runs of one, such as "
                  "a ridge fit")
      .option("job", "FILE", "job: the job file")
      .option("precision", "NAME", "float32 (the default) or float64")
      .option("repeats", "N", "Timed runs, of which the median counts (3 for dense, 101 for columns)")
      .option("order", "N", "dense: of the matrix (60000)")
      .option("cap-percent", "N", "dense: the memory cap, as a share of the matrix (25)")
      .flag("upper", "dense: work on the upper triangle of the Fortran-ordered matrix")
      .flag("in-core", "dense: time cuSOLVER too, with the whole matrix on the GPU")
      .option("columns", "N", "columns: how many (24576)")
      .option("levels", "N", "columns: in each (63)")
      .option("block-size", "N", "columns: threads in a block");
  if (!line.parse()) return;
  if (line.text("WHAT") == "job") return benchJob(line);
  const std::string name = line.text("precision").value_or("float32");
  if (name != "float32" && name != "float64") throw UsageError("--precision is float32 or float64");
  if (line.text("WHAT") != "dense" && line.text("WHAT") != "columns") throw UsageError("choose dense, columns or job");
  const auto bench = line.text("WHAT") == "dense" ? benchDense : benchColumns;
  bench(line, name == "float32" ? Precision::Float32 : Precision::Float64);
}

}  // namespace
}  // namespace penstock::linalg

int main(int argc, char** argv) {
  try {
    penstock::linalg::runBenchmark({"linalg-bench", "Time the linear algebra on GPU 0", {argv + 1, argv + argc}});
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    return dynamic_cast<const penstock::UsageError*>(&error) != nullptr ? 2 : 1;
  }
}
