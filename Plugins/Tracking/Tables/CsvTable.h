#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace penstock::tracking {

// A table of numbers, plain or gzipped, with commas, semicolons or tabs between them. Columns are found by name, in any
// letter case. Every fault is an Error that names the file and the row.
class CsvTable {
 public:
  using Column = std::size_t;

  class Row {
   public:
    bool isEmpty(Column column) const { return fields_[column].empty(); }
    double real(Column column) const;
    std::uint64_t whole(Column column, std::uint64_t most = ~std::uint64_t{0}) const;
    [[noreturn]] void fail(std::string_view fault) const;

   private:
    friend class CsvTable;
    Row(const CsvTable& table, const std::string* fields, std::size_t number)
        : table_(table), fields_(fields), number_(number) {}

    const CsvTable& table_;
    const std::string* fields_;
    std::size_t number_;
  };

  // The header is the row with most of `usualNames`, so a title may stand above it.
  CsvTable(std::filesystem::path path, const std::vector<std::string_view>& usualNames);

  const std::filesystem::path& path() const { return path_; }
  std::optional<Column> find(std::string_view name) const;
  Column column(std::string_view name) const;
  // Leaves out empty rows and comments.
  void forEachRow(const std::function<void(const Row&)>& use) const;

 private:
  std::filesystem::path path_;
  char separator_ = ',';
  std::size_t headerRow_ = 0;
  std::vector<std::string> names_;
};

}  // namespace penstock::tracking
