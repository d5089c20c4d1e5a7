#include "Plugins/Spectro/Frames/Origin.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>

#include "Framework/Digest.h"
#include "Framework/Encoding.h"
#include "Plugins/Spectro/Fits/FitsReader.h"

namespace penstock {
PENSTOCK_MEMBERS(spectro::ImageOrigin, it.name, it.keys, it.files);
}  // namespace penstock

namespace penstock::spectro {
namespace {

constexpr std::string_view originPrefix = "HISTORY penstock ";
constexpr const char* lastHduKeyword = "LASTHDU";

std::vector<std::string> originCards(const std::string& text) {
  constexpr std::size_t width = FLEN_CARD - 1 - originPrefix.size();
  std::vector<std::string> cards;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    for (std::size_t start = 0; start < line.size(); start += width) {
      std::string& card = cards.emplace_back(std::string(originPrefix) + line.substr(start, width));
      card.erase(card.find_last_not_of(' ') + 1);
    }
  }
  return cards;
}

Provenance provenanceIn(const std::vector<std::string>& cards) {
  Provenance made;
  for (const std::string& card : cards) {
    if (card.starts_with(originPrefix)) made.identity += card.substr(originPrefix.size()) + '\n';
  }
  return made;
}

}  // namespace

std::string ImageOrigin::text() const {
  std::string lines = keys;
  for (const auto& [role, path] : files) lines += fmt::format("{} = {}\n", role, fingerprintOf(path));
  return lines;
}

bool ImageOrigin::isReadable() const {
  return std::ranges::all_of(files, [](const auto& file) {
    return access(file.second.c_str(), R_OK) == 0 && std::filesystem::is_regular_file(file.second);
  });
}

std::vector<char> encodeOrigins(const std::vector<ImageOrigin>& origins) {
  const std::string bytes = encode(origins);
  return {bytes.begin(), bytes.end()};
}

std::vector<ImageOrigin> decodeOrigins(std::span<const char> table) {
  return decode<std::vector<ImageOrigin>>({table.data(), table.size()});
}

void addOrigin(FitsWriter& writer, const std::string& text) { writer.addCards(originCards(text)); }

void markLastHdu(FitsWriter& writer) { writer.addKeyword(lastHduKeyword, "yes"); }

std::optional<std::string> whyNotMadeFrom(const std::filesystem::path& path, const ImageOrigin& image,
                                          const std::string& method, const JobInfo& job) {
  try {
    FitsReader file(path, &job);
    file.select(file.names().at(0));
    const Provenance made = provenanceIn(file.cards());
    if (made.identity.empty()) return "it does not say what made it";
    // Cards that the image brought along stand before the file's own.
    const Provenance wanted = provenanceIn(originCards(image.text() + method));
    if (!made.identity.ends_with(wanted.identity)) return made.differenceFrom(wanted);
    file.select(file.names().back());
    if (file.text(lastHduKeyword) && file.isIntact()) return std::nullopt;
    return "it has been changed or cut since it was written";
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace penstock::spectro
