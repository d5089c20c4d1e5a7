#include "Plugins/Spectro/Frames/Fibermap.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "Plugins/Spectro/Fits/FitsWriter.h"

namespace penstock::spectro {

Fibermap numberedFibres(int first, int count) {
  FitsWriter writer;
  writer.beginTable("FIBERMAP", {{"FIBER", "J"}});
  for (int row = 0; row < count; ++row) writer.setCell(0, row, std::array{static_cast<double>(first + row)});
  const FitsFile file = writer.finish();
  return {{reinterpret_cast<const char*>(file.start.get()) + fitsBlock, file.size - fitsBlock}, first};
}

Fibermap readFibermap(FitsReader& file, const std::string& camera, int firstRow, int rows) {
  constexpr int fibresOfSpectrograph = 500;
  const int spectrograph = camera.size() == 2 && std::isdigit(camera[1]) != 0 ? camera[1] - '0' : 0;
  const int firstOfCamera = spectrograph * fibresOfSpectrograph + firstRow;
  if (!file.selectIfPresent("FIBERMAP")) return numberedFibres(firstOfCamera, rows);
  if (file.rows() < firstRow + rows) {
    file.fail(fmt::format("it has {} rows, but fibres {} to {} are extracted; check that it belongs to this camera",
                          file.rows(), firstRow, firstRow + rows - 1));
  }
  if (!file.hasColumn("FIBER")) return {file.tableOfRows(firstRow, rows), firstOfCamera};
  const std::vector<int> fibres = file.columnIntegers("FIBER", firstRow, rows);
  return {file.tableOfRows(firstRow, rows), std::ranges::min(fibres)};
}

}  // namespace penstock::spectro
