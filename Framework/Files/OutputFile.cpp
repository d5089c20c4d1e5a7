#include "Framework/OutputFile.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <map>
#include <mutex>
#include <utility>

#include "Framework/Error.h"
#include "Framework/Files/ClaimedOutput.h"
#include "Framework/Files/Paths.h"

namespace penstock {

namespace fs = std::filesystem;

namespace detail {
namespace {

// Opened anew, a standard stream that goes to a file would have a position of its own, and be written over.
std::FILE* openStream(const fs::path& path) {
  for (std::FILE* standard : {stdout, stderr}) {
    if (std::error_code unknown; fs::equivalent(path, standard == stdout ? "/dev/stdout" : "/dev/stderr", unknown)) {
      return fdopen(fcntl(fileno(standard), F_DUPFD_CLOEXEC, 0), "wb");
    }
  }
  return std::fopen(path.c_str(), "abe");
}

}  // namespace

// Buffers what is written, and notes how much of it came before the events and how much after them.
class FileStream {
 public:
  // `shown` is the output's own name, for messages.
  FileStream(fs::path place, fs::path shown)
      : place_(std::move(place)),
        shown_(std::move(shown)),
        isOnDisk_(!isStream(place_)),
        beganWithEvent_(writer_->stage == Writer::Stage::Events),
        stream_(isOnDisk_ ? std::fopen(place_.c_str(), "wbxe") : openStream(place_)) {
    if (stream_ == nullptr) throwFileError("create", shown_);
  }
  FileStream(const FileStream&) = delete;
  FileStream& operator=(const FileStream&) = delete;
  ~FileStream() {
    if (stream_ != nullptr) std::fclose(stream_);
  }

  const fs::path& place() const { return place_; }
  Record::Member member(std::string name) const { return {std::move(name), "", headBytes_, tailBytes_}; }

  void write(std::span<const std::byte> bytes) {
    if (stream_ == nullptr) throw Error(fmt::format("{} was written to after it was closed", shown_.string()));
    if (!bytes.empty() && std::fwrite(bytes.data(), 1, bytes.size(), stream_) != bytes.size())
      throwFileError("write", shown_);
    allBytes_ += bytes.size();
    if ((beganWithEvent_ && headBytes_ == 0) || (writer_->stage == Writer::Stage::Prepare && !hasHeading_)) {
      headBytes_ += bytes.size();
    } else if (writer_->stage == Writer::Stage::Finish) {
      tailBytes_ += bytes.size();
    }
  }

  void endHeading() { hasHeading_ = true; }

  void close() {
    if (stream_ == nullptr) return;
    if (beganWithEvent_ && writer_->stage == Writer::Stage::Events) headBytes_ = allBytes_;
    if (std::ferror(stream_) != 0) throw Error(fmt::format("an earlier write to '{}' failed", shown_.string()));
    if (std::fflush(stream_) != 0 || (isOnDisk_ && fsync(fileno(stream_)) != 0) ||
        std::fclose(std::exchange(stream_, nullptr)) != 0) {
      throwFileError("write", shown_);
    }
  }

 private:
  std::shared_ptr<Writer> writer_ = currentWriter();
  fs::path place_;
  fs::path shown_;
  bool isOnDisk_;
  bool beganWithEvent_;  // so its heading is its first write; or all of it, if it is also closed before the end
  std::FILE* stream_;
  bool hasHeading_ = false;
  std::uint64_t allBytes_ = 0;
  std::uint64_t headBytes_ = 0;
  std::uint64_t tailBytes_ = 0;
};

// An OutputFolder's files until they are committed.
struct Staging {
  Staging(const fs::path& given, ClaimedOutput::Shape shape, ClaimedOutput::OwnsFile ownsFile)
      : claimed(given, shape, {}, std::move(ownsFile)) {
    claimed.lock();
    path = claimed.newScratch();
    if (claimed.isLocked() && mkdir(path.c_str(), ACCESSPERMS) != 0) throwFileError("create", given);
  }

