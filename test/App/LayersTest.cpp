#include <algorithm>
#include <sstream>

#include "test/Support/Environment.h"

namespace penstock::test {
namespace {

const std::vector<std::string> productFolders{"App",     "CUDACore", "DataFormats", "Framework",
                                              "Plugins", "Python",   "Validation"};
// Each may include only those before it.
const std::vector<std::string> frameworkParts{"Support", "Files",    "Config", "Expression", "Backend",
                                              "Plan",    "Timeline", "Memory", "Slot",       "Scheduler",
                                              "Run",     "Command",  "Report", "Builtin",    "Testing"};
// The parts' own interfaces, for the program, the validator and the back ends.
const std::vector<std::string> partsWithInterface{"Support", "Config", "Expression", "Backend", "Timeline", "Command"};

// "Framework", "Plugins/Pixel" and the like; empty for a header from outside the project.
std::string layerOf(const std::string& path) {
  const std::string top = path.substr(0, path.find('/'));
  if (top == "Plugins") return path.substr(0, path.find('/', top.size() + 1));
  return top == "test" || std::ranges::count(productFolders, top) > 0 ? top : "";
}

// The folder inside Framework or CUDACore; empty for a public header, which lies directly in one of them.
std::string partOf(const std::string& path) {
  if (layerOf(path) != "Framework" && layerOf(path) != "CUDACore") return "";
  const std::size_t start = path.find('/') + 1;
  const std::size_t end = path.find('/', start);
  return end == std::string::npos ? "" : path.substr(start, end - start);
}

bool mayIncludeWithinFramework(const std::string& fromPart, const std::string& toPart) {
  const auto from = std::ranges::find(frameworkParts, fromPart);
  if (fromPart.empty() || from == frameworkParts.end()) return fromPart.empty() && toPart.empty();
  return toPart.empty() || std::ranges::find(frameworkParts, toPart) <= from;
}

bool mayInclude(const std::string& file, const std::string& header) {
  const std::string from = layerOf(file);
  const std::string to = layerOf(header);
  const bool isPublic = partOf(header).empty() && (to == "Framework" || to == "CUDACore" || to == "DataFormats");
  if (header.find("..") != std::string::npos) return false;
  if (to.empty()) {
    const bool isCuda = header.starts_with("cuda") || header.starts_with("cub/") || header.starts_with("thrust/");
    return !isCuda || from == "CUDACore" || from.starts_with("Plugins/");
  }
  if (from == "Plugins/Mpi" && header == "Framework/Backend/Ranks.h") return true;
  if (from.starts_with("Plugins/") || from == "Python") return to == from || isPublic;
  if (file.starts_with("App/NewProject/")) return isPublic;
  if (from == "Framework") return to == from && mayIncludeWithinFramework(partOf(file), partOf(header));
  const bool isInstalled =
      from == "DataFormats" || (from == "CUDACore" && partOf(file).empty() && !file.ends_with(".cu"));
  if (isInstalled) return isPublic && (to == from || to == "Framework");
  if (to == "Framework") return isPublic || std::ranges::count(partsWithInterface, partOf(header)) > 0;
  return to == from || (from == "App" && to == "Validation");
}

std::vector<std::string> includesOf(const std::filesystem::path& file) {
  std::vector<std::string> headers;
  std::istringstream lines(readFile(file));
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("#include")) continue;
    const std::size_t start = line.find_first_of("\"<") + 1;
    headers.push_back(line.substr(start, line.find_first_of("\">", start) - start));
  }
  return headers;
}

TEST(Layers, TheRulesRefuseWhatTheArchitectureForbids) {
  EXPECT_TRUE(mayInclude("Plugins/Pixel/Hits/A.cu", "Plugins/Pixel/B.h"));
  EXPECT_FALSE(mayInclude("Plugins/Pixel/A.cpp", "Plugins/PixelTwo/B.h"));
  EXPECT_FALSE(mayInclude("Plugins/Pixel/A.cpp", "../Example/B.h"));
  EXPECT_FALSE(mayInclude("Plugins/Pixel/A.cpp", "Framework/Support/B.h"));
  EXPECT_FALSE(mayInclude("Plugins/Pixel/A.cpp", "Validation/B.h"));
  EXPECT_FALSE(mayInclude("Framework/A.h", "Framework/Support/B.h"));
  EXPECT_FALSE(mayInclude("Framework/Run/A.cpp", "CUDACore/B.h"));
  EXPECT_FALSE(mayInclude("Framework/Run/A.cpp", "cuda_runtime.h"));
  EXPECT_TRUE(mayInclude("Framework/Scheduler/A.cpp", "Framework/Slot/B.h"));
  EXPECT_FALSE(mayInclude("Framework/Slot/A.cpp", "Framework/Scheduler/B.h"));
  EXPECT_FALSE(mayInclude("Framework/Elsewhere/A.cpp", "Framework/B.h"));
  EXPECT_FALSE(mayInclude("DataFormats/A.h", "Plugins/Pixel/B.h"));
  for (const std::string part : {"Plan", "Slot", "Scheduler", "Run"})
    EXPECT_FALSE(mayInclude("Validation/A.cpp", "Framework/" + part + "/B.h"));
  EXPECT_FALSE(mayInclude("App/A.cpp", "Plugins/Pixel/B.h"));
  EXPECT_FALSE(mayInclude("Validation/A.cpp", "test/Support/B.h"));
}

TEST(Layers, NoFileIncludesWhatItsFolderMayNot) {
  for (const std::string& folder : productFolders) {
    if (!std::filesystem::exists(sourceDirectory() / folder)) GTEST_SKIP() << "needs the sources";
    std::size_t includes = 0;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(sourceDirectory() / folder)) {
      if (!entry.is_regular_file()) continue;
      const std::string file = entry.path().lexically_relative(sourceDirectory());
      if (folder == "App" || folder == "Validation") {
        EXPECT_THAT(readFile(entry.path()), testing::Not(testing::ContainsRegex("detail::|namespace [a-z:]*detail")))
            << file << " uses the framework's details";
      }
      for (const std::string& header : includesOf(entry.path())) {
        ++includes;
        EXPECT_TRUE(mayInclude(file, header))
            << file << " includes " << header << "; see docs/internals/architecture.md";
      }
    }
    EXPECT_GT(includes, 0U) << folder;
  }
}

}  // namespace
}  // namespace penstock::test
