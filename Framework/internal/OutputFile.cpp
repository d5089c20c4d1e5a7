#include "Framework/OutputFile.h"

#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <utility>

#include "Framework/Error.h"

namespace penstock {

namespace fs = std::filesystem;

OutputFile::OutputFile(fs::path path) : path_(std::move(path)) {
  static std::atomic<unsigned> serial = 0;
  std::error_code unknown;  // then opening fails, with the cause
  if (!path_.empty() && (!fs::exists(path_, unknown) || fs::is_regular_file(path_, unknown))) {
    if (fs::is_symlink(path_, unknown) && fs::exists(path_, unknown)) path_ = fs::canonical(path_);
    partialPath_ = path_.parent_path() / fmt::format(".penstock-{}-{}.partial", getpid(), serial++);
  }
  stream_ = partialPath_.empty() ? std::fopen(path_.c_str(), "wbe") : std::fopen(partialPath_.c_str(), "wbxe");
  if (stream_ == nullptr) fail("create");
}

OutputFile::~OutputFile() {
  if (stream_ != nullptr) std::fclose(stream_);
  if (!partialPath_.empty()) std::remove(partialPath_.c_str());
}

void OutputFile::write(std::span<const std::byte> bytes) {
  if (stream_ == nullptr) throw Error(fmt::format("{} was written to after it was closed", path_.string()));
  if (!bytes.empty() && std::fwrite(bytes.data(), 1, bytes.size(), stream_) != bytes.size()) fail("write");
}

void OutputFile::close() {
  if (stream_ == nullptr) return;
  if (std::fflush(stream_) != 0 || (!partialPath_.empty() && fsync(fileno(stream_)) != 0)) fail("write");
  if (std::fclose(std::exchange(stream_, nullptr)) != 0) fail("write");
}

void OutputFile::commit() {
  close();
  if (!partialPath_.empty() && std::rename(partialPath_.c_str(), path_.c_str()) != 0) fail("create");
  partialPath_.clear();
}

void OutputFile::fail(const char* action) const {
  const std::string cause = std::generic_category().message(errno);
  throw Error(fmt::format("cannot {} '{}': {}; check that its folder exists, can be written and has space", action,
                          path_.string(), cause));
}

}  // namespace penstock