  ClaimedOutput claimed;
  fs::path path;
  std::map<fs::path, std::shared_ptr<FileStream>> streams;  // by place
};

}  // namespace detail

using detail::ClaimedOutput;

namespace {

// An OutputFile learns from its path alone that it belongs to a folder.
std::mutex stagingMutex;
std::map<fs::path, std::shared_ptr<detail::Staging>> stagingByPath;

std::shared_ptr<detail::Staging> startStaging(const fs::path& path, ClaimedOutput::Shape shape,
                                              ClaimedOutput::OwnsFile ownsFile) {
  const auto staging = std::make_shared<detail::Staging>(path, shape, std::move(ownsFile));
  const std::scoped_lock lock(stagingMutex);
  return stagingByPath[staging->path] = staging;
}

fs::path pathOfSet(const fs::path& folder, const std::string& name) { return folder.empty() ? folder : folder / name; }

}  // namespace

OutputFile::OutputFile(const fs::path& path, OutputRules rules) : path_(path) {
  if (detail::isStream(path)) {
    stream_ = std::make_shared<detail::FileStream>(path, path);
    return;
  }
  if (const std::scoped_lock lock(stagingMutex); stagingByPath.contains(path.parent_path())) {
    detail::Staging& staging = *stagingByPath.at(path.parent_path());
    const std::string name = staging.claimed.admit(path.filename());
    path_ = staging.claimed.folder() / name;
    if (staging.claimed.isFinished()) return;
    stream_ = std::make_shared<detail::FileStream>(staging.path / name, path_);
    staging.streams[stream_->place()] = stream_;
    return;
  }
  claimed_ = std::make_unique<ClaimedOutput>(path, ClaimedOutput::Shape::File, std::move(rules));
  claimed_->lock();
  path_ = claimed_->path();
  if (!claimed_->isFinished()) stream_ = std::make_shared<detail::FileStream>(claimed_->newScratch(), path_);
}

OutputFile::~OutputFile() = default;

void OutputFile::write(std::span<const std::byte> bytes) {
  if (stream_) stream_->write(bytes);
}

void OutputFile::endHeading() {
  if (stream_) stream_->endHeading();
}

void OutputFile::close() {
  if (stream_) stream_->close();
}

void OutputFile::commit() {
  close();
  if (claimed_ && stream_) claimed_->publish(stream_->place(), {stream_->member("")});
}

OutputFolder::OutputFolder(const fs::path& path) : staging_(startStaging(path, ClaimedOutput::Shape::Folder, {})) {}

OutputFolder::OutputFolder(const fs::path& path, Shared shared)
    : staging_(startStaging(pathOfSet(path, shared.name), ClaimedOutput::Shape::Set, std::move(shared.ownsFile))) {}

OutputFolder::~OutputFolder() {
  const std::scoped_lock lock(stagingMutex);
  stagingByPath.erase(staging_->path);
}

const fs::path& OutputFolder::path() const { return staging_->claimed.folder(); }

const fs::path& OutputFolder::partialPath() const { return staging_->path; }

void OutputFolder::commit() {
  if (staging_->claimed.isFinished()) return;
  std::map<fs::path, detail::Record::Member> members;
  for (const fs::path& place : fs::directory_iterator(staging_->path)) {
    if (const auto stream = staging_->streams.find(place); stream != staging_->streams.end()) {
      stream->second->close();
      members[place] = stream->second->member(place.filename());
    } else if (fs::is_regular_file(place)) {
      members[place] = {place.filename(), "", 0, fs::file_size(place)};
    } else if (staging_->claimed.shape() == ClaimedOutput::Shape::Set) {
      throw Error(fmt::format("'{}' is no plain file, as all of a shared folder must be", place.filename().string()));
    }
  }
  syncFolder(staging_->path);
  std::vector<detail::Record::Member> sorted;
  sorted.reserve(members.size());
  for (auto& entry : members) sorted.push_back(std::move(entry.second));
  staging_->claimed.publish(staging_->path, std::move(sorted));
}

}  // namespace penstock
