#include "Plugins/Linalg/Columns/ColumnSource.h"

namespace penstock::linalg {

void ColumnSource::publishModel(Setup& setup, const ColumnModel& model) {
  model_ = model;
  setup.publish(modelOutput_, {model});
}

void ColumnSource::produce(Event& event) const {
  auto& mask = event.create(mask_, columnsOf(event));
  const std::int64_t first = firstColumn(event);
  for (std::size_t column = 0; column < mask.size; ++column) mask.active[column] = isActive(first + column) ? 1 : 0;
  const auto fill = [&]<class Real>(Real type) {
    const std::size_t columns = precisionOf<Real> == model_.precision ? mask.size : 0;
    auto& bands = event.create(bands_.of(type), columns * model_.levels);
    auto& secondBands = event.create(secondBands_.of(type), model_.isPentadiagonal ? bands.size : 0);
    std::vector<Row> rows(model_.levels);
    for (std::size_t column = 0, out = 0; column < columns; ++column) {
      readColumn(first + column, rows);
      for (const Row& row : rows) {
        bands.lower[out] = row[1];
        bands.diagonal[out] = row[2];
        bands.upper[out] = row[3];
        bands.right_hand_side[out] = row[5];
        if (model_.isPentadiagonal) {
          secondBands.second_lower[out] = row[0];
          secondBands.second_upper[out] = row[4];
        }
        ++out;
      }
    }
  };
  fill(float{});
  fill(double{});
}

}  // namespace penstock::linalg
