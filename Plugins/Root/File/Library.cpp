#include "Plugins/Root/File/Library.h"

#include <array>
#include <csignal>

#include "Framework/SideLibrary.h"

namespace penstock::root {
namespace {

const SideLibrary rootLibrary("libPenstockRootLibrary.so", "for ROOT, use the environment that Penstock was built in");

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

const Library& loadLibrary() {
  const SignalsPutBack signals;
  return *rootLibrary.load<decltype(penstockStartRoot)>("penstockStartRoot")();
}

}  // namespace

const Library& library() {
  static const Library& loaded = loadLibrary();
  return loaded;
}

}  // namespace penstock::root
