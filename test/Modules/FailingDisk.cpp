// For LD_PRELOAD. It counts the calls that change files. At call number DISK_KILL_AT the process is killed, and from
// DISK_FULL_AT on the disk is full; either way, the write that it strikes is cut short. DISK_DELAY_US slows each write.
// DISK_TERMINATE_AT raises SIGTERM, and counts only ftruncate, which an output first calls for its first event.
// DISK_KILL_AFTER_US kills the process that long after the first call. DISK_READ_DELAY_US slows each read.

#include <dlfcn.h>
#include <sys/types.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <ctime>

namespace {

long setting(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::atol(text) : 0;
}

std::atomic<long> calls;

void killAfter(long microseconds) {
  constexpr long million = 1'000'000;
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGKILL;
  const itimerspec once{{}, {microseconds / million, microseconds % million * 1000}};
  timer_t timer{};
  if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0 || timer_settime(timer, 0, &once, nullptr) != 0) std::abort();
}

struct Call {
  Call() {
    if (number == 1 && setting("DISK_KILL_AFTER_US") > 0) killAfter(setting("DISK_KILL_AFTER_US"));
  }

  long number = ++calls;
  bool kills = number == setting("DISK_KILL_AT");
  bool fills = number == setting("DISK_FULL_AT");
  bool findsDiskFull = setting("DISK_FULL_AT") > 0 && number > setting("DISK_FULL_AT");
};

template <class Result, class... Arguments>
Result callReal(const char* name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
}

int noSpace() {
  errno = ENOSPC;
  return -1;
}

template <class... Arguments>
int change(const char* name, bool needsSpace, Arguments... arguments) {
  const Call call;
  if (call.kills) std::raise(SIGKILL);
  return needsSpace && (call.fills || call.findsDiskFull) ? noSpace() : callReal<int>(name, arguments...);
}

}  // namespace

// Under other names, so that the C library's declarations do not matter.
ssize_t failingWrite(int file, const void* bytes, size_t count, off_t address) asm("pwrite");
ssize_t slowRead(int file, void* bytes, size_t count, off_t address) asm("pread");
int failingSync(int file) asm("fsync");
int failingTruncate(int file, off_t bytes) asm("ftruncate");
int failingRename(const char* from, const char* to) asm("rename");
int failingRemove(const char* path) asm("remove");

ssize_t failingWrite(int file, const void* bytes, size_t count, off_t address) {
  const Call call;
  const timespec delay{0, setting("DISK_DELAY_US") * 1000};
  nanosleep(&delay, nullptr);
  if (call.findsDiskFull) return noSpace();
  const auto written = callReal<ssize_t>("pwrite", file, bytes, call.kills || call.fills ? count / 2 : count, address);
  if (call.kills) std::raise(SIGKILL);
  return written;
}

ssize_t slowRead(int file, void* bytes, size_t count, off_t address) {
  const timespec delay{0, setting("DISK_READ_DELAY_US") * 1000};
  if (delay.tv_nsec > 0) nanosleep(&delay, nullptr);
  return callReal<ssize_t>("pread", file, bytes, count, address);
}

int failingSync(int file) { return change("fsync", true, file); }
int failingTruncate(int file, off_t bytes) {
  static std::atomic<long> truncations;
  if (++truncations == setting("DISK_TERMINATE_AT")) std::raise(SIGTERM);
  return change("ftruncate", false, file, bytes);
}
int failingRename(const char* from, const char* to) { return change("rename", true, from, to); }
int failingRemove(const char* path) { return change("remove", false, path); }
