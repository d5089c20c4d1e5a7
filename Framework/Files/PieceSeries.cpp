#include "Framework/Files/PieceSeries.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "Framework/Error.h"
#include "Framework/Files/Paths.h"
#include "Framework/Files/Record.h"
#include "Framework/Support/Json.h"

namespace penstock::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view pieceMark = ".piece-";

// Never its parent: a work folder that a signal has just removed must not come back without its lock.
void makeFolder(const fs::path& folder) {
  if (std::error_code failure; !fs::create_directory(folder, failure) && failure) {
    errno = failure.value();
    throwFileError("create", folder);
  }
}

std::vector<fs::path> sortedEntriesOf(const fs::path& folder) {
  std::vector<fs::path> entries(fs::directory_iterator(folder), fs::directory_iterator{});
  std::ranges::sort(entries);
  return entries;
}

}  // namespace

PieceSeries::PieceSeries(const fs::path& output, bool isSet, const Writer& writer)
    : output_(output), listPath_(output.string() + ".pieces"), isSet_(isSet), policy_(*writer.policy) {
  policy_.reserve(output_, writer, output_);
  policy_.reserve(listPath_, writer, listPath_);
  policy_.refuseToSpoil(listPath_);
  policy_.refuseToSpoil(output_.parent_path() / nameOf(0, ""));
  if (std::error_code reportedByLock; isSet) fs::create_directories(output_.parent_path(), reportedByLock);
  work_.emplace(listPath_, WorkFolder::Role::Owner);
  policy_.identity();  // reads the inputs while they are sure to be there
  std::optional<std::string> identity;
  try {
    if (isPresent(listPath_)) identity = readList();
  } catch (const Error&) {
    if (!policy_.overwrite) throw;
    pieces_ = 0;
  }
  if (pieces_ > 0 && isPresent(stagingOf(pieces_ - 1))) moveOut(pieces_ - 1);
  work_->dropCheckpoints();
  judge(identity);
}

PieceSeries::~PieceSeries() {
  std::error_code forNextRun;
  if (!stagedName_.empty()) fs::remove_all(stagingOf(pieces_), forNextRun);
}

// A last line without its end is one that a crash has cut short.
std::string PieceSeries::readList() {
  std::ifstream file(listPath_);
  if (!file) throwFileError("read", listPath_);
  std::optional<std::string> identity;
  const auto refuse = [&] {
    throw UsageError(
        fmt::format("'{}', line {}: expected the list of an output's pieces, of format {}; it is damaged or "
                    "something else. Choose another path, or replace it with --overwrite",
                    listPath_.string(), identity ? pieces_ + 2 : 1, formatVersion));
  };
  try {
    for (std::string line; std::getline(file, line) && !file.eof(); listBytes_ += line.size() + 1) {
      const Json entry = parseShallowJson(line);
      if (!identity) {
        if (entry.at("format") != formatVersion) refuse();
        identity = entry.at("identity");
        continue;
      }
      std::uint64_t fromStream = 0;
      for (const Json& stretch : entry.at("origins")) {
        stretches_.push_back({stretch.at("origin"), stretch.at("events")});
        fromStream += stretches_.back().events;
      }
      const std::uint64_t end = entry.at("end");
      if (entry.at("first") != end_ || end <= end_ || (fromStream != 0 && fromStream != end - end_)) refuse();
      end_ = end;
      ++pieces_;
    }
  } catch (const Json::exception&) {
    refuse();
  }
  if (file.bad()) throwFileError("read", listPath_);
  if (!identity) refuse();
  return identity.value();
}

void PieceSeries::judge(const std::optional<std::string>& identity) {
  const std::optional<std::string> why =
      identity ? Provenance{*identity}.differenceFrom(policy_.provenance()) : "there is no list of its pieces";
  if (policy_.resume && !why) return;
  listBytes_ = pieces_ = end_ = 0;
  stretches_.clear();
  const std::vector<fs::path> old = listPieces();
  for (const fs::path& piece : old) policy_.refuseToSpoil(piece);
  replacesEarlierRun_ = policy_.overwrite || !policy_.scratchFolder.empty();
  if ((!identity && old.empty()) || replacesEarlierRun_) return;
  const std::string name = (identity ? listPath_ : old.front()).string();
  if (!policy_.resume) {
    throw UsageError(fmt::format(
        "'{}' exists; go on with --resume, choose another path, or replace all pieces with --overwrite", name));
  }
  throw UsageError(fmt::format(
      "cannot resume '{}': {}\n  Choose another path, or add --overwrite to replace all pieces", name, *why));
}

