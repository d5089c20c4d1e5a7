#include "Framework/Setup.h"

#include <fmt/format.h>

#include <sstream>

#include "Framework/Error.h"

namespace penstock {

void JobInfo::refuseToReplace(const std::filesystem::path& output) const {
  std::error_code unknown;  // then writing fails, with the cause
  if (overwrite || output.string().starts_with("/dev/std") || !std::filesystem::is_regular_file(output, unknown))
    return;
  throw UsageError(fmt::format("'{}' exists; choose another path, or replace it with --overwrite", output.string()));
}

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

std::span<const std::byte> Setup::constantTable(const detail::Port& port) const {
  const detail::HostTable& table = (*tables_)[port.id];
  if (table.storage) return table.bytes;
  throw Error(fmt::format("it reads '{}' once for the whole job, so that table cannot have versions", port.name));
}

}  // namespace penstock
