#include <fmt/format.h>

#include <map>

#include "Framework/FileList.h"
#include "Plugins/Spectro/Frames/Barycentre.h"
#include "Plugins/Spectro/Frames/ImagePorts.h"
#include "Plugins/Spectro/Spots/PsfFile.h"
#include "Plugins/Spectro/Spots/SpotPorts.h"

namespace penstock::spectro {

// Images that share a PSF and a grid are one run, wherever they stand in the list, so their spots are found once.
// The barycentric correction gives each image a grid of its own.
class SpectroImages : public Source {
 public:
  void check() const override {
    listFiles();
    for (const std::vector<double>& numbers : *wavelengths_) rangeOf(numbers);
    spots_.patching();
  }

  void prepare(Setup& setup) override {
    job_ = &setup.job();
    files_ = listFiles();
    std::map<std::tuple<std::filesystem::path, std::vector<double>, std::size_t>, std::size_t> runOf;
    for (std::size_t image = 0; image < files_.images.size(); ++image) {
      const std::filesystem::path& psf = files_.psfs[image % files_.psfs.size()];
      const auto numbers =
          wavelengths_->empty() ? std::vector<double>{} : (*wavelengths_)[image % wavelengths_->size()];
      const auto [found, isNew] = runOf.try_emplace({psf, numbers, *isBarycentric_ ? image : 0}, runs_.size());
      if (isNew) runs_.push_back({psf, numbers.empty() ? std::nullopt : std::optional(rangeOf(numbers)), image});
      runOfImage_.push_back(found->second);
      const std::filesystem::path& path = files_.images[image];
      const std::string keys = fmt::format("{}usable_bits = {}, barycentric_correction = {}\n", spots_.keys(numbers),
                                           *usableBits_, *isBarycentric_);
      origins_.push_back({nameOf(path), keys, {{"image", path}, {"psf", psf}}});
      if (!files_.fibermaps.empty()) origins_.back().files["fibermap"] = fibermapPath(image);
    }
    setup.publish(image_.origins, encodeOrigins(origins_));
  }

  Paths inputFiles() const override {
    Paths all = files_.images;
    for (const Paths* more : {&files_.psfs, &files_.fibermaps}) all.insert(all.end(), more->begin(), more->end());
    return all;
  }

  std::vector<Interval> intervals() const override {
    std::vector<Interval> all;
    for (std::uint64_t run = 1; run <= runs_.size(); ++run) all.push_back({{run, 0}, {run, size() - 1}});
    return all;
  }

  void load(std::size_t interval, Setup& setup) const override {
    const Run& run = runs_[interval];
    const double factor =
        *isBarycentric_ ? barycentricFactorOf(files_.images[run.firstImage], fibermapPath(run.firstImage), job_) : 1;
    spots_.publish(setup, locateSpots(readPsf(run.psf), run.range, spots_.patching(), factor));
  }

  std::uint64_t size() const override { return files_.images.size(); }
  EventId id(std::uint64_t number) const override { return {runOfImage_[number] + 1, number}; }
  bool blocks() const override { return true; }

  void produce(Event& event) const override {
    ImageFile file(files_.images[event.number()], job_);
    const std::size_t pixels = file.header().size.pixels();
    const View<Pixels> values = event.createPinned(image_.pixels, pixels);
    const View<PixelRemainders> remainders =
        file.isWide() ? event.createPinned(image_.remainders, pixels) : event.create(image_.remainders);
    if (const std::size_t unusable = file.read(values, remainders, *usableBits_); unusable > 0) {
      event.warn(
          fmt::format("'{}': {} of its pixels were treated as masked, for a value or an IVAR that is not finite, or a "
                      "negative IVAR",
                      file.header().name, unusable));
    }
    ImageHeader header = file.header();
    if (!file.hasMask()) event.warn("'" + header.name + "' has no MASK, so every pixel with a positive IVAR is used");
    header.fibermap = fibermapOf(event.number(), file);
    header.inputs = inputsOf(event.number());
    header.origin = origins_[event.number()].text();
    event.put(image_.header, std::move(header));
  }

