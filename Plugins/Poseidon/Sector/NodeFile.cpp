#include "Plugins/Poseidon/Sector/NodeFile.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "Framework/Error.h"

namespace penstock::poseidon {
namespace {

constexpr std::size_t pageBytes = 4096;

off_t offsetOfNode(std::uint64_t index) { return static_cast<off_t>(index * sizeof(Node)); }

// Returns the bytes that it could move. If that is not all, errno is the cause, or 0 at the end of the file.
template <class Byte, class Transfer>
std::size_t transferAll(Transfer transfer, int file, std::span<Byte> bytes, off_t offset) {
  std::size_t done = 0;
  while (done < bytes.size()) {
    errno = 0;
    const ssize_t count = transfer(file, &bytes[done], bytes.size() - done, offset + static_cast<off_t>(done));
    if (count <= 0 && errno != EINTR) break;
    if (count > 0) done += static_cast<std::size_t>(count);
  }
  return done;
}

}  // namespace

Descriptor::Descriptor(std::filesystem::path path, int flags)
    : path_(std::move(path)), number_(open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
  if (number_ < 0) fail((flags & O_CREAT) != 0 ? "create" : "open");
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

void Descriptor::flushToDisk() const {
  // Some file systems cannot flush a folder.
  if (fsync(number_) != 0 && errno != EINVAL) fail("write");
}

void Descriptor::fail(std::string_view action) const { throwFileError(action, path_); }

// Without O_NONBLOCK, opening a pipe would wait for its writer.
NodeReader::NodeReader(const std::filesystem::path& path, std::uint64_t nodes) : file_(path, O_RDONLY | O_NONBLOCK) {
  struct stat status {};
  if (fstat(file_.number(), &status) != 0) file_.fail("read");
  if (!S_ISREG(status.st_mode)) throw Error(fmt::format("'{}' is not a plain file", path.string()));
  const auto bytes = static_cast<std::uint64_t>(status.st_size);
  if (status.st_size == offsetOfNode(nodes)) return;
  throw Error(fmt::format("'{}' is too {} at node {}: it has {} bytes, and should have {}{}", path.string(),
                          status.st_size < offsetOfNode(nodes) ? "short, ending" : "long, going on",
                          std::min(nodes, bytes / sizeof(Node)), bytes, offsetOfNode(nodes),
                          nodes > 2 ? "; check the sector's size" : ""));
}

Reading NodeReader::read(std::uint64_t first, std::span<Node> nodes, Reading wanted) const {
  const bool direct = wanted == Reading::Direct && readDirectly(first, nodes);
  // In pieces that are still in the core's cache when they are checked.
  constexpr std::size_t pieceNodes = 4096;
  for (std::size_t start = 0; start < nodes.size(); start += pieceNodes) {
    const std::span<Node> piece = nodes.subspan(start, std::min(pieceNodes, nodes.size() - start));
    if (!direct) readCached(first + start, piece);
    if (const std::optional<std::size_t> index = firstNonCanonical(piece)) {
      throw Error(fmt::format("node {} of '{}' is not canonical: {} is not below the field's modulus",
                              first + start + *index, file_.path().string(), toText(piece[*index])));
    }
  }
  return direct ? Reading::Direct : Reading::Cached;
}

bool NodeReader::readDirectly(std::uint64_t first, std::span<Node> nodes) const {
  const std::span<std::byte> bytes = std::as_writable_bytes(nodes);
  if ((reinterpret_cast<std::uintptr_t>(bytes.data()) | bytes.size() | first * sizeof(Node)) % pageBytes != 0)
    return false;
  if (fcntl(file_.number(), F_SETFL, O_DIRECT) != 0) return false;
  const std::size_t done = transferAll(pread, file_.number(), bytes, offsetOfNode(first));
  fcntl(file_.number(), F_SETFL, 0);
  return done == bytes.size();
}

void NodeReader::readCached(std::uint64_t first, std::span<Node> nodes) const {
  const std::size_t done = transferAll(pread, file_.number(), std::as_writable_bytes(nodes), offsetOfNode(first));
  if (done == nodes.size_bytes()) return;
  if (errno == 0) errno = ENODATA;
  file_.fail(fmt::format("read node {} of", first + done / sizeof(Node)));
}

Node NodeReader::at(std::uint64_t index) const {
  Node node{};
  read(index, {&node, 1});
  return node;
}

NodeWriter::NodeWriter(const std::filesystem::path& path, std::uint64_t nodes)
    : file_(path, O_WRONLY | O_CREAT | O_EXCL) {
  // A file system in memory would stop to allocate every page.
  struct statfs volume {};
  if (fstatfs(file_.number(), &volume) == 0 && volume.f_type == TMPFS_MAGIC) return;
  if (fallocate(file_.number(), 0, 0, offsetOfNode(nodes)) == 0 || errno == EOPNOTSUPP) return;
  const int cause = errno;
  unlink(path.c_str());
  errno = cause;
  file_.fail("make room for");
}

bool NodeWriter::hasItsName() const {
  struct stat own {};
  struct stat named {};
  return fstat(file_.number(), &own) == 0 && stat(file_.path().c_str(), &named) == 0 && own.st_ino == named.st_ino;
}

void NodeWriter::write(std::uint64_t first, std::span<const Node> nodes) const {
  const std::span<const std::byte> bytes = std::as_bytes(nodes);
  if (transferAll(pwrite, file_.number(), bytes, offsetOfNode(first)) < bytes.size()) file_.fail("write");
}

void NodeWriter::startFlush(std::uint64_t first, std::size_t nodes) const {
  sync_file_range(file_.number(), offsetOfNode(first), offsetOfNode(nodes), SYNC_FILE_RANGE_WRITE);
}

}  // namespace penstock::poseidon
