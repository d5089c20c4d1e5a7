// The extraction of one image, behind the command lines of gpu_specter's spex and desispec's desi_extract_spectra.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "Framework/Command.h"
#include "Framework/Parallel.h"
#include "Framework/Tasks.h"

namespace penstock::spectro {
namespace {

constexpr std::string_view oneImageJob = R"(format = 1
process = { streams = 1 }
source = { type = "SpectroImages" }
outputs.frame_file = { type = "SpectroFileOutput", contents = "frame", replaces = "frame" }

[modules]
spectra = { type = "SpectroExtractor", image = "source" }
frame = { type = "SpectroFrameAssembler", image = "source", spectra = "spectra" }
)";

CommandLine& declareSharedFlags(CommandLine& line) {
  return line.option("input,i", "FILE", "The preprocessed image")
      .option("psf,p", "FILE", "Its PSF")
      .option("output,o", "FILE", "The frame to write")
      .option("model,m", "FILE", "Also write the model image")
      .option("wavelength,w", "MIN,MAX,STEP", "In Angstrom (default: the PSF's range, in steps of 0.8)")
      .option("specmin,s", "N", "First fibre (0)")
      .option("nspec,n", "N", "Number of fibres (500)")
      .option("bundlesize", "N", "Fibres in a bundle (25)")
      .option("nsubbundles", "N", "Parts that a bundle is solved in (5)")
      .option("nwavestep", "N", "Bins that are kept of each patch (50)")
      .option("wavepad-frac", "X", "Fraction that is added to a patch's 10 bins of padding (0.2)")
      .option("pixpad-frac", "X", "Share of the padding's pixel rows that is used (0.8)")
      .option("regularize,r", "X", "Pulls every deconvolved flux towards 0 (0)")
      .option("psferr", "X", "The PSF's fractional error, for CHI2PIX (default: the PSF's PSFERR, or 0.01)")
      .option("report", "FILE.html", "Also draw a few spectra, the image, the model and the residual")
      .flag("pixmask-fraction", "Add the HDU PIXMASK_FRACTION to the frame")
      .flag("mpi", "Under mpirun or srun, one rank extracts and writes the frame");
}

void setNumbers(const CommandLine& line, JobFile& job) {
  for (const std::string option : {"specmin", "nspec", "bundlesize", "nsubbundles", "nwavestep", "wavepad"}) {
    if (const auto value = line.integer(option)) job.set("source." + option, *value, "--" + option);
  }
  const auto setNumber = [&](const std::string& option, const char* key) {
    if (const auto value = line.real(option)) job.set(key, *value, "--" + option);
  };
  setNumber("wavepad-frac", "source.wavepad_frac");
  setNumber("pixpad-frac", "source.pixpad_frac");
  setNumber("regularize", "modules.spectra.regularize");
  // Only its square matters, and in a job a negative one stands for the PSF's own.
  if (const auto error = line.real("psferr")) job.set("modules.spectra.psferr", std::fabs(*error), "--psferr");
  if (line.has("wavelength")) {
    const std::vector<double> range = line.reals("wavelength", 3);
    job.set("source.wavelengths", Value::List(1, Value::List(range.begin(), range.end())), "--wavelength");
  }
}

void addOutputs(const CommandLine& line, JobFile& job) {
  const auto add = [&](const std::string& section, std::map<std::string, std::string> keys) {
    for (auto& [key, value] : keys) job.set(section + "." + key, std::move(value), "the command");
  };
  job.set("outputs.frame_file.path", line.neededText("output"), "--output");
  job.set("modules.frame.pixmask_fraction", line.has("pixmask-fraction"), "--pixmask-fraction");
  if (line.has("model") || line.has("report"))
    add("modules.model", {{"type", "SpectroModel"}, {"image", "source"}, {"spectra", "spectra"}});
  if (line.has("model")) {
    add("modules.model_bytes", {{"type", "SpectroModelAssembler"}, {"image", "source"}, {"model", "model"}});
    add("outputs.model_file", {{"type", "SpectroFileOutput"}, {"contents", "model_bytes"}, {"replaces", "model"}});
    job.set("outputs.model_file.path", line.neededText("model"), "--model");
  }
  if (line.has("report")) {
    add("outputs.report", {{"type", "SpectroReport"}, {"image", "source"}, {"spectra", "spectra"}, {"model", "model"}});
    job.set("outputs.report.path", line.neededText("report"), "--report");
  }
}

bool isQuiet(const CommandLine& line) {
  std::string level = line.text("loglevel").value_or("info");
  std::ranges::transform(level, level.begin(), [](unsigned char letter) { return std::tolower(letter); });
  if (level == "debug" || level == "info") return false;
  if (level == "warn" || level == "warning" || level == "error" || level == "critical" || level == "fatal") return true;
  throw UsageError(fmt::format("--loglevel takes debug, info, warn, error or critical, not '{}'", level));
}

// With --mpi the tasks are there for one frame, which needs only the first. The ranks of mpirun must all make the job.
bool leavesFrameToFirstTask(const CommandLine& line) { return line.has("mpi") && taskPlace().isOneOfSeparateTasks(); }

bool isSpareTask(const CommandLine& line) { return leavesFrameToFirstTask(line) && taskPlace().task > 0; }

JobFile jobOfSharedFlags(const CommandLine& line, const char* command) {
  JobFile job = JobFile::parse(oneImageJob, command);
  job.set("source.images", Value::List{line.neededText("input")}, "--input");
  job.set("source.psfs", Value::List{line.neededText("psf")}, "--psf");
  setNumbers(line, job);
  addOutputs(line, job);
  if (leavesFrameToFirstTask(line)) {
    job.set("process.shard", std::string("0/1"), "--mpi");
    job.set("process.threads", std::int64_t{coreCount()}, "--mpi");
  }
  return job;
}

int spex(CommandLine& line) {
  declareSharedFlags(line)
      .option("wavepad", "N", "Bins that pad a patch at each end, before --wavepad-frac (10)")
      .option("loglevel", "LEVEL", "debug, info, warn, error or critical; from warn on there is no progress")
      .flag("use-gpu", "Accepted. A GPU is used if there is one; --backend cuda insists on it")
      .flag("gpu", "The same, by its older name")
      .flag("async-io", "Accepted")
      .option("ranks-per-bundle", "N", "Accepted")
      .runOptions();
  if (!line.parse() || isSpareTask(line)) return 0;
  line.integer("ranks-per-bundle");  // has no effect, but must be a number
  JobFile job = jobOfSharedFlags(line, "spex");
  job.set("source.usable_bits", std::int64_t{0}, "spex");
  job.set("process.quiet", isQuiet(line), "--loglevel");
  line.run(std::move(job));
  return 0;
}

PENSTOCK_COMMAND("spex", "Extract the spectra of a DESI image, with the flags of gpu_specter's spex", spex);

// The pipeline names a file with or without .gz, and means the one that is there.
std::string gzippedOrNot(const std::string& path) {
  const std::string other = path.ends_with(".gz") ? path.substr(0, path.size() - 3) : path + ".gz";
  return !std::filesystem::exists(path) && std::filesystem::exists(other) ? other : path;
}

int desiExtractSpectra(CommandLine& line) {
  declareSharedFlags(line)
      .option("fibermap,f", "FILE", "Take FIBERMAP from this file, and not from the image")
      .flag("barycentric-correction", "The wavelengths are those at the solar system's barycentre")
      .flag("no-scores", "Leave out the HDU SCORES")
      .flag("no-gpu", "The same as --backend cpu")
      .flag("verbose,v", "Accepted")
      .flag("use-specter", "Refused: only gpu_specter's method is here")
      .flag("decorrelate-fibers", "Refused, as by gpu_specter")
      .runOptions();
  if (!line.parse() || isSpareTask(line)) return 0;
  for (const char* flag : {"use-specter", "decorrelate-fibers"}) {
    if (line.has(flag))
      throw UsageError(fmt::format("--{} needs the classic specter; leave it out for gpu_specter's method", flag));
  }
  constexpr const char* command = "desi_extract_spectra";
  JobFile job = jobOfSharedFlags(line, command);
  job.set("source.images", Value::List{gzippedOrNot(line.neededText("input"))}, "--input");
  if (line.has("fibermap"))
    job.set("source.fibermaps", Value::List{gzippedOrNot(line.neededText("fibermap"))}, "--fibermap");
  line.copyTo(job, "barycentric-correction", "source.barycentric_correction");
  job.set("modules.frame.format", std::string("desispec"), command);
  job.set("modules.frame.scores", !line.has("no-scores"), "--no-scores");
  if (line.has("no-gpu")) job.set("process.backend", std::string("cpu"), "--no-gpu");
  line.run(std::move(job));
  return 0;
}

PENSTOCK_COMMAND("desi_extract_spectra",
                 "Extract the spectra of a DESI image, with the flags and the frame of desispec", desiExtractSpectra);

}  // namespace
}  // namespace penstock::spectro
