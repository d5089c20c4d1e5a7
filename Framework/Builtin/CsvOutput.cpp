#include <fmt/format.h>

#include <deque>
#include <iterator>

#include "Framework/ColumnType.h"
#include "Framework/Module.h"
#include "Framework/OutputFile.h"
#include "Framework/Text.h"

namespace penstock {
namespace {

// A floating-point number gets the fewest digits that give its bits back.
void appendCells(std::string& text, const Column& column, const std::byte* row) {
  withNumberType(column, [&](auto number) {
    for (std::size_t element = 0; element < column.numbersPerRow; ++element) {
      std::memcpy(&number, row + element * sizeof number, sizeof number);
      fmt::format_to(std::back_inserter(text), ",{}", number);
    }
  });
}

// The dots keep these apart from any column's name.
constexpr std::string_view eventHeadings = "event.number,event.run,event.id";

std::string headingsOf(const Schema& schema) {
  std::string text(eventHeadings);
  for (const Column& column : schema.columns) {
    for (std::size_t element = 0; element < column.numbersPerRow; ++element) {
      text +=
          ',' + csvCell(fmt::format("{}{}", column.name, column.numbersPerRow > 1 ? fmt::format("[{}]", element) : ""));
    }
  }
  return text + '\n';
}

std::string lineOf(const SkippedEvent& event, std::string_view ofJob = "") {
  const std::string reason = fmt::format("in {}{}: {}", event.module, ofJob, event.cause);
  return fmt::format("{},{},{},{}\n", event.number, event.id.run, event.id.event, csvCell(reason));
}

class CsvOutput : public Sink {
 public:
  bool blocks() const override { return true; }

  void prepare(Setup& setup) override {
    folder_.emplace(*directory_, OutputFolder::Shared{"tables"});
    for (const AnyInputs::Product& product : keep_.products) {
      addFile(product.name).write(headingsOf(*product.schema));
    }
    OutputFile& skipped = addFile("skipped");
    skipped.write(fmt::format("{},reason\n", eventHeadings));
    skipped.endHeading();
    for (const SkippedEvent& event : setup.job().skippedEarlier()) skipped.write(lineOf(event, " of an earlier job"));
  }

  void consume(const Event& event) override {
    const std::string start = fmt::format("{},{},{}", event.number(), event.id().run, event.id().event);
    std::string line;
    for (std::size_t product = 0; product < keep_.products.size(); ++product) {
      const AnyView view = event.get(keep_.products[product]);
      for (std::size_t row = 0; row < view.size; ++row) {
        line = start;
        for (std::size_t index = 0; index < view.schema->columns.size(); ++index) {
          const Column& column = view.schema->columns[index];
          appendCells(line, column, &view.column(index)[row * column.rowBytes()]);
        }
        files_[product].write(line += '\n');
      }
    }
  }

  void skip(const SkippedEvent& event) override { files_.back().write(lineOf(event)); }

  void finish(Results& results) override {
    folder_->commit();
    results.add("written", fmt::format("{} files in {}", files_.size(), directory_->string()));
  }

 private:
  OutputFile& addFile(const std::string& name) {
    if (name.find('/') != std::string::npos) {
      throw UsageError(fmt::format("'{}' cannot be a file's name; choose a label with no slash", name));
    }
    return files_.emplace_back(folder_->partialPath() / (name + ".csv"));
  }

  AnyInputs keep_{this, "keep", "The collections to write, each to LABEL.OUTPUT.csv"};
  Parameter<std::filesystem::path> directory_{this, "directory", required, "The folder to write to; made if missing"};
  std::optional<OutputFolder> folder_;
  std::deque<OutputFile> files_;  // one for each product, then the skipped events'
};
PENSTOCK_REGISTER(CsvOutput, "Writes a CSV file for each collection, with a line for each row; for small jobs");

}  // namespace
}  // namespace penstock
