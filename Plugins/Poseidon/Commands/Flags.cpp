#include "Plugins/Poseidon/Commands/Flags.h"

#include "Plugins/Poseidon/Hash/Arity.h"

namespace penstock::poseidon {

CommandLine& declareShape(CommandLine& line) {
  return line.option("sector-size", "SIZE", "2KiB, 4KiB, 16KiB, 32KiB, 8MiB, 16MiB, 512MiB, 1GiB, 32GiB or 64GiB")
      .option("layers", "N",
              "2, 4, 8, 11, 16, 24 or 36, in place of Filecoin's number; allows any power of two as size");
}

Shape shapeFrom(const CommandLine& line) {
  const std::int64_t layers = line.integer("layers", arities.front(), arities.back()).value_or(0);
  return shapeOfSector(parseSectorSize(line.neededText("sector-size")), layers);
}

SectorPaths pathsFrom(const CommandLine& line) {
  // An empty value is refused: it is more likely an unset shell variable than a wish.
  const auto optional = [&](const std::string& name) { return line.has(name) ? line.neededText(name) : ""; };
  return {shapeFrom(line), line.neededText("cache"), optional("data"), optional("replica")};
}

}  // namespace penstock::poseidon
