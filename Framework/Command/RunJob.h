#pragma once

#include "Framework/Command.h"

namespace penstock::detail {

// A job as the program runs it: with its summary printed, and stopped by a signal. Throws WorkLeftUndone too.
Summary runAndPrint(JobFile file, JobOptions options);

}  // namespace penstock::detail
