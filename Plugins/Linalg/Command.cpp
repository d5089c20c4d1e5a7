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
    {"upper", nullptr, "modules.result.upper", "potrf, lauum, trsm", "use the upper triangle and not the lower"},
    {"keep-other-triangle", nullptr, "modules.result.keep_other_triangle", "potrf, lauum",
     "copy it to the output, in place of zeros"},
    {"write-opposite", nullptr, "modules.result.write_opposite", "lauum",
     "put the product in the other triangle, beside the factor"},
    {"transpose", nullptr, "modules.result.transpose", "trsm", "solve with the transpose of the triangle"},
    {"alpha", "X", "modules.result.alpha", "trsm", "multiply B by this (1)"},
    {"tile", "N", "modules.result.tile", "potrf, lauum, trsm", "the order of a tile; by default --memory chooses it"},
    {"mask", "FILE.npy", "source.mask_file", "columns", "a bool for each column, true to solve it"},
    {"status", "FILE.npy", "outputs.file.status_path", "columns",
     "write each column's bad level here, and do not fail"},
    {"variant", "NAME", "modules.result.variant", "columns", "the GPU's kernel: thomas (the default) or pcr"},
    {"block-size", "N", "modules.result.block_size", "columns", "threads in a block, a multiple of 32"}};

constexpr std::string_view denseJob = R"(format = 1
source = { type = "NpyMatrices" }
modules.result = { matrix = "source.matrix" }
outputs.file = { type = "NpyOutput", array = "result" }
)";

constexpr std::string_view columnsJob = R"(format = 1
source = { type = "NpyColumns" }
modules.result = { type = "ColumnSolver", systems = "source" }
outputs.file = { type = "NpyColumnsOutput", solution = "result" }
)";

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
  if (line.text("output").value_or("").empty()) throw UsageError("name the file to write with -o OUT.npy");

  JobFile job = JobFile::parse(isDense ? denseJob : columnsJob, "linalg " + routine);
  if (isDense) job.set("modules.result.type", denseTypes.at(routine), "ROUTINE");
  if (routine == "trsm") job.set("modules.result.right_hand_side", std::string("source.right_hand_side"), "B.NPY");
  job.set(isDense ? "source.matrix_file" : "source.bands_file", line.text("in.npy").value_or(""), "IN.NPY");
  if (solves) job.set("source.right_hand_side_file", line.text("b.npy").value_or(""), "B.NPY");
  job.set("outputs.file.path", line.text("output").value_or(""), "-o");
  return job;
}

int linalgCommand(CommandLine& line) {
  line.positional("routine",
                  "potrf (Cholesky), lauum (L^T L or U U^T), trsm (triangular solve) or columns (banded solves)")
      .positional("in.npy", "A square matrix; for columns, bands of the shape (3 or 5, columns, levels)")
      .optionalPositional("b.npy", "trsm, columns: the right-hand side")
      .option("output,o", "OUT.npy", "The file to write; it may be an input");
  for (const RoutineFlag& flag : routineFlags) {
    const std::string help = fmt::format("{}: {}", flag.routines, flag.help);
    flag.valueName == nullptr ? line.flag(flag.name, help) : line.option(flag.name, flag.valueName, help);
  }
  if (!line.runOptions().parse()) return 0;

  const std::string routine = line.text("routine").value_or("");
  JobFile job = jobFor(routine, line);
  for (const RoutineFlag& flag : routineFlags) {
    if (!line.has(flag.name)) continue;
    const std::string place = fmt::format("--{}", flag.name);
    if (flag.routines.find(routine) == std::string_view::npos) {
      throw UsageError(fmt::format("{} is for {}, not for {}", place, flag.routines, routine));
    }
    job.setFromText(flag.key, flag.valueName == nullptr ? "true" : line.text(flag.name).value_or(""), place);
  }
  for (const char* input : {"in.npy", "b.npy", "mask"}) {
    std::error_code missing;
    if (!std::filesystem::equivalent(line.text("status").value_or(""), line.text(input).value_or(""), missing))
      continue;
    throw UsageError("--status names a file to write, and this one is an input; choose another");
  }
  line.run(std::move(job));
  return 0;
}

PENSTOCK_COMMAND("linalg", "Cholesky, LAUUM, triangular and banded solves on NumPy files", linalgCommand);

}  // namespace
}  // namespace penstock::linalg
