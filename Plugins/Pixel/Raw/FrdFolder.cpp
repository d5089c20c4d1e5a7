// Nothing in a file says that its writer is done. So none is taken to be whole before the end marker: each event is
// taken once all of it is there, and any file may still grow.

#include <algorithm>
#include <map>
#include <thread>

#include "Plugins/Pixel/Raw/FrdStream.h"

namespace penstock::pixel {
namespace {

namespace fs = std::filesystem;

// A writer that sets a file's size first leaves zeros where it has not been yet.
std::optional<FrdEvent> findHeader(const InputFile& file, std::uint64_t offset) {
  if (offset + sizeof(FrdEventHeader) > file.size()) return std::nullopt;
  const FrdEvent event{offset + sizeof(FrdEventHeader), file.read<FrdEventHeader>(offset, "an event's header")};
  return event.header.version != 0 ? std::optional(event) : std::nullopt;
}

bool isAllThere(const InputFile& file, const FrdEvent& event) {
  if (event.header.payloadBytes == 0) return event.end() == file.size();
  const auto payload = file.readArray<std::uint32_t>(event.payloadAt, event.header.payloadBytes / 4, "a payload");
  return frdChecksumOf(payload) == event.header.checksum;
}

class FrdFollower {
 public:
  FrdFollower(FollowedFolder& folder, Inlet& inlet, const JobInfo& job) : folder_(folder), inlet_(inlet), job_(job) {}

  void follow() {
    FollowedFolder::News news = folder_.await();
    hasEnded_ = news.hasEnded;
    takeWhatIsOwed(news.files);
    while (inlet_.isOpen()) {
      for (const fs::path& path : news.files) take(path, [] { return true; });
      if (hasEnded_) return requireWhole(news.files);
      if (news.isFromListing) forgetRemoved();
      news = folder_.await();
      hasEnded_ = news.hasEnded;
    }
  }

 private:
  struct Progress {
    std::vector<fs::path> paths;       // with those of its copies, and those that it had before
    std::optional<FrdEvent> latest{};  // that was taken
    bool wasMissing = false;
  };

  // Null if it has gone. Only so many are open at once, since each stays so until its events are done.
  std::shared_ptr<const InputFile> open(const fs::path& path) {
    constexpr long mostOpen = 256;
    while (openFiles_.use_count() > mostOpen && inlet_.isOpen())
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    try {
      return {new InputFile(path, frdKind), [count = openFiles_](const InputFile* file) { delete file; }};
    } catch (const Error&) {
      if (std::error_code unknown; fs::is_regular_file(path, unknown)) throw;
      return nullptr;
    }
  }

  // The event at that offset, if it is written.
  std::optional<FrdEvent> findEvent(const InputFile& file, std::uint64_t offset) const {
    const std::optional<FrdEvent> event = findHeader(file, offset);
    if (!event) return std::nullopt;
    event->checkHeader(file.path());
    if (event->end() > file.size()) return std::nullopt;
    return hasEnded_ || findHeader(file, event->end()) || isAllThere(file, *event) ? event : std::nullopt;
  }

  std::optional<FrdEvent> findFirstEvent(const InputFile& file) const {
    const std::optional<FrdFileHeader> stated = readFrdFileHeader(file);
    return stated ? findEvent(file, stated->bytes) : std::nullopt;
  }

  template <class Condition>
  void take(const fs::path& path, Condition goesOn) {
    const std::shared_ptr<const InputFile> file = inlet_.isOpen() ? open(path) : nullptr;
    std::optional<FrdEvent> next = file ? findFirstEvent(*file) : std::nullopt;
    if (!next) return;
    const std::string origin = originStartingWith(next->header);
    Progress& progress = progress_.try_emplace(origin, Progress{{path}}).first->second;
    if (progress.latest) next = findNextAfter(progress, *file);
    for (; next && inlet_.isOpen() && goesOn(); next = findEvent(*file, next->end())) {
      progress.latest = next;
      addFrdEvent(inlet_, {*next, file}, origin);
    }
  }

  std::optional<FrdEvent> findNextAfter(Progress& progress, const InputFile& file) const {
    const std::string first = progress.paths.front();
    if (std::ranges::count(progress.paths, file.path()) == 0) {
      progress.paths.push_back(file.path());
      if (std::error_code unknown; fs::exists(first, unknown)) {
        job_.log(fmt::format("warning: '{}' begins with the same event as '{}'; what both hold is read only once",
                             file.path().string(), first));
      }
    }
    const FrdEvent& latest = progress.latest.value();
    const std::optional<FrdEvent> again = findHeader(file, latest.payloadAt - sizeof latest.header);
    if (!again) return std::nullopt;
    if (again->header == latest.header) return findEvent(file, latest.end());
    file.fail(
        latest.payloadAt - sizeof latest.header,
        fmt::format("it begins as '{}' did, but goes on with other events; give each file events of its own", first));
  }

  void takeWhatIsOwed(const std::vector<fs::path>& paths) {
    if (!inlet_.owedOrigin()) return;
    std::multimap<std::string, fs::path> byOrigin;
    for (const fs::path& path : paths) {
      const std::shared_ptr<const InputFile> file = open(path);
      const std::optional<FrdEvent> first = file ? findFirstEvent(*file) : std::nullopt;
      if (first) byOrigin.emplace(originStartingWith(first->header), path);
    }
    while (const std::optional<std::string> owed = inlet_.owedOrigin()) {
      const auto [first, end] = byOrigin.equal_range(*owed);
      for (auto file = first; file != end; ++file) take(file->second, [&] { return inlet_.owedOrigin() == owed; });
      if (inlet_.owedOrigin() == owed) return;  // it is not there, which the inlet reports
    }
  }

  // One listing may miss a file that is being renamed.
  void forgetRemoved() {
    for (auto entry = progress_.begin(); entry != progress_.end();) {
      const bool isMissing =
          std::ranges::none_of(entry->second.paths, [&](const fs::path& path) { return folder_.holds(path); });
      entry =
          std::exchange(entry->second.wasMissing, isMissing) && isMissing ? progress_.erase(entry) : std::next(entry);
    }
  }

  void requireWhole(const std::vector<fs::path>& paths) {
    for (const fs::path& path : paths) {
      if (const auto file = inlet_.isOpen() ? open(path) : nullptr) indexFrdFile(*file);
    }
    if (paths.empty() && progress_.empty())
      job_.log("warning: the end marker is there, and no file matches source.path");
  }

  FollowedFolder& folder_;
  Inlet& inlet_;
  const JobInfo& job_;
  std::map<std::string, Progress> progress_;  // by origin
  std::shared_ptr<int> openFiles_ = std::make_shared<int>();
  bool hasEnded_ = false;
};

}  // namespace

void followFrdFolder(FollowedFolder& folder, Inlet& inlet, const JobInfo& job) {
  FrdFollower(folder, inlet, job).follow();
}

}  // namespace penstock::pixel