 private:
  struct Run {
    std::filesystem::path psf;
    std::optional<WavelengthRange> range;
    std::size_t firstImage;
  };
  struct Files {
    Paths images;
    Paths psfs;
    Paths fibermaps;
  };

  Files listFiles() const {
    if (images_->empty()) throw UsageError("images is empty");
    // Images may share a PSF or a fibre map, and one that comes twice is refused by the name of its frame.
    const auto match = [](const Paths& entries) { return entries.empty() ? entries : matchFilesWithRepeats(entries); };
    Files files{match(*images_), match(*psfs_), match(*fibermaps_)};
    const auto checkCount = [&](const char* key, std::size_t count) {
      if (count == 1 || count == files.images.size()) return;
      throw UsageError(fmt::format("there are {} images and {} {}; give one for all, or one for each",
                                   files.images.size(), count, key));
    };
    checkCount("psfs", files.psfs.size());
    if (!files.fibermaps.empty()) checkCount("fibermaps", files.fibermaps.size());
    if (!wavelengths_->empty()) checkCount("wavelengths", wavelengths_->size());
    return files;
  }

  const std::filesystem::path& fibermapPath(std::size_t image) const {
    return files_.fibermaps.empty() ? files_.images[image] : files_.fibermaps[image % files_.fibermaps.size()];
  }

  Fibermap fibermapOf(std::size_t image, ImageFile& file) const {
    const Patching patching = spots_.patching();
    if (files_.fibermaps.empty()) return file.fibermap(patching.firstFibre, patching.fibres);
    FitsReader table(fibermapPath(image), job_);
    table.select("FIBERMAP");
    return readFibermap(table, file.header().camera, patching.firstFibre, patching.fibres);
  }

  std::map<std::string, std::string> inputsOf(std::size_t image) const {
    const std::filesystem::path& psf = runs_[runOfImage_[image]].psf;
    std::map<std::string, std::string> inputs{{"IN_IMG", files_.images[image]}, {"IN_PSF", psf}};
    FitsReader file(psf, job_);
    file.select("PSF");
    if (const auto beforeShifts = file.text("IN_PSF")) inputs["ORIG_PSF"] = *beforeShifts;
    return inputs;
  }

  // "night/preproc-r0-00051060.fits.gz" is "r0-00051060".
  static std::string nameOf(const std::filesystem::path& path) {
    const std::string file = path.filename();
    std::string_view name = file;
    for (const std::string_view ending : {".gz", ".fz", ".fits"}) {
      if (name.ends_with(ending)) name.remove_suffix(ending.size());
    }
    if (constexpr std::string_view start = "preproc-"; name.starts_with(start)) name.remove_prefix(start.size());
    return std::string(name);
  }

  Parameter<Paths> images_{this, "images", required, "Preprocessed images, one for each event: a list or a pattern"};
  Parameter<Paths> psfs_{this, "psfs", required, "One PSF file for all images, or one for each"};
  Parameter<std::vector<std::vector<double>>> wavelengths_{
      this, "wavelengths", {}, "[least, most, step] in Angstrom, for all images or for each; none is the PSF's range"};
  Parameter<Paths> fibermaps_{
      this, "fibermaps", {}, "Files whose FIBERMAP replaces the images' own: one for all, or one for each"};
  Parameter<std::uint16_t> usableBits_{
      this, "usable_bits", 0xFD00, "Bits of MASK that leave a pixel in use; as in desispec, 8 and those from 10 on"};
  Parameter<bool> isBarycentric_{this, "barycentric_correction", false,
                                 "The wavelengths are those at the solar system's barycentre"};
  SpotsOutput spots_{this};
  ImageOutput image_{this};

  const JobInfo* job_ = nullptr;
  Files files_;
  std::vector<ImageOrigin> origins_;
  std::vector<Run> runs_;
  std::vector<std::size_t> runOfImage_;
};
PENSTOCK_REGISTER(SpectroImages, "Reads DESI's CCD images, and brings the spots of each one's PSF as conditions");

}  // namespace penstock::spectro
