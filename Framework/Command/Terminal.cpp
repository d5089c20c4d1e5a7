#include "Framework/Command/Terminal.h"

#include <fmt/format.h>
#include <unistd.h>

#include <mutex>

namespace penstock {
namespace {

std::mutex terminalMutex;
bool barIsShown = false;

void replaceBar(std::string_view text, bool isBar) {
  const std::scoped_lock lock(terminalMutex);
  const std::string line = fmt::format("{}{}", barIsShown ? "\r\033[K" : "", text);
  std::fwrite(line.data(), 1, line.size(), stderr);
  barIsShown = isBar;
}

}  // namespace

void printMessage(std::string_view message) { replaceBar(fmt::format("{}\n", message), false); }

void drawProgress(const Progress& progress) {
  constexpr int width = 30;
  if (isatty(STDERR_FILENO) != 1) return;
  const int filled = static_cast<int>(progress.share * width);
  replaceBar(
      fmt::format("[{:=<{}}{:{}}] {:3.0f}%  {} events  {:.0f}/s", "", filled, "", width - filled, 100 * progress.share,
                  progress.events, static_cast<double>(progress.events) / progress.seconds),
      true);
}

void eraseProgress() { replaceBar("", false); }

}  // namespace penstock
