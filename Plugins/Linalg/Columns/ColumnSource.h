#pragma once

#include "Plugins/Linalg/Columns/Products.h"

namespace penstock::linalg {

// Cuts columns into events.
class ColumnSource : public Source {
 public:
  std::uint64_t size() const override { return (model_.columns + *columnsPerEvent_ - 1) / *columnsPerEvent_; }
  void produce(Event& event) const override;

 protected:
  // The five bands from the lowest, then the right-hand side.
  using Row = std::array<double, 6>;

  virtual void readColumn(std::int64_t column, std::span<Row> rows) const = 0;
  virtual bool isActive(std::int64_t /*column*/) const { return true; }

  // For prepare.
  void publishModel(Setup& setup, const ColumnModel& model);
  const ColumnModel& model() const { return model_; }
  // Events past the last column start again from the first.
  std::int64_t firstColumn(const Event& event) const {
    return event.number() % ColumnSource::size() * *columnsPerEvent_;
  }
  std::int64_t columnsOf(const Event& event) const {
    return std::min(*columnsPerEvent_, model_.columns - firstColumn(event));
  }

 private:
  Parameter<std::int64_t> columnsPerEvent_{this, "columns_per_event", 24576, "The columns of one event",
                                           Range{1, 1 << 20}};
  ConditionsOutput<ColumnModel> modelOutput_{this, "model", "Levels, bands and precision"};
  Output<ColumnMask> mask_{this, "mask", "Which columns to solve"};
  ByPrecision<Output<Bands32>, Output<Bands64>> bands_{{this, "bands32", "Three bands and the right-hand side"},
                                                       {this, "bands64", "The same in float64"}};
  ByPrecision<Output<SecondBands32>, Output<SecondBands64>> secondBands_{
      {this, "second_bands32", "Those that a pentadiagonal system adds"},
      {this, "second_bands64", "The same in float64"}};
  ColumnModel model_{};
};

}  // namespace penstock::linalg
