#include "Validation/Experiment/ProductDump.h"

#include <fmt/format.h>

#include "Framework/Module.h"
#include "Validation/Bench/Results.h"

namespace penstock::experiment {
namespace {

constexpr std::string_view firstLine = "Penstock product dump, format 1";

std::string describeColumns(const std::string& name, const Schema& schema) {
  std::string line = name + ":";
  for (const Column& column : schema.columns) {
    constexpr std::string_view kinds = "iuf";
    line += fmt::format(" {}={}{}x{}", column.name, kinds[static_cast<std::size_t>(column.kind)],
                        8 * column.numberBytes, column.numbersPerRow);
  }
  return line;
}

class ProductDump : public Sink {
 public:
  void prepare(Setup& /*setup*/) override {
    file_.emplace(*path_, OutputRules{.isOfItsKind = bench::reportStarting(std::string(firstLine)).isOfItsKind});
    file_->write(fmt::format("{}\n", firstLine));
    for (const AnyInputs::Product& product : keep_.products)
      file_->write(describeColumns(product.name, *product.schema) + '\n');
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
  std::optional<OutputFile> file_;
};
PENSTOCK_REGISTER(ProductDump, "Writes collections as they are in memory, for `penstock experiment` to compare");

}  // namespace

DumpReader::DumpReader(std::filesystem::path path, std::span<const compare::Product> products)
    : path_(std::move(path)), products_(products), file_(path_, std::ios::binary) {
  const auto expect = [&](std::string_view expected) {
    std::string line;
    if (std::getline(file_, line) && line == expected) return;
    throw Error(
        fmt::format("the products cannot be compared: {} has\n    {:.1000}\n  in place of\n    {}\n  Name the modules "
                    "whose columns both arms share in [products] modules",
                    path_.string(), line, expected));
  };
  expect(firstLine);
  for (const compare::Product& product : products_) expect(describeColumns(product.name(), *product.schema));
  bytesLeft_ = std::filesystem::file_size(path_) - static_cast<std::uint64_t>(file_.tellg());
}

std::vector<std::byte> DumpReader::take(std::uint64_t count, std::size_t bytesEach) {
  if (count <= bytesLeft_ / bytesEach) {
    std::vector<std::byte> bytes(count * bytesEach);
    bytesLeft_ -= bytes.size();
    if (file_.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes))) return bytes;
  }
  throw Error(path_.string() + " ends in the middle of an event; delete it, and its stage runs again");
}

std::uint64_t DumpReader::readCount() {
  std::uint64_t count = 0;
  std::memcpy(&count, take(1, sizeof count).data(), sizeof count);
  return count;
}

std::optional<std::uint64_t> DumpReader::next(compare::StoredViews& views) {
  if (bytesLeft_ == 0) return std::nullopt;
  const std::uint64_t event = readCount();
  for (const compare::Product& product : products_) {
    const std::uint64_t rows = readCount();
    views.add(*product.schema, rows,
              [&](std::size_t column) { return take(rows, product.schema->columns[column].rowBytes()); });
  }
  return event;
}

}  // namespace penstock::experiment
