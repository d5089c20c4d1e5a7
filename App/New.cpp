#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "Framework/Command.h"
#include "Framework/OutputFile.h"
#include "Framework/Types.h"

namespace penstock {
namespace {

namespace fs = std::filesystem;

// The files of App/NewProject: each one's name and text.
constexpr std::pair<std::string_view, std::string_view> projectFiles[] = {
#include "NewProject.inc"
};

struct ProjectName {
  std::string type;        // PulseFinder, from pulse-finder
  std::string identifier;  // pulse_finder

  std::string fillIn(std::string_view text) const {
    return boost::replace_all_copy(boost::replace_all_copy(std::string(text), "my_name", identifier), "MyName", type);
  }
};

ProjectName parseProjectName(const std::string& given) {
  constexpr std::size_t longestName = 64;
  const auto isAllowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '_';
  };
  if (given.empty() || given.size() > longestName || std::isalpha(static_cast<unsigned char>(given.front())) == 0 ||
      !std::ranges::all_of(given, isAllowed)) {
    throw UsageError(fmt::format(
        "'{}' cannot name a C++ class; start with a letter, and use at most {} ASCII letters, digits, - and _", given,
        longestName));
  }
  ProjectName name;
  bool startsWord = true;
  for (const char letter : given) {
    const bool separates = letter == '-' || letter == '_';
    if (!separates) {
      if (startsWord && !name.type.empty()) name.identifier += '_';
      name.type += static_cast<char>(startsWord ? std::toupper(letter) : letter);
      name.identifier += static_cast<char>(std::tolower(letter));
    }
    startsWord = separates;
  }
  return name;
}

// A class of such a name would hide one that the project's own files use.
void refuseTakenName(const std::string& type) {
  constexpr std::string_view used[] = {"Batch",  "ConstView", "DeviceRoom", "Event", "Input", "Module",
                                       "Output", "Parameter", "PrimaryCut", "Room",  "View"};
  if (std::ranges::count(used, type) > 0 || hasType(type)) {
    throw UsageError(fmt::format("Penstock already has a type {}; choose another name", type));
  }
}

void writeProject(const fs::path& folder, const ProjectName& name) {
  OutputFolder project(folder);
  for (const auto& [fileName, text] : projectFiles)
    OutputFile(project.partialPath() / name.fillIn(fileName)).write(name.fillIn(text));
  project.commit();
}

int newProject(CommandLine& line) {
  if (!line.positional("name", "The folder to create; primary-tracks gets a module PrimaryTracks").parse()) return 0;
  fs::path folder = line.text("name").value();
  if (!folder.has_filename()) folder = folder.parent_path();
  const ProjectName name = parseProjectName(folder.filename());
  refuseTakenName(name.type);
  writeProject(folder, name);
  fmt::print("Wrote {}, with the module {}. In that folder:\n", folder.string(), name.type);
  fmt::print("  cmake -B build && cmake --build build\n  ctest --test-dir build\n  penstock run job.toml\n");
  return 0;
}
PENSTOCK_COMMAND("new", "Start a plugin of your own: a CMake project with a module, a job file and a test", newProject);

}  // namespace
}  // namespace penstock
