#include "Framework/Digest.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "Framework/File.h"
#include "Framework/Parallel.h"

namespace penstock {

std::uint64_t digestOf(std::span<const std::byte> bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

// The sizes are part of the fingerprint's definition: changing one would disown every stored record.
std::string fingerprintOf(const std::filesystem::path& path) {
  constexpr std::uint64_t stretchBytes = 16 << 20;  // for one thread
  constexpr std::uint64_t pieceBytes = 256 << 10;   // stays in the cache
  const File file(path, O_RDONLY);
  const std::uint64_t size = file.size();
  std::vector<std::uint64_t> digests((size + stretchBytes - 1) / stretchBytes);
  parallelFor(digests.size(), [&](std::size_t stretch) {
    const auto memory = std::make_unique_for_overwrite<std::byte[]>(pieceBytes);
    const std::uint64_t end = std::min(size, (stretch + 1) * stretchBytes);
    for (std::uint64_t start = stretch * stretchBytes; start < end; start += pieceBytes) {
      const std::span piece(memory.get(), std::min(pieceBytes, end - start));
      file.readAt(start, piece);
      digests[stretch] = digestOf(piece, digests[stretch]);
    }
  });
  return fmt::format("{} bytes, digest {:016x}", size, digestOf(std::as_bytes(std::span(digests))));
}

}  // namespace penstock
