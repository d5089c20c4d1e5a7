#include "Plugins/Tracking/Detector/ModuleColumns.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "Framework/Error.h"

namespace penstock::tracking {

std::string ModuleName::text() const {
  return fmt::format("module {} of layer {} in volume {}", module, layer.layer, layer.volume);
}

ModuleName ModuleColumns::read(const CsvTable::Row& row) const {
  const auto id = [&](std::optional<CsvTable::Column> column) {
    return column ? static_cast<std::uint32_t>(row.whole(*column, std::numeric_limits<std::uint32_t>::max())) : 0;
  };
  return {{id(volume_), id(layer_)}, id(module_)};
}

ModuleFinder::ModuleFinder(const CsvTable& table, std::span<const ModuleName> modules) : ModuleColumns(table) {
  for (const ModuleName& name : modules) {
    const LayerName layer{volume_ ? name.layer.volume : 0, layer_ ? name.layer.layer : 0};
    sorted_.emplace_back(ModuleName{layer, name.module}, sorted_.size());
  }
  std::ranges::sort(sorted_);
  const auto twin = std::ranges::adjacent_find(sorted_, {}, [](const auto& entry) { return entry.first; });
  if (twin == sorted_.end()) return;
  const ModuleName first = modules[twin[0].second];
  const ModuleName second = modules[twin[1].second];
  throw Error(fmt::format("{} has no column '{}', which is needed to tell {} from {}", table.path().string(),
                          first.layer.volume != second.layer.volume ? "volume_id" : "layer_id", first.text(),
                          second.text()));
}

std::uint32_t ModuleFinder::find(const CsvTable::Row& row) const {
  const ModuleName name = read(row);
  const auto found = std::ranges::lower_bound(sorted_, name, {}, [](const auto& entry) { return entry.first; });
  if (found != sorted_.end() && found->first == name) return found->second;
  row.fail(fmt::format("the detector has no {}; check that this file is for this detector",
                       volume_ && layer_ ? name.text() : fmt::format("such module {}", name.module)));
}

}  // namespace penstock::tracking
