#include "Plugins/Spectro/Frames/Barycentre.h"

#include <erfa.h>
#include <erfam.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <mutex>

#include "Plugins/Spectro/Fits/FitsReader.h"

namespace penstock::spectro {
namespace {

bool hasPointing(const FitsReader& file) { return file.text("RA") || file.text("TARGTRA"); }

double firstNumberOf(const FitsReader& file, const std::vector<const char*>& keywords, double least, double most) {
  for (const char* keyword : keywords) {
    const std::optional<double> value = file.optionalNumber(keyword);
    if (!value) continue;
    if (*value >= least && *value <= most) return *value;
    file.fail(fmt::format("{} is {}, but the barycentric correction needs {} to {}", keyword, *value, least, most));
  }
  file.fail(fmt::format("the barycentric correction needs one of the keywords {}", fmt::join(keywords, ", ")));
}

// Equation 28 of Wright and Eastman (2014), for a source that is far away and at rest.
double factorOfHeader(const FitsReader& file) {
  constexpr double year1960 = 36934;  // where UTC begins
  constexpr double year2100 = 88069;  // where ERFA's ephemeris ends
  const double ra = firstNumberOf(file, {"TARGTRA", "SKYRA", "TELRA", "RA"}, -360, 360);
  const double dec = firstNumberOf(file, {"TARGTDEC", "SKYDEC", "TELDEC", "DEC"}, -90, 90);
  const double start = firstNumberOf(file, {"MJD-OBS", "MJD"}, year1960, year2100);
  const double seconds = file.optionalNumber("EXPTIME") ? firstNumberOf(file, {"EXPTIME"}, 0, ERFA_DAYSEC) : 0;

  constexpr double longitude = -111.59989 * ERFA_DD2R;
  constexpr double latitude = 31.96403 * ERFA_DD2R;
  constexpr double metres = 2097;
  eraASTROM observer;
  double unused = 0;
  static std::mutex leapSeconds;  // ERFA fills its table of them at the first call
  const std::scoped_lock lock(leapSeconds);
  eraApco13(ERFA_DJM0, start + seconds / 2 / ERFA_DAYSEC, 0, longitude, latitude, metres, 0, 0, 0, 0, 0, 0, &observer,
            &unused);
  double direction[3];
  eraS2c(ra * ERFA_DD2R, dec * ERFA_DD2R, direction);
  constexpr double potentialOfPlanets = 6.977e-10;  // over c^2: the Earth's at that place, and Jupiter's mean
  const double potential = ERFA_SRS / 2 / observer.em + potentialOfPlanets;
  return (1 + eraPdp(observer.v, direction)) / observer.bm1 / (1 - potential);
}

}  // namespace

double barycentricFactorOf(const std::filesystem::path& image, const std::filesystem::path& fibermap,
                           const JobInfo* job) {
  FitsReader file(image, job);
  file.select("IMAGE");
  if (hasPointing(file)) return factorOfHeader(file);
  FitsReader table(fibermap, job);
  if (table.selectIfPresent("FIBERMAP") && hasPointing(table)) return factorOfHeader(table);
  file.fail("the barycentric correction needs the keyword TARGTRA or RA, here or in the header of FIBERMAP");
}

}  // namespace penstock::spectro
