#pragma once

#include "Framework/Slot/Workspace.h"

namespace penstock::detail {

// A chain's one transfer out: a kernel that writes the header, and the rows in use, into pinned memory.
void queueDownload(Workspace& space);
// After the callback: makes each event's host products views into that memory.
void publishDownloads(Workspace& space);

}  // namespace penstock::detail
