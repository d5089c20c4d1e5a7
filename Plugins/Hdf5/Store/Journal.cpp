// The file is its heading, the fields in this machine's byte order with a length before each list, and a CRC-32.

#include "Plugins/Hdf5/Store/Journal.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <zlib.h>

#include <utility>

#include "Framework/Error.h"

namespace penstock::hdf5 {
namespace {

constexpr std::string_view journalHeading = "penstock journal 1\n";

std::uint64_t checksumOf(std::string_view bytes, std::uint64_t earlier = 0) {
  return crc32_z(earlier, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

template <class T>
concept PlainBytes = std::has_unique_object_representations_v<T>;

struct Encoder {
  template <class T>
  void operator()(const T& value) {
    if constexpr (PlainBytes<T>) {
      add({reinterpret_cast<const char*>(&value), sizeof value});
    } else if constexpr (requires { value.second; }) {
      (*this)(value.first);
      (*this)(value.second);
    } else {
      (*this)(std::uint64_t{value.size()});
      if constexpr (PlainBytes<typename T::value_type>) {
        add({reinterpret_cast<const char*>(value.data()), value.size() * sizeof value[0]});
      } else {
        for (const auto& element : value) (*this)(element);
      }
    }
  }

  void add(std::string_view bytes) {
    constexpr std::size_t mostGathered = 64 << 10;
    if (gathered.size() + bytes.size() <= mostGathered) {
      gathered += bytes;
    } else {
      flush();
      write(bytes);
    }
  }
  void flush() { write(std::exchange(gathered, {})); }
  void write(std::string_view bytes) {
    file.writeAt(written, std::as_bytes(std::span(bytes)));
    written += bytes.size();
    checksum = checksumOf(bytes, checksum);
  }

  const File& file;
  std::string gathered{};
  std::uint64_t written = 0;
  std::uint64_t checksum = 0;  // of what is written
};

struct Decoder {
  template <class T>
  void operator()(T& value) {
    if constexpr (PlainBytes<T>) {
      take(&value, sizeof value);
    } else if constexpr (requires { typename T::mapped_type; }) {
      for (std::uint64_t entries = length(); entries > 0; --entries) {
        typename T::key_type key;
        (*this)(key);
        (*this)(value[key]);
      }
    } else {
      value.resize(length());
      if constexpr (PlainBytes<typename T::value_type>) {
        take(value.data(), value.size() * sizeof value[0]);
      } else {
        for (auto& element : value) (*this)(element);
      }
    }
  }

  std::uint64_t length() {
    std::uint64_t count = 0;
    take(&count, sizeof count);
    require(count);
    return count;
  }
  void take(void* to, std::size_t count) {
    require(count);
    bytes.remove_prefix(bytes.copy(static_cast<char*>(to), count));
  }
  void require(std::uint64_t count) const {
    if (count > bytes.size()) throw Error("it is cut short");
  }

  std::string_view bytes;
};

void forEachField(auto& journal, auto& state, auto& code) {
  code(journal.identity);
  code(journal.hardware);
  code(journal.events);
  code(journal.rejected);
  code(state.end);
  code(state.chunks);
  code(state.tails);
}

Journal decodeJournal(std::string_view bytes) {
  if (!bytes.starts_with(journalHeading)) throw Error("it is damaged, or from a newer Penstock");
  const std::string_view content = bytes.substr(0, bytes.size() - sizeof(std::uint64_t));
  std::uint64_t checksum = 0;
  Decoder{bytes.substr(content.size())}(checksum);
  if (checksum != checksumOf(content)) throw Error("it is damaged");
  Journal journal;
  Decoder decoder{bytes.substr(journalHeading.size())};
  forEachField(journal, journal.store, decoder);
  return journal;
}

std::filesystem::path journalOf(std::filesystem::path part) { return part += Journal::extension; }

}  // namespace

Journal Journal::read(const std::filesystem::path& part) {
  const File file(journalOf(part), O_RDONLY);
  try {
    Journal journal = decodeJournal(file.readAll());
    if (const std::uint64_t bytes = File(part, O_RDONLY).size(); bytes < journal.store.end) {
      throw Error(fmt::format("it lists {} bytes, but its part has only {}", journal.store.end, bytes));
    }
    return journal;
  } catch (const Error& error) {
    throw Error(fmt::format("cannot go on from '{}': {}. Remove it to have its events made again", file.path().string(),
                            error.what()));
  }
}

void Journal::write(const std::filesystem::path& part, const ChunkStore::State& state) const {
  const File next(journalOf(part) += ".next", O_WRONLY | O_CREAT | O_TRUNC);
  Encoder encoder{next};
  encoder.add(journalHeading);
  forEachField(*this, state, encoder);
  encoder.flush();
  encoder(encoder.checksum);
  encoder.flush();
  next.sync();
  renameDurably(next.path(), journalOf(part));
}

}  // namespace penstock::hdf5
