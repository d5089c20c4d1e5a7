#include <fcntl.h>
#include <fmt/format.h>

#include "Framework/Command.h"
#include "Framework/File.h"
#include "Framework/ReportFile.h"

namespace penstock {
namespace {

Summary readSummaryFile(const std::string& path) {
  const std::string text = File(path, O_RDONLY).readAll(Summary::mostFileBytes);
  try {
    return Summary::fromJson(text);
  } catch (const Error& error) {
    throw Error(fmt::format("'{}': {}; give a file that `penstock run --summary` wrote", path, error.what()));
  }
}

int report(CommandLine& line) {
  line.positional("summary", "A file of `penstock run --summary`, or one merged from those")
      .option("output,o", "FILE.html", "The page to write")
      .flag("overwrite", "Replace that even if it is no such page");
  if (!line.parse()) return 0;
  const std::string output = line.neededText("output");
  const Summary summary = readSummaryFile(line.neededText("summary"));
  noteInput(line.neededText("summary"));
  ReportFile page(output, std::string(Summary::pageTitle));
  page.commit(summary.toHtml());
  fmt::print("The report is in {}\n", page.path().string());
  return 0;
}
PENSTOCK_COMMAND("report", "Make a page of a job's summary, with the rates, costs and overlaps of its paths", report);

}  // namespace
}  // namespace penstock
