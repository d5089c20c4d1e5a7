#pragma once

// What has been measured of one finder, ready to be laid beside that of others.

#include <span>

#include "Framework/Report.h"
#include "Framework/Setup.h"

namespace penstock::tracking::performance {

struct Figure {
  std::string key;  // in the summary
  std::string meaning;
  Measurement measured;
  int decimals;  // in the summary
  bool isShare = false;
  std::string basis{};  // such as "12 of 14"
};

struct Section {
  std::string heading;
  std::string explanation;
  std::vector<Figure> figures{};
  std::vector<Plot> plots{};  // the first series of each is the finder's, and any others are for reference
};

struct Sheet {
  std::string finder;
  std::vector<Section> sections;  // the same ones on every sheet, though some may be empty
};

// Gives each sheet a column in the tables and a series in the plots. The results of all but the first are named
// "FINDER.KEY".
void overlay(std::span<const Sheet> sheets, Report& page, Results& results);

}  // namespace penstock::tracking::performance
