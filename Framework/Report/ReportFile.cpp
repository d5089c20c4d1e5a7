#include "Framework/ReportFile.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <boost/algorithm/hex.hpp>

#include "Framework/Digest.h"
#include "Framework/Encoding.h"
#include "Framework/File.h"
#include "Framework/Files/OutputPolicy.h"

namespace penstock {

PENSTOCK_MEMBERS(ReportFile::Stored, it.provenance.identity, it.provenance.shard, it.provenance.shards, it.state);

namespace {

// It ends the page: a comment with the record in hexadecimal, then the digest of all that is before it.
constexpr std::string_view recordStart = "<!-- penstock record 1 ";

std::string withDigest(const std::string& text) { return fmt::format("{} {:016x} -->\n", text, digestOf(text)); }

OutputRules rulesOfPage(const std::string& kind, const std::optional<Provenance>& wanted) {
  OutputRules rules =
      OutputRules::ofReport([kind](const std::filesystem::path& path) { return ReportFile::isPage(path, kind); });
  rules.whyNotFinished = [kind, wanted](const std::filesystem::path& path) -> std::optional<std::string> {
    try {
      const std::optional<ReportFile::Stored> stored = ReportFile::read(path, kind);
      return stored && wanted ? stored->provenance.differenceFrom(*wanted) : "it holds something else";
    } catch (const Error& error) {
      return error.what();
    }
  };
  return rules;
}

std::optional<Provenance> provenanceOfWriter() {
  const std::shared_ptr<detail::Writer> writer = detail::currentWriter();
  return writer->policy->identity ? std::optional(writer->policy->provenance()) : std::nullopt;
}

}  // namespace

ReportFile::ReportFile(const std::filesystem::path& path, const std::string& kind)
    : provenance_(provenanceOfWriter()), file_(path, rulesOfPage(kind, provenance_)) {}

bool ReportFile::isPage(const std::filesystem::path& path, const std::string& kind) {
  constexpr std::uint64_t headBytes = 4096;
  const File file(path, O_RDONLY);
  std::string head(std::min(file.size(), headBytes), ' ');
  file.readAt(0, std::as_writable_bytes(std::span(head)));
  return head.find("<meta name=\"penstock-report-version\"") != std::string::npos &&
         head.find("<title>" + detail::escapeMarkup(kind)) != std::string::npos;
}

std::optional<ReportFile::Stored> ReportFile::read(const std::filesystem::path& path, const std::string& kind) {
  constexpr std::uint64_t mostBytes = std::uint64_t{1} << 30;
  if (!isPage(path, kind)) return std::nullopt;
  const std::string page = File(path, O_RDONLY).readAll(mostBytes);
  const std::size_t mark = page.rfind(recordStart);
  if (mark == std::string::npos) return std::nullopt;
  const std::size_t start = mark + recordStart.size();
  const std::size_t end = page.find_first_not_of("0123456789ABCDEF", start);
  if (withDigest(page.substr(0, end)) != page || (end - start) % 2 != 0) {
    throw Error(fmt::format("'{}' has changed since it was written; copy or make it again", path.string()));
  }
  return decode<Stored>(boost::algorithm::unhex(page.substr(start, end - start)));
}

void ReportFile::commit(std::string_view html, std::string state) {
  const std::string record = provenance_ ? boost::algorithm::hex(encode(Stored{*provenance_, std::move(state)})) : "";
  file_.write(provenance_ ? withDigest(fmt::format("{}{}{}", html, recordStart, record)) : html);
  file_.commit();
}

}  // namespace penstock
