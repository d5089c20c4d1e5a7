// Each task makes a symbolic link that is named after it and holds its errand: even on NFS that is one step, which
// fails if the name is taken. Task 0 reads them all and adds an answer to each, and each task removes its own.

#include "Framework/Run/RollCall.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <map>
#include <optional>
#include <sstream>
#include <thread>
#include <vector>

#include "Framework/Digest.h"
#include "Framework/Error.h"

namespace penstock::detail {
namespace {

namespace fs = std::filesystem;

struct MeetingEntry {
  Errand errand;
  std::optional<PlaceInJob> answer;

  std::string text() const {
    const std::string asked = fmt::format("{} {}", errand.job, errand.devices);
    return answer ? fmt::format("{} {} {} {:d}", asked, answer->index, answer->count, answer->allHaveSameDevices)
                  : asked;
  }
};

class Meeting {
 public:
  Meeting(const fs::path& parent, TaskPlace place, double seconds)
      : folder_(parent / fmt::format(".penstock-tasks-{:016x}", digestOf(place.launch, place.tasks))),
        place_(std::move(place)),
        seconds_(seconds) {}
  Meeting(const Meeting&) = delete;
  Meeting& operator=(const Meeting&) = delete;

  // The folder goes with the last link.
  ~Meeting() {
    std::error_code ignored;
    fs::remove(linkOf(place_.task), ignored);
    fs::remove(folder_, ignored);
  }

  PlaceInJob call(Errand errand) const {
    waitUntil([&] { return tryToSign({errand, {}}); });
    if (place_.task == 0) answerAll();
    std::optional<PlaceInJob> answer;
    waitUntil([&] {
      const std::optional<MeetingEntry> own = read(place_.task);
      if (own && own->errand.job == errand.job) answer = own->answer;
      return answer.has_value();
    });
    return answer.value();
  }

 private:
  fs::path linkOf(unsigned task) const { return folder_ / std::to_string(task); }

  [[noreturn]] void refuse(const std::string& cause) const {
    throw UsageError(fmt::format(
        "this is task {} of {}, which meet in '{}' to share their work, but {}.\n"
        "  If they all run this job, give each its part with --shard TASK/{}. To run the whole job in this task, give "
        "--shard 0/1",
        place_.task, place_.tasks, folder_.parent_path().string(), cause, place_.tasks));
  }

  template <class Condition>
  void waitUntil(Condition isMet) const {
    using Seconds = std::chrono::duration<double>;
    for (;;) {
      std::error_code absent;
      const fs::directory_iterator opened(folder_, absent);  // makes NFS forget what it has cached of the folder
      if (isMet()) return;
      const Seconds waited = std::chrono::steady_clock::now() - start_;
      if (waited.count() > seconds_)
        refuse(fmt::format("not all came within {} s (PENSTOCK_ROLL_CALL_SECONDS)", seconds_));
      std::this_thread::sleep_for(std::clamp(waited / 8, Seconds(0.005), Seconds(0.5)));
    }
  }

  // False while another process of this task is signed in, or if the folder has just been removed.
  bool tryToSign(const MeetingEntry& entry) const {
    std::error_code error;
    fs::create_directory(folder_, error);
    if (!error) fs::create_symlink(entry.text(), linkOf(place_.task), error);
    if (!error) return true;
    if (error.value() == EEXIST || error.value() == ENOENT || error.value() == ESTALE) return false;
    refuse("no link can be made there: " + error.message());
  }

  std::optional<MeetingEntry> read(unsigned task) const {
    std::error_code absent;
    std::istringstream text(fs::read_symlink(linkOf(task), absent).string());
    MeetingEntry entry;
    if (!(text >> entry.errand.job >> entry.errand.devices)) return std::nullopt;
    if (PlaceInJob answer; text >> answer.index >> answer.count >> answer.allHaveSameDevices) entry.answer = answer;
    return entry;
  }

  // Up to the first task that is missing.
  std::vector<Errand> readErrands() const {
    std::vector<Errand> errands;
    for (unsigned task = 0; task < place_.tasks; ++task) {
      const std::optional<MeetingEntry> entry = read(task);
      if (!entry || entry->answer) break;
      errands.push_back(entry->errand);
    }
    return errands;
  }

  void answerAll() const {
    std::vector<Errand> errands;
    waitUntil([&] {
      errands = readErrands();
      return errands.size() == place_.tasks;
    });
    const bool haveSameDevices = std::ranges::count(errands, errands[0].devices, &Errand::devices) == place_.tasks;
    std::map<std::uint64_t, PlaceInJob> nextOfJob;
    for (const Errand& errand : errands)
      ++nextOfJob.try_emplace(errand.job, PlaceInJob{0, 0, haveSameDevices}).first->second.count;
    for (unsigned task = 0; task < place_.tasks; ++task) {
      PlaceInJob& next = nextOfJob[errands[task].job];
      fs::create_symlink(MeetingEntry{errands[task], next}.text(), folder_ / "answer");
      fs::rename(folder_ / "answer", linkOf(task));
      ++next.index;
    }
    // The link of a task that has died must not count as a promise to do its part.
    for (unsigned task = 1; task < place_.tasks; ++task)
      waitUntil([&] { return !read(task).value_or(MeetingEntry{}).answer; });
  }

  fs::path folder_;
  TaskPlace place_;
  double seconds_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace

PlaceInJob callRoll(const fs::path& parent, const TaskPlace& place, Errand errand, double seconds) {
  return Meeting(parent, place, seconds).call(errand);
}

}  // namespace penstock::detail
