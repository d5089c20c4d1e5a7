#include "Plugins/Spectro/Spots/PsfFile.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "Plugins/Spectro/Fits/FitsReader.h"

namespace penstock::spectro {
namespace {

constexpr const char* psfType = "GAUSS-HERMITE";
constexpr int mostLegendreTerms = 64;
constexpr int mostPsfFibres = 10000;
constexpr double defaultPsfError = 0.01;

std::string parameterName(const PsfFormat& format, int quantity) {
  if (quantity < firstAmplitude) return quantity == sigmaX ? "GHSIGX" : "GHSIGY";
  const int amplitude = quantity - firstAmplitude;
  return fmt::format("GH-{}-{}", amplitude % (format.degreeX + 1), amplitude / (format.degreeX + 1));
}

void checkPsfType(FitsReader& file) {
  for (const std::string& name : file.names()) {
    file.select(name);
    if (const auto version = file.text("PSFVER"); version && !file.has("XTRACE"))
      file.fail(fmt::format("its PSFVER is {}, and it has no XTRACE; only version 3 can be used", *version));
    if (const std::string type = file.text("PSFTYPE").value_or(psfType); type != psfType)
      file.fail(fmt::format("PSFTYPE is '{}', but only {} can be used", type, psfType));
  }
}

LegendreSeries seriesOf(const FitsReader& file, int terms) {
  const LegendreSeries series{terms, file.number("WAVEMIN"), file.number("WAVEMAX")};
  if (series.least < series.most) return series;
  file.fail(fmt::format("WAVEMIN ({}) must be below WAVEMAX ({})", series.least, series.most));
}

struct Trace {
  int fibres;
  LegendreSeries series;
  std::vector<double> coefficients;
};

Trace readTrace(FitsReader& file, const char* name) {
  file.select(name);
  const std::vector<long long> shape = file.shape();
  if (shape.size() != 2 || shape[0] < 1 || shape[0] > mostPsfFibres || shape[1] < 1 || shape[1] > mostLegendreTerms) {
    file.fail(fmt::format("its shape is {}, but must be [fibres, terms], with at most {} and {}", describeShape(shape),
                          mostPsfFibres, mostLegendreTerms));
  }
  Trace trace{static_cast<int>(shape[0]), seriesOf(file, static_cast<int>(shape[1])), {}};
  trace.coefficients.resize(shape[0] * shape[1]);
  file.readPixels(0, std::span(trace.coefficients));
  return trace;
}

// `values` has one quantity's coefficients for all fibres.
void setQuantity(Psf& psf, int quantity, std::span<const double> values) {
  const std::size_t terms = values.size() / psf.format.fibres;
  for (int fibre = 0; fibre < psf.format.fibres; ++fibre)
    std::copy_n(&values[fibre * terms], terms, &psf.coefficients[psf.format.firstCoefficient(fibre, quantity)]);
}

std::vector<double> quantityOf(const Psf& psf, int quantity, int terms) {
  std::vector<double> values;
  for (int fibre = 0; fibre < psf.format.fibres; ++fibre)
    std::copy_n(&psf.coefficients[psf.format.firstCoefficient(fibre, quantity)], terms, std::back_inserter(values));
  return values;
}

void readParameters(const FitsReader& file, Psf& psf) {
  std::map<std::string, long long> rowOf;
  for (long long row = 0; row < file.rows(); ++row) rowOf[file.cellText("PARAM", row)] = row;
  for (int quantity = sigmaX; quantity < psf.format.quantities(); ++quantity) {
    const std::string name = parameterName(psf.format, quantity);
    if (!rowOf.contains(name) && quantity < firstAmplitude) file.fail(fmt::format("it has no row {}", name));
    if (!rowOf.contains(name)) continue;
    const std::vector<double> values = file.cellNumbers("COEFF", rowOf[name]);
    if (std::ssize(values) != psf.format.fibres * psf.format.shape.terms) {
      file.fail(fmt::format("COEFF has {} numbers in a row, but XTRACE has {} fibres and LEGDEG is {}", values.size(),
                            psf.format.fibres, psf.format.shape.terms - 1));
    }
    setQuantity(psf, quantity, values);
  }
}

void addLimits(FitsWriter& writer, const LegendreSeries& series) {
  writer.addKeyword("PSFTYPE", psfType);
  writer.addKeyword("WAVEMIN", series.least);
  writer.addKeyword("WAVEMAX", series.most);
}

}  // namespace

Psf readPsf(const std::filesystem::path& path) {
  FitsReader file(path);
  checkPsfType(file);
  const Trace x = readTrace(file, "XTRACE");
  const Trace y = readTrace(file, "YTRACE");
  if (x.fibres != y.fibres) file.fail(fmt::format("it has {} fibres, but XTRACE has {}", y.fibres, x.fibres));
  file.select("PSF");
  Psf psf{{.fibres = x.fibres,
           .halfWidth = file.integer("HSIZEX", 0, mostHalfSize),
           .halfHeight = file.integer("HSIZEY", 0, mostHalfSize),
           .degreeX = file.integer("GHDEGX", 0, mostHermiteDegree),
           .degreeY = file.integer("GHDEGY", 0, mostHermiteDegree),
           .traceX = x.series,
           .traceY = y.series,
           .shape = seriesOf(file, file.integer("LEGDEG", 0, mostLegendreTerms - 1) + 1),
           .error = file.optionalNumber("PSFERR").value_or(defaultPsfError),
           .camera = {}},
          {}};
  file.camera().copy(psf.format.camera, sizeof psf.format.camera - 1);
  psf.coefficients.resize(psf.format.firstCoefficient(psf.format.fibres, centreX));
  setQuantity(psf, centreX, x.coefficients);
  setQuantity(psf, centreY, y.coefficients);
  readParameters(file, psf);
  return psf;
}

FitsFile encodePsf(const Psf& psf) {
  const PsfFormat& format = psf.format;
  FitsWriter writer;
  for (const int quantity : {centreX, centreY}) {
    const LegendreSeries& series = quantity == centreX ? format.traceX : format.traceY;
    writer.beginImage(quantity == centreX ? "XTRACE" : "YTRACE", DOUBLE_IMG, {format.fibres, series.terms});
    addLimits(writer, series);
    writer.addPixels<double>(quantityOf(psf, quantity, series.terms));
  }
  writer.beginTable("PSF", {{"PARAM", "8A"}, {"COEFF", fmt::format("{}D", format.fibres * format.shape.terms)}});
  writer.addKeyword("TDIM2", fmt::format("({},{})", format.shape.terms, format.fibres).c_str());
  addLimits(writer, format.shape);
  writer.addKeyword("PSFVER", "3");
  writer.addKeyword("CAMERA", format.camera);
  writer.addKeyword("PSFERR", format.error);
  writer.addKeyword("LEGDEG", format.shape.terms - 1);
  writer.addKeyword("GHDEGX", format.degreeX);
  writer.addKeyword("GHDEGY", format.degreeY);
  writer.addKeyword("HSIZEX", format.halfWidth);
  writer.addKeyword("HSIZEY", format.halfHeight);
  for (int quantity = sigmaX; quantity < format.quantities(); ++quantity) {
    writer.setCell(0, quantity - sigmaX, parameterName(format, quantity));
    writer.setCell(1, quantity - sigmaX, quantityOf(psf, quantity, format.shape.terms));
  }
  return writer.finish();
}

}  // namespace penstock::spectro
