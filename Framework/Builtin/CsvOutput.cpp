#include <fmt/format.h>

#include <deque>
#include <fstream>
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
          column.numbersPerRow == 1 ? fmt::format(",{}", column.name) : fmt::format(",{}[{}]", column.name, element);
    }
  }
  return text + '\n';
}

std::string reasonCell(const SkippedEvent& event) { return csvCell("in " + event.module + ": " + event.cause); }

// A resumed job may find the file finished. Then it is checked, and not replaced.
class CsvFile {
 public:
  CsvFile(const JobInfo& job, std::filesystem::path path) : path_(std::move(path)) {
    if (job.resume) finished_.open(path_, std::ios::binary);
    if (finished_.is_open()) return;
    job.refuseToReplace(path_);
    file_.emplace(path_);
  }

  void write(std::string_view text) {
    if (file_) return file_->write(text);
    std::string found(text.size(), '\0');
    requireSame(finished_.read(found.data(), std::ssize(found)) && found == text);
  }
  void close() { file_ ? file_->close() : requireSame(finished_.peek() == EOF); }
  void commit() {
    if (file_) file_->commit();
  }

 private:
  void requireSame(bool isSame) const {
    if (!isSame) throw Error(fmt::format("'{}' exists, and is not this job's result; move it away", path_.string()));
  }

  std::filesystem::path path_;
  std::ifstream finished_;
  std::optional<OutputFile> file_;
};

class CsvOutput : public Sink {
 public:
  bool blocks() const override { return true; }

  void prepare(Setup& setup) override {
    std::error_code error;
    std::filesystem::create_directories(*directory_, error);
    if (error) {
      throw Error(fmt::format("cannot make the folder {}: {}. Choose another", directory_->string(), error.message()));
    }
    for (const AnyInputs::Product& product : keep_.products) {
      addFile(setup.job(), product.name).write(headingsOf(*product.schema));
    }
    addFile(setup.job(), "skipped").write(fmt::format("{},reason\n", eventHeadings));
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

  void skip(const SkippedEvent& event) override {
    files_.back().write(fmt::format("{},{},{},{}\n", event.number, event.id.run, event.id.event, reasonCell(event)));
  }

  void finish(Results& results) override {
    for (CsvFile& file : files_) file.close();
    for (CsvFile& file : files_) file.commit();
    results.add("written", fmt::format("{} files in {}", files_.size(), directory_->string()));
  }

 private:
  CsvFile& addFile(const JobInfo& job, const std::string& name) {
    if (name.find('/') != std::string::npos) {
      throw UsageError(fmt::format("'{}' cannot be a file's name; choose a label with no slash", name));
    }
    return files_.emplace_back(job, shardPath(*directory_ / (name + ".csv"), job.shard, job.shards));
  }

  AnyInputs keep_{this, "keep", "The collections to write, each to LABEL.OUTPUT.csv"};
  Parameter<std::filesystem::path> directory_{this, "directory", required, "The folder to write to; made if missing"};
  std::deque<CsvFile> files_;  // one for each product, then the skipped events'
};
PENSTOCK_REGISTER(CsvOutput, "Writes a CSV file for each collection, with a line for each row; for small jobs");

}  // namespace
}  // namespace penstock
