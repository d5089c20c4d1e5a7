#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "Plugins/Pixel/Raw/FrdStream.h"

namespace penstock::pixel {
namespace {

// It reads no further than it is asked to, so what it leaves in a named pipe is there for the next reader.
class Pipe {
 public:
  Pipe(const std::filesystem::path& path, const Inlet& inlet) : file_(path, O_RDONLY | O_NONBLOCK), inlet_(inlet) {
    constexpr int bufferBytes = 1 << 20;
    fcntl(file_.descriptor(), F_SETPIPE_SZ, bufferBytes);
  }

  std::uint64_t offset() const { return offset_; }

  // False if the job is ending, or if the pipe ends where `mayEnd` allows that.
  bool read(std::span<std::byte> bytes, bool mayEnd) {
    constexpr int millisecondsBetweenLooks = 50;
    pollfd ready{file_.descriptor(), POLLIN, 0};
    for (std::size_t done = 0; done < bytes.size();) {
      const ssize_t count = ::read(file_.descriptor(), bytes.data() + done, bytes.size() - done);
      if (count > 0) {
        done += static_cast<std::size_t>(count);
        offset_ += static_cast<std::uint64_t>(count);
        continue;
      }
      if (count < 0 && errno != EAGAIN && errno != EINTR) throwFileError("read", file_.path());
      if (!inlet_.isOpen()) return false;
      // A named pipe also reads as ended until its writer has come.
      if (count == 0 && (offset_ > 0 || ready.revents != 0)) {
        if (mayEnd && done == 0) return false;
        failAt(file_.path(), offset_, "the data end within an event; was their writer stopped?");
      }
      poll(&ready, 1, millisecondsBetweenLooks);
    }
    return true;
  }

 private:
  File file_;
  const Inlet& inlet_;
  std::uint64_t offset_ = 0;
};

}  // namespace

// Files may follow one another, as from cat. Each file header, and each change of block, begins an origin.
void readFrdPipe(const std::filesystem::path& path, Inlet& inlet) {
  Pipe pipe(path, inlet);
  std::string origin;
  FrdEventHeader previous{};
  std::uint64_t stillStated = 0;
  const auto requireStatedEvents = [&] {
    if (stillStated == 0) return;
    failAt(path, pipe.offset(),
           fmt::format("expected {} more events, as the file header states; is it truncated?", stillStated));
  };
  std::array<char, FrdFileHeader::mostBytes> start{};
  const std::span startBytes = std::as_writable_bytes(std::span(start));
  while (pipe.read(startBytes.first(sizeof previous), true)) {
    std::optional<FrdFileHeader> stated = FrdFileHeader::parse({start.data(), sizeof previous}, path);
    if (!stated && !pipe.read(startBytes.subspan(sizeof previous), false)) return;
    if (!stated) stated = FrdFileHeader::parse({start.data(), start.size()}, path);
    if (stated.value().bytes > 0) {
      requireStatedEvents();
      stillStated = stated->events;
      origin.clear();
      continue;
    }
    ArrivedFrdEvent arrived{{pipe.offset(), {}}, nullptr};
    FrdEventHeader& header = arrived.event.header;
    std::memcpy(&header, start.data(), sizeof header);
    arrived.event.checkHeader(path);
    arrived.payload.resize(header.payloadBytes / sizeof(std::uint32_t));
    if (!pipe.read(std::as_writable_bytes(std::span(arrived.payload)), false)) return;
    if (origin.empty() || header.run != previous.run || header.luminosityBlock != previous.luminosityBlock) {
      origin = originStartingWith(header);
    }
    previous = header;
    if (stillStated > 0) --stillStated;
    if (!addFrdEvent(inlet, std::move(arrived), origin)) return;
  }
  if (inlet.isOpen()) requireStatedEvents();
}

}  // namespace penstock::pixel
