#pragma once

// CMS's raw data as they arrive, in a folder or through a pipe.

#include <fmt/format.h>

#include "Framework/FollowedFolder.h"
#include "Framework/Streaming.h"
#include "Plugins/Pixel/Raw/FrdFile.h"

namespace penstock::pixel {

// The input of each arrival.
struct ArrivedFrdEvent {
  FrdEvent event;
  std::shared_ptr<const InputFile> file;  // open, so that it may be renamed or removed; null for a pipe
  std::vector<std::uint32_t> payload{};   // of a pipe
  std::string damage{};  // if not empty, this stands for what could not be read, and fails as an event does
};

// Data are known by their first event, so a copy, or a file that was renamed, is not read again.
inline std::string originStartingWith(const FrdEventHeader& header) {
  return fmt::format("the data that begin with run {}, block {}, event {} (checksum {:08x})", header.run,
                     header.luminosityBlock, header.event, header.checksum);
}

inline bool addFrdEvent(Inlet& inlet, ArrivedFrdEvent arrived, const std::string& origin) {
  const FrdEventHeader header = arrived.event.header;
  return inlet.add({std::make_shared<ArrivedFrdEvent>(std::move(arrived)), EventId{header.run, header.event},
                    header.luminosityBlock, origin});
}

void followFrdFolder(FollowedFolder& folder, Inlet& inlet, const JobInfo& job);
void readFrdPipe(const std::filesystem::path& path, Inlet& inlet);

}  // namespace penstock::pixel
