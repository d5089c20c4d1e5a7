#include "Plugins/Root/File/Library.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <array>
#include <csignal>

namespace penstock::root {
namespace {

// It is found at once, since a relative path would not survive a change of directory.
const std::filesystem::path libraryPath = [] {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&library), &self);
  std::error_code unknown;  // loading then fails, and says so
  return std::filesystem::absolute(self.dli_fname, unknown).parent_path() / "../libPenstockRootLibrary.so";
}();

// ROOT takes a dozen signals as it is loaded, before it can be told not to.
class SignalsPutBack {
 public:
  SignalsPutBack() {
    for (int signal = 1; signal < NSIG; ++signal) sigaction(signal, nullptr, &actions_[signal]);
  }
  SignalsPutBack(const SignalsPutBack&) = delete;
  SignalsPutBack& operator=(const SignalsPutBack&) = delete;
  ~SignalsPutBack() {
    for (int signal = 1; signal < NSIG; ++signal) {
      // ROOT leaves these alone, and another thread may have set them meanwhile.
      if (signal == SIGINT || signal == SIGTERM || signal == SIGHUP) continue;
      struct sigaction now {};
      sigaction(signal, nullptr, &now);
      if (now.sa_handler != actions_[signal].sa_handler) sigaction(signal, &actions_[signal], nullptr);
    }
  }

 private:
  std::array<struct sigaction, NSIG> actions_{};
};

// It is never closed.
const Library& loadLibrary() {
  const SignalsPutBack signals;
  void* loaded = dlopen(libraryPath.c_str(), RTLD_NOW);
  void* start = loaded != nullptr ? dlsym(loaded, "penstockStartRoot") : nullptr;
  if (start == nullptr) {
    throw Error(fmt::format("cannot load ROOT: {}; use the environment that Penstock was built in", dlerror()));
  }
  return *reinterpret_cast<decltype(&penstockStartRoot)>(start)();
}

}  // namespace

const Library& library() {
  static const Library& loaded = loadLibrary();
  return loaded;
}

}  // namespace penstock::root
