// `penstock poseidon` and its actions.

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "Framework/OutputFile.h"
#include "Framework/Parallel.h"
#include "Plugins/Poseidon/Commands/Flags.h"
#include "Plugins/Poseidon/Hash/Arity.h"
#include "Plugins/Poseidon/Sector/Check.h"
#include "Plugins/Poseidon/Sector/ProofFile.h"

namespace penstock::poseidon {
namespace {

constexpr std::string_view backendNames[] = {"auto", "cpu", "cuda"};  // by Backend

CommandLine& declareBackend(CommandLine& line, const std::string& fallback) {
  return line.option("backend", "NAME", fmt::format("auto, cpu or cuda; {} by default", fallback));
}

BatchHasher hasherFrom(const CommandLine& line, const std::string& fallback) {
  const std::string name = line.text("backend").value_or(fallback);
  const auto* const found = std::ranges::find(backendNames, name);
  if (found == std::end(backendNames))
    throw UsageError(fmt::format("--backend takes auto, cpu or cuda, not '{}'", name));
  return BatchHasher(static_cast<Backend>(found - std::begin(backendNames)));
}

Generator generatorFrom(const CommandLine& line) {
  return {static_cast<std::uint64_t>(line.integer("seed", 0, Generator::largestSeed).value_or(1)),
          static_cast<std::uint64_t>(line.integer("period", 0).value_or(0)), line.has("near-modulus")};
}

CommandLine& declareScope(CommandLine& line) {
  return line.flag("replica-only", "Leave out the layers and tree_c, which are often deleted after sealing");
}

Scope scopeFrom(const CommandLine& line) { return line.has("replica-only") ? Scope::ReplicaOnly : Scope::Whole; }

CommandLine& declareSealedSector(CommandLine& line) {
  line.option("cache", "DIR", "The sealed sector's cache").option("replica", "FILE", "Its replica");
  return declareScope(declareShape(line))
      .option("seed", "N", "For a sector from PoseidonGenerator, which has no layer files: its seed")
      .option("period", "N", "And its period");
}

SectorInputs sealedSectorFrom(const CommandLine& line) {
  line.neededText("replica");
  if (line.has("period") && !line.has("seed")) throw UsageError("--period needs --seed");
  const int dataFlags = int{line.has("data")} + int{line.has("zero-data")};
  if (dataFlags > (line.has("seed") || line.has("replica-only") ? 0 : 1)) {
    throw UsageError("give one of --data and --zero-data at most, and neither with --seed or --replica-only");
  }
  SectorInputs sector{pathsFrom(line), line.has("seed") ? std::optional(generatorFrom(line)) : std::nullopt};
  sector.dataIsKnown = !line.has("replica-only") && (dataFlags > 0 || line.has("seed"));
  return sector;
}

std::uint64_t indexFrom(const CommandLine& line, const Shape& shape) {
  line.neededText("index");
  return line.integer("index", 0, static_cast<std::int64_t>(shape.columns() - 1)).value_or(0);
}

template <class Work>
auto asUsage(Work work) {
  try {
    return work();
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
}

void hashAction(CommandLine& line) {
  declareBackend(line, "cpu").positionalList("nodes", "2, 4, 8, 11, 16, 24 or 36 decimal or 0x integers");
  if (!line.parse()) return;
  std::vector<Node> inputs;
  asUsage([&] {
    for (const std::string& text : line.texts("nodes")) inputs.push_back(parseNode(text));
    indexOfArity(inputs.size());
  });
  Node digest{};
  hasherFrom(line, "cpu").hashGroups(inputs, {&digest, 1});
  fmt::print("{}\n", toText(digest));
}

void proveAction(CommandLine& line) {
  declareSealedSector(line).option("index", "N", "The node to prove, from 0");
  if (!line.parse()) return;
  const SectorInputs sector = sealedSectorFrom(line);
  fmt::print("{}", proofToJson(prove(sector, indexFrom(line, sector.paths.shape), scopeFrom(line))));
}

void verifyAction(CommandLine& line) {
  line.positional("proof", "A file of what `penstock poseidon prove` printed")
      .option("index", "N", "The node that it must prove")
      .option("comm-r", "INTEGER", "The commitment that you trust");
  if (!declareScope(declareShape(line)).parse()) return;
  const Shape shape = shapeFrom(line);
  const std::uint64_t index = indexFrom(line, shape);
  const Node commR = asUsage([&] { return parseNode(line.neededText("comm-r")); });
  const std::string path = line.text("proof").value_or("");
  const SectorProof proof = readProofFile(path);
  if (proof.column.empty() && !line.has("replica-only")) {
    throw Error(fmt::format("the proof '{}' is rejected: it has no column. To accept that, give --replica-only", path));
  }
  try {
    verifyProof(proof, shape, index, commR, scopeFrom(line));
  } catch (const Error& error) {
    throw Error(fmt::format("the proof '{}' is rejected: {}", path, error.what()));
  }
  fmt::print("The proof is valid: node {} of the replica is {}\n", index, toText(proof.treeRLast.leaf));
}

void checkAction(CommandLine& line) {
  declareSealedSector(line)
      .option("data", "FILE", "Also check that the replica encodes this")
      .flag("zero-data", "Also check that it encodes all zeros")
      .option("samples", "N", "Verify this many random proofs on the CPU, in place of hashing everything again");
  if (!declareBackend(line, "auto").parse()) return;
  const SectorInputs sector = sealedSectorFrom(line);
  const std::optional<std::uint64_t> samples = line.integer("samples", 1);
  if (samples && line.has("backend")) throw UsageError("--samples always uses the CPU reference; leave --backend out");
  if (samples) {
    checkSamples(sector, scopeFrom(line), *samples);
    fmt::print("The proofs of the first, the last and {} random nodes are valid\n",
               std::min(*samples, sector.paths.shape.columns()));
  } else {
    checkEveryNode(sector, scopeFrom(line), hasherFrom(line, "auto"));
    fmt::print("Every node of {} is right\n", line.has("replica-only") ? "tree_r_last" : "tree_c and tree_r_last");
  }
  if (!sector.dataIsKnown)
    fmt::print("The encoding was not checked: that needs the layers, and --data or --zero-data\n");
  for (const auto& [name, value] : readCommitments(sector.paths).named()) fmt::print("{} {}\n", name, value);
}

void generateAction(CommandLine& line) {
  line.option("cache", "DIR", "Takes the layers; it is made if need be")
      .option("data", "FILE", "Takes the data; without it, the sector is one of zeros");
  declareShape(line)
      .option("seed", "N", "From 0 to 65535; 1 by default")
      .option("period", "N", "Repeat each file's first N nodes")
      .flag("near-modulus", "Only values within 4 of 0 or of the modulus")
      .flag("overwrite", "Replace files that exist");
  if (!line.parse()) return;
  const SectorPaths paths = pathsFrom(line);
  const Generator generator = generatorFrom(line);
  const std::vector<std::filesystem::path> inputs = paths.inputs();
  std::error_code reportedByTheFiles;
  std::filesystem::create_directories(paths.cache, reportedByTheFiles);
  std::deque<OutputFile> files(inputs.begin(), inputs.end());
  std::optional<OutputClaim> treeD;
  if (paths.data.empty()) treeD.emplace(paths.treeD());
  parallelFor(files.size(), [&](std::size_t file) {
    const unsigned stream = file < paths.shape.layers ? static_cast<unsigned>(file) + 1 : Generator::dataStream;
    std::vector<Node> nodes(std::min<std::uint64_t>(paths.shape.columns(), 1 << 15));
    for (std::uint64_t first = 0; first < paths.shape.columns(); first += nodes.size()) {
      generator.fill(stream, first, nodes);
      files[file].write(std::as_bytes(std::span(nodes)));
    }
    files[file].close();
  });
  if (line.has("overwrite")) std::filesystem::remove(paths.treeD());  // it is of other data
  for (OutputFile& file : files) file.commit();
  if (!treeD) return;
  // As in a real cache, tree_d says that the data is zeros. Like the layers it is a stand-in: no row is hashed.
  const File zeros(treeD->newScratch(), O_WRONLY | O_CREAT | O_EXCL);
  zeros.resize(paths.shape.treeDNodes() * sizeof(Node));
  zeros.sync();
  treeD->publish(zeros.path());
}

struct Action {
  std::string_view name;
  const char* summary;
  void (*function)(CommandLine&);
};

constexpr Action actions[] = {
    {"hash", "Print the Poseidon hash of some nodes", hashAction},
    {"prove", "Print the proof that a node and its column are in a sealed sector", proveAction},
    {"verify", "Verify such a proof against comm_r", verifyAction},
    {"check", "Check a sealed sector's replica, trees and p_aux", checkAction},
    {"generate", "Write the layers and the data of a test sector", generateAction}};

int poseidonTools(CommandLine& line) {
  const std::vector<std::string>& words = line.arguments();
  std::string usage = "Usage: penstock poseidon ACTION [OPTIONS]\n\n";
  for (const Action& action : actions) {
    usage += fmt::format("  {:10} {}\n", action.name, action.summary);
    if (words.empty() || words.front() != action.name) continue;
    CommandLine actionLine("poseidon " + words.front(), action.summary, {words.begin() + 1, words.end()});
    action.function(actionLine);
    return 0;
  }
  usage += "\n`penstock poseidon ACTION --help` gives an action's options.";
  if (words.empty()) throw UsageError("an action is missing\n" + usage);
  if (words.front() != "--help" && words.front() != "-h") {
    throw UsageError(fmt::format("there is no action '{}'\n{}", words.front(), usage));
  }
  fmt::print("{}\n", usage);
  return 0;
}

PENSTOCK_COMMAND("poseidon", "Hash nodes; prove, verify, check or generate a Filecoin sector", poseidonTools);

}  // namespace
}  // namespace penstock::poseidon
