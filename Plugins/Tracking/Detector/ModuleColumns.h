#pragma once

// How a row of a table names a module.

#include <span>

#include "Plugins/Tracking/Detector/Properties.h"
#include "Plugins/Tracking/Tables/CsvTable.h"

namespace penstock::tracking {

struct ModuleName {
  LayerName layer;
  std::uint32_t module;

  auto operator<=>(const ModuleName&) const = default;
  std::string text() const;
};

// `volume_id` and `layer_id` may be missing, and are then 0.
class ModuleColumns {
 public:
  explicit ModuleColumns(const CsvTable& table)
      : volume_(table.find("volume_id")), layer_(table.find("layer_id")), module_(table.column("module_id")) {}

  ModuleName read(const CsvTable::Row& row) const;

 protected:
  std::optional<CsvTable::Column> volume_;
  std::optional<CsvTable::Column> layer_;
  CsvTable::Column module_;
};

// Finds the module that a row names. The table needs only as many of the three columns as tell the modules apart.
class ModuleFinder : ModuleColumns {
 public:
  ModuleFinder(const CsvTable& table, std::span<const ModuleName> modules);

  // Its index in `modules`.
  std::uint32_t find(const CsvTable::Row& row) const;

 private:
  std::vector<std::pair<ModuleName, std::uint32_t>> sorted_;
};

}  // namespace penstock::tracking
