#include "Plugins/Pixel/Raw/RawFile.h"

#include <fmt/format.h>

#include <array>

#include "Framework/Parallel.h"
#include "Plugins/Pixel/Digis/Formulas.h"

namespace penstock::pixel {
namespace {

constexpr std::uint32_t greatestFed = 4096;
constexpr std::uint64_t wordBytes = 4;

// The walk cannot be shared among threads, but reading for it can. What another core has read is slow to reach, so each
// reader also notes the words that the walk will probably ask for.
class ReadAhead {
 public:
  explicit ReadAhead(const InputFile& file)
      : file_(&file), room_(std::min(file.size() / wordBytes, mostPieces * pieceWords)) {}

  // The offsets must rise.
  std::uint32_t operator()(std::uint64_t offset, std::string_view what) {
    if (offset - start_ >= window_.size_bytes()) moveTo(offset, what);
    const std::uint64_t place = (offset - start_) / wordBytes;
    Notes& notes = notes_[place / pieceWords];
    while (notes.next < notes.words.size() && notes.words[notes.next].place < place % pieceWords) ++notes.next;
    const bool isNoted = notes.next < notes.words.size() && notes.words[notes.next].place == place % pieceWords;
    return isNoted ? notes.words[notes.next].word : window_[place];
  }

 private:
  static constexpr std::uint64_t pieceWords = 128 << 10;
  static constexpr std::uint64_t mostPieces = 32;

  struct alignas(64) Notes {
    struct Word {
      std::uint32_t place;  // in its piece
      std::uint32_t word;
    };
    std::vector<Word> words;
    std::size_t next = 0;

    // A wrong guess only costs time.
    void takeFrom(std::span<const std::uint32_t> piece) {
      words.clear();
      next = 0;
      for (std::uint32_t place = 0; place + 3 < piece.size(); ++place) {
        const std::uint32_t length = piece[place + 1];
        if (piece[place] > greatestFed || length % 8 != 0 || !isFedHeader(piece[place + 3])) continue;
        words.insert(words.end(), {{place, piece[place]}, {place + 1, length}});
        place += 1 + length / wordBytes;
      }
    }
  };

  void moveTo(std::uint64_t offset, std::string_view what) {
    file_->require(offset, wordBytes, what);
    start_ = offset;
    window_ = {room_.word, std::min(room_.size, (file_->size() - offset) / wordBytes)};
    parallelFor((window_.size() + pieceWords - 1) / pieceWords, [&](std::size_t number) {
      const std::span rest = window_.subspan(number * pieceWords);
      const std::span piece = rest.first(std::min(rest.size(), pieceWords));
      file_->readInto(offset + number * pieceWords * wordBytes, std::as_writable_bytes(piece), what);
      notes_[number].takeFrom(piece);
    });
  }

  const InputFile* file_;
  Buffer<RawWords> room_;
  std::uint64_t start_ = 0;
  std::span<std::uint32_t> window_;
  std::array<Notes, mostPieces> notes_;
};

}  // namespace

// Returns where the event ends.
template <class WordAt, class OnFragment>
std::uint64_t RawFile::walk(const InputFile& file, std::uint64_t event, WordAt wordAt, OnFragment onFragment) const {
  const std::uint64_t start = starts_[event];
  const std::uint32_t fragments = wordAt(start, "an event's number of fragments");
  if (fragments > 4 * greatestFed) {
    file.fail(start, fmt::format("expected event {} to have at most {} fragments, not {}; is this a raw.bin?", event,
                                 4 * greatestFed, fragments));
  }
  std::uint64_t offset = start + wordBytes;
  for (std::uint32_t fragment = 0; fragment < fragments; ++fragment) {
    const std::uint32_t fed = wordAt(offset, "a FED id");
    if (fed > greatestFed) {
      file.fail(offset, fmt::format("expected a FED id of at most {} in event {}, not {}", greatestFed, event, fed));
    }
    const std::uint32_t length = wordAt(offset + wordBytes, "a fragment's length");
    const std::uint64_t data = offset + 2 * wordBytes;
    const auto refuse = [&](const std::string& expected) {
      file.fail(offset + wordBytes,
                fmt::format("FED {} of event {} claims {} bytes; expected {}", fed, event, length, expected));
    };
    if (length > file.size() - data)
      refuse(fmt::format("at most the {} left in the file. Is it truncated?", file.size() - data));
    if (length % 8 != 0) refuse("a multiple of 8");
    if (data + length - start > mostEventBytes) refuse("an event of at most 1 GiB in all");
    onFragment(fed, data - start, length);
    offset = data + length;
  }
  return offset;
}

RawFile::RawFile(const std::filesystem::path& path) : path_(path) {
  const InputFile file(path);
  if (file.size() == 0) file.fail(0, "expected at least one event, but the file is empty");
  ReadAhead reader(file);
  while (starts_.back() < file.size()) starts_.push_back(walk(file, events(), std::ref(reader), [](auto...) {}));
}

void RawFile::read(std::uint64_t event, const View<RawWords>& words, Buffer<Fragments>& fragments) const {
  const InputFile file(path_);
  const std::uint64_t start = starts_[event];
  const std::uint64_t end = starts_[event + 1];
  const auto changed = [&] { file.fail(start, fmt::format("expected event {} as it was when the job began", event)); };
  file.readInto(start, std::as_writable_bytes(std::span(words.word, words.size)), "an event");
  const auto wordAt = [&](std::uint64_t offset, std::string_view /*what*/) {
    if (offset >= end) changed();
    return words.word[(offset - start) / wordBytes];
  };
  fragments.resize(0);
  const auto addFragment = [&](std::uint32_t fed, std::uint64_t offset, std::uint32_t length) {
    const std::size_t row = fragments.append();
    fragments.fed[row] = static_cast<std::uint16_t>(fed);
    fragments.first_word[row] = static_cast<std::uint32_t>(offset / wordBytes);
    fragments.words[row] = length / wordBytes;
  };
  if (walk(file, event, wordAt, addFragment) != end) changed();
}

}  // namespace penstock::pixel
