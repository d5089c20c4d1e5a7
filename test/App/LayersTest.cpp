#include <algorithm>
#include <sstream>

#include "test/Support/Environment.h"

namespace penstock::test {
namespace {

const std::vector<std::string> productFolders{"App", "CUDACore", "Framework", "Plugins", "Validation"};

// "Framework", "Plugins/Pixel" and the like; empty for a header from outside the project.
std::string layerOf(const std::string& path) {
  const std::string top = path.substr(0, path.find('/'));
  if (top == "Plugins") return path.substr(0, path.find('/', top.size() + 1));
  return top == "test" || std::ranges::count(productFolders, top) > 0 ? top : "";
}

bool mayInclude(const std::string& file, const std::string& header) {
  const std::string from = layerOf(file);
  const std::string to = layerOf(header);
  const auto isInternal = [](const std::string& path) { return path.find("/internal/") != std::string::npos; };
  if (header.find("..") != std::string::npos) return false;
  if (to.empty()) {
    const bool isCuda = header.starts_with("cuda") || header.starts_with("cub/") || header.starts_with("thrust/");
    return !isCuda || from == "CUDACore" || from.starts_with("Plugins/");
  }
  if (from == "Plugins/Mpi" && header == "Framework/internal/Ranks.h") return true;
  if (from.starts_with("Plugins/") || file.starts_with("App/NewProject/")) {
    return to == from || ((to == "Framework" || to == "CUDACore") && !isInternal(header));
  }
  const bool isInstalled = (from == "Framework" || from == "CUDACore") && !isInternal(file) &&
                           !file.ends_with(".cpp") && !file.ends_with(".cu");
  if (isInstalled && isInternal(header)) return false;
  return to == from || to == "Framework" || (from == "App" && to == "Validation");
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
  EXPECT_FALSE(mayInclude("Plugins/Pixel/A.cpp", "Framework/internal/B.h"));
  EXPECT_FALSE(mayInclude("Plugins/Pixel/A.cpp", "Validation/B.h"));
  EXPECT_FALSE(mayInclude("Framework/A.h", "Framework/internal/B.h"));
  EXPECT_FALSE(mayInclude("Framework/internal/A.cpp", "CUDACore/B.h"));
  EXPECT_FALSE(mayInclude("Framework/internal/A.cpp", "cuda_runtime.h"));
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
      for (const std::string& header : includesOf(entry.path())) {
        ++includes;
        EXPECT_TRUE(mayInclude(file, header)) << file << " includes " << header << "; see docs/architecture.md";
      }
    }
    EXPECT_GT(includes, 0U) << folder;
  }
}

}  // namespace
}  // namespace penstock::test
