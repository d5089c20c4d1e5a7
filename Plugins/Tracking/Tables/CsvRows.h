#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>

namespace penstock::tracking {

inline constexpr std::size_t longestCsvRow = 1 << 16;

using CsvRowUse = std::function<bool(std::span<const std::string> fields, std::size_t number)>;

// Hands the rows of a plain or gzipped file to `use` until that returns false. Rows count from 1, as in a spreadsheet.
// If it has to stop at a row that is too long, it returns that row's number.
std::optional<std::size_t> splitCsvRows(const std::filesystem::path& path, char separator, const CsvRowUse& use);

}  // namespace penstock::tracking
