#include <TFile.h>

#include <ROOT/RField.hxx>
#include <ROOT/RNTupleFillStatus.hxx>
#include <ROOT/RNTupleModel.hxx>
#include <ROOT/RNTupleWriter.hxx>
#include <cstring>

#include "Plugins/Root/Library/Calls.h"

namespace penstock::root {
namespace {

std::unique_ptr<ROOT::RFieldBase> fieldFor(const Column& column) {
  const bool isArray = column.numbersPerRow > 1;
  std::unique_ptr<ROOT::RFieldBase> field;
  withStoredType(column, [&]<class Number>(Number) {
    field = std::make_unique<ROOT::RField<Number>>(isArray ? "_0" : column.name);
  });
  if (isArray) field = std::make_unique<ROOT::RArrayField>(column.name, std::move(field), column.numbersPerRow);
  field->SetDescription(column.unit);
  return field;
}

// One event's rows of a product, as the records that RNTuple takes.
class Records {
 public:
  Records(const StoredProduct& product, ROOT::RNTupleModel& model) : columns_(product.schema->columns) {
    std::vector<std::unique_ptr<ROOT::RFieldBase>> members;
    for (const Column& column : columns_) members.push_back(fieldFor(column));
    auto record = std::make_unique<ROOT::RRecordField>("_0", std::move(members));
    places_ = record->GetOffsets();
    recordBytes_ = record->GetValueSize();
    auto list = ROOT::RVectorField::CreateUntyped(fieldNameOf(product), std::move(record));
    list->SetDescription(product.schema->name);
    model.AddField(std::move(list));
  }

  // The value of an untyped vector is a vector of its records' bytes.
  std::vector<char>* value() { return &bytes_; }

  void take(const Cluster::List& list, std::size_t event) {
    const std::size_t rows = list.rowsOf(event);
    bytes_.resize(rows * recordBytes_);
    for (std::size_t index = 0; index < columns_.size(); ++index) {
      const std::byte* from = list.columnOf(event, index, columns_[index]).data();
      const auto scatter = [&, stride = recordBytes_, place = places_[index], to = bytes_.data()](std::size_t bytes) {
        for (std::size_t row = 0; row < rows; ++row) std::memcpy(to + row * stride + place, from + row * bytes, bytes);
      };
      // With a constant size, each copy is one move.
      columns_[index].numbersPerRow > 1 ? scatter(columns_[index].rowBytes())
                                        : withStoredType(columns_[index], [&](auto number) { scatter(sizeof number); });
    }
  }

 private:
  std::span<const Column> columns_;
  std::vector<std::size_t> places_;
  std::size_t recordBytes_ = 0;
  std::vector<char> bytes_;
};

class RootWriter : public NtupleWriter {
 public:
  ~RootWriter() override {
    callRootIgnoringErrors([&] {
      entry_.reset();
      writer_.reset();
      file_.reset();
    });
  }

  void create(const std::string& path, std::span<const StoredProduct> products, unsigned compression) {
    auto model = ROOT::RNTupleModel::CreateBare();
    for (const char* name : {"number", "run", "event"}) model->MakeField<std::uint64_t>(name);
    for (const StoredProduct& product : products) lists_.emplace_back(product, *model);
    options_.SetCompression(
        compression > 0 ? ROOT::CompressionSettings(ROOT::RCompressionSetting::EAlgorithm::kZSTD, compression) : 0);
    options_.SetEnablePageChecksums(true);
    options_.SetUseImplicitMT(ROOT::RNTupleWriteOptions::EImplicitMT::kOff);
    const TDirectory::TContext keepsCurrentDirectory;
    file_ = std::make_unique<TFile>(path.c_str(), "NEW", "", options_.GetCompression());
    if (file_->IsZombie()) throw Error("ROOT could not create it");
    writer_ = ROOT::RNTupleWriter::Append(std::move(model), eventsName, *file_, options_);
    entry_ = writer_->GetModel().CreateBareEntry();
    entry_->BindRawPtr("number", &number_);
    entry_->BindRawPtr("run", &id_.run);
    entry_->BindRawPtr("event", &id_.event);
    for (std::size_t product = 0; product < products.size(); ++product) {
      entry_->BindRawPtr<void>(fieldNameOf(products[product]), lists_[product].value());
    }
  }

  void write(const Cluster& cluster) override {
    callRoot([&] {
      ROOT::RNTupleFillStatus status;
      for (std::size_t event = 0; event < cluster.numbers.size(); ++event) {
        number_ = cluster.numbers[event];
        id_ = {cluster.runs[event], cluster.events[event]};
        for (std::size_t product = 0; product < lists_.size(); ++product) {
          lists_[product].take(cluster.lists[product], event);
        }
        writer_->FillNoFlush(*entry_, status);
      }
      writer_->FlushCluster();
    });
  }

  void close(const std::string& record) override {
    callRoot([&] {
      writer_->CommitDataset();
      auto model = ROOT::RNTupleModel::Create();
      model->MakeField<std::uint8_t>("none");
      model->SetDescription(record);
      ROOT::RNTupleWriter::Append(std::move(model), recordName, *file_, options_)->CommitDataset();
      entry_.reset();
      writer_.reset();
      file_->Close();
      if (file_->TestBit(TFile::kWriteError)) throw Error("ROOT could not finish it");
    });
  }

 private:
  ROOT::RNTupleWriteOptions options_;
  std::unique_ptr<TFile> file_;
  std::unique_ptr<ROOT::RNTupleWriter> writer_;
  std::unique_ptr<ROOT::REntry> entry_;
  std::uint64_t number_ = 0;
  EventId id_{};
  std::vector<Records> lists_;
};

}  // namespace

std::unique_ptr<NtupleWriter> createNtuple(const std::string& path, std::span<const StoredProduct> products,
                                           unsigned compression) {
  auto writer = std::make_unique<RootWriter>();
  callRoot([&] { writer->create(path, products, compression); });
  return writer;
}

}  // namespace penstock::root
