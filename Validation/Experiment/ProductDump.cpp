#include "Validation/Experiment/ProductDump.h"

#include <fmt/format.h>

#include "Framework/Module.h"
#include "Framework/OutputFile.h"

namespace penstock::experiment {
namespace {

constexpr std::string_view firstLine = "Penstock product dump, format 1";

std::string describeColumns(const AnyInputs::Product& product) {
  std::string line = product.name + ":";
  for (const Column& column : product.schema->columns) {
    constexpr std::string_view kinds = "iuf";
    line += fmt::format(" {}={}{}x{}", column.name, kinds[static_cast<std::size_t>(column.kind)],
                        8 * column.numberBytes, column.numbersPerRow);
  }
  return line;
}

class ProductDump : public Sink {
 public:
  void prepare(Setup& /*setup*/) override {
    file_ = std::make_unique<OutputFile>(*path_, OutputRules{[](const std::filesystem::path& path) {
      std::string line(firstLine.size(), ' ');
      return std::ifstream(path).read(line.data(), std::ssize(line)) && line == firstLine;
    }});
    file_->write(fmt::format("{}\n", firstLine));
    for (const AnyInputs::Product& product : keep_.products) file_->write(describeColumns(product) + '\n');
  }

  void consume(const Event& event) override {
    writeCount(event.number());
    for (const AnyInputs::Product& product : keep_.products) {
      const AnyView view = event.get(product);
      writeCount(view.size);
      for (std::size_t column = 0; column < view.schema->columns.size(); ++column) file_->write(view.column(column));
    }
  }

  void finish(Results& /*results*/) override { file_->commit(); }
  bool blocks() const override { return true; }

 private:
  void writeCount(std::uint64_t count) { file_->write(std::as_bytes(std::span(&count, 1))); }

  AnyInputs keep_{this, "keep", "The collections to write"};
  Parameter<std::filesystem::path> path_{this, "path", required, "The file to write"};
  std::unique_ptr<OutputFile> file_;
};
PENSTOCK_REGISTER(ProductDump, "Writes collections as they are in memory, for `penstock experiment` to compare");

}  // namespace

DumpReader::DumpReader(std::filesystem::path path, std::vector<AnyInputs::Product> products)
    : path_(std::move(path)), products_(std::move(products)), file_(path_, std::ios::binary) {
  const auto expect = [&](std::string_view expected) {
    std::string line;
    if (std::getline(file_, line) && line == expected) return;
    throw Error(
        fmt::format("the products cannot be compared: {} has\n    {:.1000}\n  in place of\n    {}\n  Name the modules "
                    "whose columns both arms share in [products] modules",
                    path_.string(), line, expected));
  };
  expect(firstLine);
  for (const AnyInputs::Product& product : products_) expect(describeColumns(product));
  bytesLeft_ = std::filesystem::file_size(path_) - static_cast<std::uint64_t>(file_.tellg());
}

const std::byte* DumpReader::take(std::uint64_t count, std::size_t bytesEach) {
  if (count <= bytesLeft_ / bytesEach) {
    std::vector<std::byte>& block = blocks_.emplace_back(count * bytesEach);
    bytesLeft_ -= block.size();
    if (file_.read(reinterpret_cast<char*>(block.data()), static_cast<std::streamsize>(block.size())))
      return block.data();
  }
  throw Error(path_.string() + " ends in the middle of an event; delete it, and its stage runs again");
}

std::uint64_t DumpReader::readCount() {
  std::uint64_t count = 0;
  std::memcpy(&count, take(1, sizeof count), sizeof count);
  return count;
}

std::optional<std::uint64_t> DumpReader::next() {
  if (bytesLeft_ == 0) return std::nullopt;
  views_.clear();
  columns_.clear();
  blocks_.clear();
  const std::uint64_t event = readCount();
  for (const AnyInputs::Product& product : products_) {
    const std::uint64_t rows = readCount();
    std::vector<const std::byte*>& pointers = columns_.emplace_back();
    for (const Column& column : product.schema->columns) pointers.push_back(take(rows, column.rowBytes()));
    views_.push_back({product.schema, rows, pointers.data()});
  }
  return event;
}

}  // namespace penstock::experiment
