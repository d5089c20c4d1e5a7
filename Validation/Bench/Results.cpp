#include "Validation/Bench/Results.h"

#include <fcntl.h>

#include <fstream>

#include "Framework/File.h"

namespace penstock::bench {

std::string readWholeFile(const std::filesystem::path& path) {
  constexpr std::uint64_t mostBytes = 1 << 30;
  return File(path, O_RDONLY).readAll(mostBytes);
}

OutputRules reportStarting(std::string start) {
  return OutputRules::ofReport([start = std::move(start)](const std::filesystem::path& path) {
    std::string found(start.size(), '\0');
    return std::ifstream(path).read(found.data(), std::ssize(found)) && found == start;
  });
}

OutputFile claimResult(const std::filesystem::path& path, std::string start) {
  std::error_code failure;  // then the claim fails too, and says why
  create_directories(path.parent_path(), failure);
  return OutputFile(path, reportStarting(std::move(start)));
}

void writeResult(const std::filesystem::path& path, std::string_view text) {
  OutputFile file = claimResult(path, std::string(text.substr(0, text.find_first_of(", \n") + 1)));
  file.write(text);
  file.commit();
}

}  // namespace penstock::bench
