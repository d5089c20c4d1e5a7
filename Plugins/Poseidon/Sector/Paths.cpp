#include "Plugins/Poseidon/Sector/Paths.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <map>

#include "Framework/Error.h"
#include "Framework/OutputFile.h"

namespace penstock::poseidon {

namespace fs = std::filesystem;

namespace {

bool isPresent(const fs::path& path) {
  std::error_code unknown;
  return fs::exists(path, unknown);
}

// The same for all names of a file.
std::string identityOf(const fs::path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return resolvedPath(path).string();
  return fmt::format("{}:{}", status.st_dev, status.st_ino);
}

}  // namespace

fs::path SectorPaths::layer(unsigned number) const { return cache / fmt::format("sc-02-data-layer-{}.dat", number); }

fs::path SectorPaths::treeFile(Tree tree, unsigned baseTree) const {
  const std::string suffix = shape.baseTrees() == 1 ? "" : fmt::format("-{}", baseTree);
  return cache / fmt::format("sc-02-data-tree-{}{}.dat", tree == Tree::C ? "c" : "r-last", suffix);
}

std::vector<fs::path> SectorPaths::inputs() const {
  std::vector<fs::path> paths;
  for (unsigned number = 1; number <= shape.layers; ++number) paths.push_back(layer(number));
  if (!data.empty()) paths.push_back(data);
  return paths;
}

bool SectorPaths::hasAnyLayer() const {
  for (unsigned number = 1; number <= shape.layers; ++number) {
    if (isPresent(layer(number))) return true;
  }
  return false;
}

std::string SectorPaths::adviceOnPreviousPAux() const {
  if (isPresent(pAux()) || !isPresent(previousPAux())) return "";
  return fmt::format(". An earlier seal's p_aux is kept as '{}'; rename it to go back to that seal",
                     previousPAux().string());
}

std::vector<SectorPaths::Output> SectorPaths::outputs() const {
  std::vector<Output> files;
  for (const Tree tree : bothTrees) {
    for (unsigned base = 0; base < shape.baseTrees(); ++base) {
      files.push_back({resolvedPath(treeFile(tree, base)), shape.fileNodes(tree)});
    }
  }
  files.push_back({resolvedPath(replica), shape.columns()});
  files.push_back({pAux(), std::size(bothTrees)});
  return files;
}

fs::path partialPath(const fs::path& output) {
  return output.parent_path() / fmt::format(".{}.penstock-partial", output.filename().string());
}

void refuseClashes(std::span<const SectorPaths> sectors) {
  std::map<std::string, std::string> uses;
  for (const SectorPaths& sector : sectors) {
    for (const fs::path& input : sector.inputs()) {
      uses[identityOf(input)] =
          fmt::format("the {} file '{}'", input == sector.data ? "data" : "layer", input.string());
    }
  }
  const auto claim = [&](const fs::path& output) {
    std::error_code unknown;
    if (fs::exists(output, unknown) && !fs::is_regular_file(output, unknown)) {
      throw UsageError(fmt::format("the output '{}' is not a plain file; name one", output.string()));
    }
    const auto [use, isNew] = uses.emplace(identityOf(output), fmt::format("the output '{}'", output.string()));
    if (isNew) return;
    throw UsageError(fmt::format("writing '{}' would destroy {}; each replica and each cache needs a path of its own",
                                 output.string(), use->second));
  };
  for (const SectorPaths& sector : sectors) {
    for (const SectorPaths::Output& output : sector.outputs()) {
      claim(output.path);
      claim(partialPath(output.path));
    }
    claim(sector.previousPAux());
    const fs::path replica = resolvedPath(sector.replica);
    const std::string name = replica.filename();
    if ((name.starts_with("sc-02-data-") || name == "t_aux") &&
        identityOf(replica.parent_path()) == identityOf(sector.cache)) {
      throw UsageError(
          fmt::format("the replica '{}' would destroy one of the cache's own files", sector.replica.string()));
    }
  }
}

}  // namespace penstock::poseidon
