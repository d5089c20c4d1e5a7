#include "Framework/Error.h"

#include <fmt/format.h>

#include <cerrno>

namespace penstock {

void throwFileError(std::string_view action, const std::filesystem::path& path, std::string_view advice) {
  const int cause = errno;
  if (advice.empty() && (cause == ENOSPC || cause == EDQUOT || cause == EFBIG)) {
    advice = "make room and try again. A job goes on with --resume";
  } else if (advice.empty() && (action == "create" || action == "write")) {
    advice = "check that its folder exists and can be written";
  }
  throw Error(fmt::format("cannot {} '{}': {}{}{}", action, path.string(), std::generic_category().message(cause),
                          advice.empty() ? "" : "; ", advice));
}

}  // namespace penstock
