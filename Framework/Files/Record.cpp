#include "Framework/Files/Record.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <sstream>

#include "Framework/Error.h"
#include "Framework/File.h"
#include "Framework/Support/Json.h"

namespace penstock {

std::string firstDifferentLine(const std::string& left, const std::string& leftName, const std::string& right,
                               const std::string& rightName) {
  std::istringstream leftLines(left);
  std::istringstream rightLines(right);
  const auto next = [](std::istream& lines) {
    std::string line;
    return std::getline(lines, line) ? line : "(nothing more)";
  };
  while (leftLines || rightLines) {
    const std::string leftLine = next(leftLines);
    const std::string rightLine = next(rightLines);
    if (leftLine != rightLine) return fmt::format("\n  {}: {}\n  {}: {}\n", leftName, leftLine, rightName, rightLine);
  }
  return "\n";
}

std::optional<std::string> Provenance::differenceFrom(const Provenance& wanted) const {
  const auto textOf = [](const Provenance& made) {
    return fmt::format("shard {}/{}\n{}", made.shard, made.shards, made.identity);
  };
  if (textOf(*this) == textOf(wanted)) return std::nullopt;
  std::string lines = firstDifferentLine(textOf(*this), "it had", textOf(wanted), "now");
  lines.pop_back();
  return "it is from other parameters, another input or another build:" + lines;
}

namespace detail {

std::filesystem::path Record::pathFor(const std::filesystem::path& output) {
  return output.parent_path() / fmt::format(".{}.penstock", output.filename().string());
}

std::optional<Record> Record::read(const std::filesystem::path& path) {
  constexpr std::uint64_t mostBytes = std::uint64_t{1} << 30;
  try {
    const Json root = parseShallowJson(File(path, O_RDONLY).readAll(mostBytes));
    Record record{root.at("kind"), {root.at("identity"), root.at("shard"), root.at("shards")}, {}, root.at("replaced")};
    for (const auto& file : root.at("files")) {
      record.members.push_back({file.at("name"), file.at("contents"), file.at("head"), file.at("tail")});
      // --overwrite removes these, so none may lead out of the folder.
      const std::string& name = record.members.back().name;
      if (name.find('/') != std::string::npos || name == "." || name == "..") return std::nullopt;
    }
    const bool isSound = root.at("format") == formatVersion && record.provenance.shard < record.provenance.shards;
    return isSound ? std::optional(std::move(record)) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

void Record::write(const std::filesystem::path& path) const {
  Json files = Json::array();
  for (const auto& [name, fingerprint, head, tail] : members) {
    files.push_back({{"name", name}, {"contents", fingerprint}, {"head", head}, {"tail", tail}});
  }
  const Json root{{"format", formatVersion},   {"kind", kind},
                  {"shard", provenance.shard}, {"shards", provenance.shards},
                  {"files", std::move(files)}, {"identity", provenance.identity},
                  {"replaced", replacedInput}};
  const std::string text = jsonText(root) + '\n';
  const File file(path, O_WRONLY | O_CREAT | O_EXCL);
  file.writeAt(0, std::as_bytes(std::span(text)));
  file.sync();
}

}  // namespace detail
}  // namespace penstock
