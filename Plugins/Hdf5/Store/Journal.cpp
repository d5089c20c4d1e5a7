// The file is the encoded fields, then their digest.

#include "Plugins/Hdf5/Store/Journal.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <cereal/types/set.hpp>

#include "Framework/Digest.h"
#include "Framework/Encoding.h"

namespace penstock {

PENSTOCK_MEMBERS(hdf5::Totals, it.hardware, it.rejected, it.links);
PENSTOCK_MEMBERS(hdf5::ChunkStore::Dataset, it.chunks, it.tail, it.zeroChunks);
PENSTOCK_MEMBERS(hdf5::Journal, it.events, it.totals, it.store.chunkBytes, it.store.end, it.store.datasets);

namespace hdf5 {

std::vector<std::filesystem::path> Journal::partsIn(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> parts;
  for (const std::filesystem::path& file : std::filesystem::directory_iterator(folder)) {
    if (std::filesystem::exists(pathFor(file))) parts.push_back(file);
  }
  return parts;
}

Journal Journal::read(const std::filesystem::path& part, const Layout& layout) {
  const File file(pathFor(part), O_RDONLY);
  try {
    const std::string bytes = file.readAll(file.size());
    const std::string_view fields(bytes.data(), bytes.size() - std::min(bytes.size(), sizeof(std::uint64_t)));
    if (bytes.substr(fields.size()) != encode(digestOf(fields))) throw Error("it is damaged");
    auto journal = decode<Journal>(fields);
    if (!journal.store.suits(layout) || journal.totals.links.size() != layout.links.size()) {
      throw Error("it is of another output");
    }
    if (const std::uint64_t size = std::filesystem::file_size(part); size < journal.store.end) {
      throw Error(fmt::format("it lists {} bytes, but its part has only {}", journal.store.end, size));
    }
    return journal;
  } catch (const Error& error) {
    throw Error(fmt::format("cannot go on from '{}': {}. Remove it to have its events made again", file.path().string(),
                            error.what()));
  }
}

std::string Journal::toBytes() const {
  std::string bytes = encode(*this);
  bytes += encode(digestOf(bytes));
  return bytes;
}

}  // namespace hdf5
}  // namespace penstock
