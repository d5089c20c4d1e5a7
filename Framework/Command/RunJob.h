#pragma once

#include "Framework/Command.h"

namespace penstock::detail {

// A job as the program runs it: with its log and summary printed, and stopped by a signal. Throws WorkLeftUndone too.
Summary runAndPrint(JobFile file, const std::filesystem::path& summaryPath, const std::filesystem::path& tracePath);

}  // namespace penstock::detail