std::vector<fs::path> PieceSeries::listPieces() const {
  const std::string start = output_.stem().string() + std::string(pieceMark);
  const std::string extension = output_.extension();
  std::vector<fs::path> pieces = sortedEntriesOf(output_.parent_path());
  std::erase_if(pieces, [&](const fs::path& path) {
    const std::string name = path.filename();
    if (!name.starts_with(start) || !name.ends_with(extension) || name.size() <= start.size() + extension.size())
      return true;
    const std::string_view mark =
        std::string_view(name).substr(start.size(), name.size() - start.size() - extension.size());
    return std::isdigit(static_cast<unsigned char>(mark[0])) == 0 || mark.find('.') != std::string_view::npos;
  });
  return pieces;
}

// The list goes first, so that no crash leaves one that names pieces which were removed.
void PieceSeries::dropEarlierRun() {
  if (!replacesEarlierRun_) return;
  fs::remove(listPath_);
  syncFolder(output_.parent_path());
  for (const fs::path& piece : listPieces()) {
    fs::remove_all(piece);
    fs::remove(Record::pathFor(piece));
  }
}

void PieceSeries::begin() {
  if (listBytes_ > 0) return;
  const std::string heading = jsonText({{"format", formatVersion}, {"identity", policy_.identity()}}) + '\n';
  const File list(work_->newScratch(), O_WRONLY | O_CREAT | O_EXCL);
  list.writeAt(0, std::as_bytes(std::span(heading)));
  list.sync();
  renameDurably(list.path(), listPath_);
  listBytes_ = heading.size();
}

fs::path PieceSeries::stagingOf(std::uint64_t piece) const { return work_->path() / fmt::format("piece-{}", piece); }

// The files of a set get a folder for each piece.
fs::path PieceSeries::pathWithin(const fs::path& folder, const std::string& name) const {
  makeFolder(folder);
  if (isSet_) makeFolder(folder / name);
  return isSet_ ? folder / name / output_.filename() : folder / name;
}

fs::path PieceSeries::stageTrial() const { return pathWithin(work_->newScratch(), output_.filename()); }

std::string PieceSeries::nameOf(std::uint64_t piece, const std::string& mark) const {
  return fmt::format("{}{}{:06}{}{}", output_.stem().string(), pieceMark, piece, mark, output_.extension().string());
}

fs::path PieceSeries::stage(const std::string& mark) {
  stagedName_ = nameOf(pieces_, mark);
  return pathWithin(stagingOf(pieces_), stagedName_);
}

void PieceSeries::commit(std::uint64_t end, const std::vector<Stretch>& stretches) {
  policy_.verifyInputs();
  begin();
  Json origins = Json::array();
  for (const auto& [origin, events] : stretches) origins.push_back({{"origin", origin}, {"events", events}});
  const std::string line =
      jsonText({{"file", stagedName_}, {"first", end_}, {"end", end}, {"origins", std::move(origins)}}) + '\n';
  syncFolder(stagingOf(pieces_));
  syncFolder(work_->path());
  const File list(listPath_, O_WRONLY);
  stagedName_.clear();
  list.resize(listBytes_);
  list.writeAt(listBytes_, std::as_bytes(std::span(line)));
  list.sync();
  listBytes_ += line.size();
  end_ = end;
  moveOut(pieces_++);
}

// Its record is hidden, and so comes first.
void PieceSeries::moveOut(std::uint64_t piece) const {
  for (const fs::path& file : sortedEntriesOf(stagingOf(piece))) {
    const fs::path place = output_.parent_path() / file.filename();
    if (isPresent(place) && !file.filename().string().starts_with('.')) {
      throw Error(fmt::format("'{}' has appeared meanwhile. Move it away, then go on with --resume", place.string()));
    }
    renameDurably(file, place);
  }
  fs::remove(stagingOf(piece));
}

}  // namespace penstock::detail
