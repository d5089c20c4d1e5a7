#include "Validation/Bench/Measurement.h"

#include <fmt/format.h>

#include "Framework/Error.h"
#include "Framework/Text.h"
#include "Validation/Bench/Results.h"

namespace penstock::bench {
namespace {

std::optional<double> numberBetween(std::string_view line, std::string_view before, std::string_view after) {
  const std::size_t start = line.find(before);
  if (start == std::string_view::npos) return std::nullopt;
  line.remove_prefix(start + before.size());
  return line.find(after) == std::string_view::npos ? std::nullopt
                                                    : parseNumber<double>(line.substr(0, line.find(after)));
}

}  // namespace

std::vector<std::string> RunLength::options() const {
  constexpr double warmupShare = 0.2;
  return {fmt::format("--events={}", events > 0 ? events : -1),
          fmt::format("--set=process.seconds={}", events > 0 ? 0 : seconds),
          fmt::format("--set=process.warmup_seconds={:g}", warmupShare * seconds), "--set=process.quiet=true"};
}

std::optional<std::string> RunLength::shortfall(const Summary& summary) const {
  if (events > 0 ? summary.events >= static_cast<std::uint64_t>(events) : summary.seconds >= seconds)
    return std::nullopt;
  return fmt::format("the source ran out after {} events and {:.3f} s; make it cycle, or give it more events",
                     summary.events, summary.seconds);
}

Summary readSummary(const std::filesystem::path& path) {
  const std::string text = readWholeFile(path);
  Summary summary;
  try {
    summary = Summary::fromJson(text);
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", path.string(), error.what()));
  }
  if (summary.eventsPerSecond() <= 0) throw Error("the job ran no event, so there is nothing to measure");
  return summary;
}

std::optional<ClosingLine> findClosingLine(std::string_view output) {
  const std::size_t start = output.rfind(" seconds, throughput ");
  if (start == std::string_view::npos) return std::nullopt;
  const std::string_view line = output.substr(start, output.find('\n', start) - start);
  const std::optional<double> rate = numberBetween(line, "throughput ", " events/s");
  if (!rate || *rate <= 0) return std::nullopt;
  return ClosingLine{*rate, numberBetween(line, "CPU usage per thread: ", "%")};
}

}  // namespace penstock::bench
