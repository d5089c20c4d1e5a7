// Nothing in a file says that its writer is done. So none is taken to be whole before the end marker: each event is
// taken once all of it is there, and any file may still grow.

#include <map>
#include <set>
#include <thread>

#include "Plugins/Pixel/Raw/FrdStream.h"

namespace penstock::pixel {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view damageMark = "the damage in ";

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
    for (bool isFirst = true; inlet_.isOpen(); isFirst = false) {
      const FollowedFolder::News news = folder_.await();
      hasEnded_ = !news.endMarker.empty();
      if (isFirst) takeWhatIsOwed(news.files);
      for (const fs::path& path : news.files) take(path, [] { return true; });
      if (hasEnded_) return end(news);
    }
  }

 private:
  // It outlasts its file, which may be delivered again.
  struct Progress {
    std::string name;
    std::optional<FrdEvent> latest{};  // that was taken
    bool hasWarned = false;
  };

  // What cannot be read becomes an event that fails, so on_error decides, and a skip is on record.
  template <class Read>
  auto unlessDamaged(Read read) -> decltype(read()) {
    try {
      return read();
    } catch (const Error& error) {
      reportDamage(error.what());
      return {};
    }
  }

  void reportDamage(const std::string& cause) {
    if (!reported_.insert(cause).second) return;
    addFrdEvent(inlet_, {{0, latestHeader_}, nullptr, {}, cause + ". The rest of that file is left out"},
                std::string(damageMark) + cause);
  }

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
    if (hasEnded_) return event;
    if (!findHeader(file, event->end()) && !isAllThere(file, *event)) return std::nullopt;
    // The header may have been half written when it was read.
    const std::optional<FrdEvent> again = findHeader(file, offset);
    return again && again->header == event->header ? event : std::nullopt;
  }

  std::optional<FrdEvent> findFirstEvent(const InputFile& file) const {
    if (!findHeader(file, 0)) return std::nullopt;  // a file header may yet take the place of the zeros
    const std::optional<FrdFileHeader> stated = readFrdFileHeader(file);
    return stated ? findEvent(file, stated->bytes) : std::nullopt;
  }

  template <class Condition>
  void take(const fs::path& path, Condition goesOn) {
    std::shared_ptr<const InputFile> file;
    std::optional<FrdEvent> next = unlessDamaged([&] {
      file = inlet_.isOpen() ? open(path) : nullptr;
      return file ? findFirstEvent(*file) : std::nullopt;
    });
    if (!next) return;
    const std::string origin = originStartingWith(next->header);
    Progress& progress = progress_.try_emplace(origin, Progress{path.filename()}).first->second;
    while (inlet_.isOpen() && goesOn()) {
      if (progress.latest) next = unlessDamaged([&] { return findNextAfter(progress, *file); });
      if (!next) return;
      progress.latest = next;
      latestHeader_ = next->header;
      addFrdEvent(inlet_, {*next, file}, origin);
    }
  }

  std::optional<FrdEvent> findNextAfter(Progress& progress, const InputFile& file) const {
    const fs::path first = file.path().parent_path() / progress.name;
    if (std::error_code unknown;
        first != file.path() && !std::exchange(progress.hasWarned, true) && fs::exists(first, unknown)) {
      job_.log(fmt::format("warning: '{}' begins with the same event as '{}'; what both hold is read only once",
                           file.path().string(), progress.name));
    }
    const FrdEvent& latest = progress.latest.value();
    const std::optional<FrdEvent> again = findHeader(file, latest.payloadAt - sizeof latest.header);
    if (!again) return std::nullopt;
    if (again->header == latest.header) return findEvent(file, latest.end());
    file.fail(latest.payloadAt - sizeof latest.header,
              fmt::format("it begins as '{}' did, but goes on with other events; give each file events of its own",
                          progress.name));
  }

  void takeWhatIsOwed(const std::vector<fs::path>& paths) {
    if (!inlet_.owedOrigin()) return;
    std::multimap<std::string, fs::path> byOrigin;
    for (const fs::path& path : paths) {
      try {
        const std::shared_ptr<const InputFile> file = open(path);
        const std::optional<FrdEvent> first = file ? findFirstEvent(*file) : std::nullopt;
        if (first) byOrigin.emplace(originStartingWith(first->header), path);
      } catch (const Error&) {
        continue;  // it is reported in its turn
      }
    }
    while (const std::optional<std::string> owed = inlet_.owedOrigin()) {
      if (owed->starts_with(damageMark)) reportDamage(owed->substr(damageMark.size()));
      const auto [first, last] = byOrigin.equal_range(*owed);
      for (auto file = first; file != last; ++file) take(file->second, [&] { return inlet_.owedOrigin() == owed; });
      if (inlet_.owedOrigin() == owed) return;  // it is not there, which the inlet reports
    }
  }

  void end(const FollowedFolder::News& news) {
    for (const fs::path& path : news.files) {
      unlessDamaged([&] {
        const std::shared_ptr<const InputFile> file = inlet_.isOpen() ? open(path) : nullptr;
        return file ? indexFrdFile(*file) : std::vector<FrdEvent>{};
      });
    }
    const bool hadFiles = !news.files.empty() || !progress_.empty();
    job_.log(hadFiles ? fmt::format("The input ends with the marker '{}'.", news.endMarker)
                      : fmt::format("warning: the end marker '{}' is there, and no file matches source.path",
                                    news.endMarker));
  }

  FollowedFolder& folder_;
  Inlet& inlet_;
  const JobInfo& job_;
  std::map<std::string, Progress> progress_;  // by origin
  std::set<std::string> reported_;
  FrdEventHeader latestHeader_{};
  std::shared_ptr<int> openFiles_ = std::make_shared<int>();
  bool hasEnded_ = false;
};

}  // namespace

void followFrdFolder(FollowedFolder& folder, Inlet& inlet, const JobInfo& job) {
  FrdFollower(folder, inlet, job).follow();
}

}  // namespace penstock::pixel
