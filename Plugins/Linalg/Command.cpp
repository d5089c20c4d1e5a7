#include <fmt/format.h>

#include "Framework/Command.h"

namespace penstock::linalg {
namespace {

// A flag that stands for a key of the job.
struct RoutineFlag {
  const char* name;
  const char* valueName;  // null for a switch
  const char* key;
  std::string_view routines;
  const char* help;
};

constexpr RoutineFlag routineFlags[] = {
    {"upper", nullptr, "modules.solver.upper", "potrf, lauum, trsm", "use the upper triangle and not the lower"},
    {"keep-other-triangle", nullptr, "modules.solver.keep_other_triangle", "potrf, lauum",
     "copy it to the output, in place of zeros"},
    {"write-opposite", nullptr, "modules.solver.write_opposite", "lauum",
     "put the product in the other triangle, beside the factor"},
    {"transpose", nullptr, "modules.solver.transpose", "trsm", "solve with the transpose of the triangle"},
    {"alpha", "X", "modules.solver.alpha", "trsm", "multiply B by this (1)"},
    {"tile", "N", "modules.solver.tile", "potrf, lauum, trsm", "the order of a tile; by default --memory chooses it"},
    {"mask", "FILE.npy", "source.mask_file", "columns", "a bool for each column, true to solve it"},
    {"status", "FILE.npy", "outputs.file.status_path", "columns",
     "write each column's bad level here, and do not fail"},
    {"variant", "NAME", "modules.solver.variant", "columns", "the GPU's kernel: thomas (the default) or pcr"},
    {"block-size", "N", "modules.solver.block_size", "columns", "threads in a block, a multiple of 32"}};

JobFile jobFor(const std::string& routine, const CommandLine& line) {
  const std::map<std::string, std::string> denseTypes{{"potrf", "Potrf"}, {"lauum", "Lauum"}, {"trsm", "Trsm"}};
  const bool isDense = denseTypes.contains(routine);
  if (!isDense && routine != "columns") {
    throw UsageError(fmt::format("there is no routine '{}'; choose potrf, lauum, trsm or columns", routine));
  }
  const bool solves = routine == "trsm" || routine == "columns";
  if (solves != line.has("b.npy")) {
    throw UsageError(routine + (solves ? " needs a second file, with the right-hand side"
                                       : " takes one file; name the output with -o"));
  }

  // Key by key, so that no message cites a line of a file that the user never wrote.
  const std::string name = "linalg " + routine;
  JobFile job = JobFile::parse("format = 1", name);
  const auto set = [&](const char* key, const std::string& value) { job.set(key, value, name); };
  set("source.type", isDense ? "NpyMatrices" : "NpyColumns");
  set("modules.solver.type", isDense ? denseTypes.at(routine) : "ColumnSolver");
  isDense ? set("modules.solver.matrix", "source.matrix") : set("modules.solver.systems", "source");
  if (routine == "trsm") set("modules.solver.right_hand_side", "source.right_hand_side");
  set("outputs.file.type", isDense ? "NpyOutput" : "NpyColumnsOutput");
  set(isDense ? "outputs.file.array" : "outputs.file.solution", "solver");
  job.set(isDense ? "source.matrix_file" : "source.bands_file", line.text("in.npy").value_or(""), "IN.NPY");
  if (solves) job.set("source.right_hand_side_file", line.text("b.npy").value_or(""), "B.NPY");
  job.set("outputs.file.path", line.neededText("output"), "-o");
  job.set("outputs.file.replace_npy", true, name);
  return job;
}

int linalgCommand(CommandLine& line) {
  line.positional("routine",
                  "potrf (Cholesky), lauum (L^T L or U U^T), trsm (triangular solve) or columns (banded solves)")
      .positional("in.npy", "A square matrix; for columns, bands of the shape (3 or 5, columns, levels)")
      .optionalPositional("b.npy", "trsm, columns: the right-hand side")
      .option("output,o", "OUT.npy", "The file to write. It replaces a .npy file, even an input");
  for (const RoutineFlag& flag : routineFlags) {
    const std::string help = fmt::format("{}: {}", flag.routines, flag.help);
    flag.valueName == nullptr ? line.flag(flag.name, help) : line.option(flag.name, flag.valueName, help);
  }
  if (!line.runOptions().parse()) return 0;

  const std::string routine = line.text("routine").value_or("");
  JobFile job = jobFor(routine, line);
  for (const RoutineFlag& flag : routineFlags) {
    if (!line.has(flag.name)) continue;
    if (flag.routines.find(routine) == std::string_view::npos) {
      throw UsageError(fmt::format("--{} is for {}, not for {}", flag.name, flag.routines, routine));
    }
    if (flag.name != std::string_view("alpha")) line.copyTo(job, flag.name, flag.key);
  }
  // A job file would refuse -3. and .5
  if (const std::optional<double> alpha = line.real("alpha")) job.set("modules.solver.alpha", *alpha, "--alpha");
  line.run(std::move(job));
  return 0;
}

PENSTOCK_COMMAND("linalg", "Cholesky, LAUUM, triangular and banded solves on NumPy files", linalgCommand);

}  // namespace
}  // namespace penstock::linalg
