#include "Validation/Bench/Files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <sstream>

#include "Framework/Error.h"
#include "Framework/OutputFile.h"

namespace penstock::bench {

std::string readWholeFile(const std::filesystem::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throwFileError("read", path);
  std::ostringstream text;
  text << file.rdbuf();
  return std::move(text).str();
}

void writeWholeFile(const std::filesystem::path& path, std::string_view text) {
  OutputFile file(path, OutputRules::ofReport([](const std::filesystem::path& /*own*/) { return true; }));
  file.write(text);
  file.commit();
}

ResultsFolder::ResultsFolder(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (!error) lock_ = open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (lock_ < 0) {
    throw Error(fmt::format("cannot use '{}' as the folder of the results: {}; choose another with --output",
                            path.string(), error ? error.message() : std::generic_category().message(errno)));
  }
  // A file system without locks is used without one.
  if (flock(lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    close(lock_);
    throw Error(fmt::format("another measurement is writing to '{}'; wait for it to end", path.string()));
  }
}

ResultsFolder::~ResultsFolder() { close(lock_); }

}  // namespace penstock::bench
