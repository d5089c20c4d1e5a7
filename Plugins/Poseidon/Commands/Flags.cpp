#include "Plugins/Poseidon/Commands/Flags.h"

#include <fmt/core.h>

#include "Plugins/Poseidon/Hash/Arity.h"

namespace penstock::poseidon {

std::optional<std::string> optionalText(const CommandLine& line, const std::string& name) {
  std::optional<std::string> text = line.text(name);
  if (text && text->empty()) throw UsageError(fmt::format("--{} needs a value, and was given an empty one", name));
  return text;
}

std::string neededText(const CommandLine& line, const std::string& name) {
  if (const std::optional<std::string> text = optionalText(line, name)) return *text;
  throw UsageError(fmt::format("--{} is missing; --help lists the options", name));
}

std::optional<std::uint64_t> countWithin(const CommandLine& line, const std::string& name, std::int64_t least,
                                         std::int64_t most) {
  const std::optional<std::int64_t> count = line.integer(name);
  if (!count || (*count >= least && *count <= most)) return count;
  const std::string upTo = most == INT64_MAX ? "on" : fmt::format("to {}", most);
  throw UsageError(fmt::format("--{} takes a number from {} {}, not {}", name, least, upTo, *count));
}

CommandLine& declareShape(CommandLine& line) {
  return line.option("sector-size", "SIZE", "2KiB, 4KiB, 16KiB, 32KiB, 8MiB, 16MiB, 512MiB, 1GiB, 32GiB or 64GiB")
      .option("layers", "N",
              "2, 4, 8, 11, 16, 24 or 36, in place of Filecoin's number; allows any power of two as size");
}

Shape shapeFrom(const CommandLine& line) {
  const std::uint64_t layers = countWithin(line, "layers", arities.front(), arities.back()).value_or(0);
  return shapeOfSector(parseSectorSize(neededText(line, "sector-size")), static_cast<std::int64_t>(layers));
}

SectorPaths pathsFrom(const CommandLine& line) {
  return {shapeFrom(line), neededText(line, "cache"), optionalText(line, "data").value_or(""),
          optionalText(line, "replica").value_or("")};
}

}  // namespace penstock::poseidon
