#include <fmt/format.h>

#include <map>

#include "Plugins/Spectro/Frames/ImagePorts.h"
#include "Plugins/Spectro/Spots/PsfFile.h"
#include "Plugins/Spectro/Spots/SpotPorts.h"

namespace penstock::spectro {

// Images that share a PSF and a grid are one run, wherever they stand in the list, so their spots are found once.
class SpectroImages : public Source {
 public:
  void check() const override {
    const auto checkCount = [&](const char* key, std::size_t count) {
      if (count == 1 || count == images_->size()) return;
      throw UsageError(
          fmt::format("there are {} images and {} {}; give one for all, or one for each", images_->size(), count, key));
    };
    if (images_->empty()) throw UsageError("images is empty");
    checkCount("psfs", psfs_->size());
    if (!wavelengths_->empty()) checkCount("wavelengths", wavelengths_->size());
    for (const std::vector<double>& numbers : *wavelengths_) rangeOf(numbers);
    spots_.patching();
  }

  void prepare(Setup& setup) override {
    job_ = &setup.job();
    std::map<std::pair<std::filesystem::path, std::vector<double>>, std::size_t> runOf;
    for (std::size_t image = 0; image < images_->size(); ++image) {
      const std::filesystem::path& psf = (*psfs_)[image % psfs_->size()];
      const auto numbers =
          wavelengths_->empty() ? std::vector<double>{} : (*wavelengths_)[image % wavelengths_->size()];
      const auto [found, isNew] = runOf.try_emplace({psf, numbers}, runs_.size());
      if (isNew) runs_.push_back({psf, numbers.empty() ? std::nullopt : std::optional(rangeOf(numbers))});
      runOfImage_.push_back(found->second);
      const std::filesystem::path& path = (*images_)[image];
      origins_.push_back({nameOf(path), spots_.keys(numbers), {{"image", path}, {"psf", psf}}});
    }
    setup.publish(image_.origins, encodeOrigins(origins_));
  }

  std::vector<Interval> intervals() const override {
    std::vector<Interval> all;
    for (std::uint64_t run = 1; run <= runs_.size(); ++run) all.push_back({{run, 0}, {run, size() - 1}});
    return all;
  }

  void load(std::size_t interval, Setup& setup) const override {
    spots_.publish(setup, locateSpots(readPsf(runs_[interval].psf), runs_[interval].range, spots_.patching()));
  }

  std::uint64_t size() const override { return images_->size(); }
  EventId id(std::uint64_t number) const override { return {runOfImage_[number] + 1, number}; }
  bool blocks() const override { return true; }

  void produce(Event& event) const override {
    ImageFile file((*images_)[event.number()], job_);
    const std::size_t pixels = file.header().size.pixels();
    const View<Pixels> values = event.createPinned(image_.pixels, pixels);
    const View<PixelRemainders> remainders =
        file.isWide() ? event.createPinned(image_.remainders, pixels) : event.create(image_.remainders);
    if (const std::size_t unusable = file.read(values, remainders); unusable > 0) {
      event.warn(
          fmt::format("'{}': {} of its pixels were treated as masked, for a value or an IVAR that is not finite, or a "
                      "negative IVAR",
                      file.header().name, unusable));
    }
    ImageHeader header = file.header();
    header.origin = origins_[event.number()].text();
    event.put(image_.header, std::move(header));
  }

 private:
  struct Run {
    std::filesystem::path psf;
    std::optional<WavelengthRange> range;
  };
  using Paths = std::vector<std::filesystem::path>;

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

  Parameter<Paths> images_{this, "images", required, "Preprocessed images, one for each event"};
  Parameter<Paths> psfs_{this, "psfs", required, "One PSF file for all images, or one for each"};
  Parameter<std::vector<std::vector<double>>> wavelengths_{
      this, "wavelengths", {}, "[least, most, step] in Angstrom, for all images or for each; none is the PSF's range"};
  SpotsOutput spots_{this};
  ImageOutput image_{this};

  const JobInfo* job_ = nullptr;
  std::vector<ImageOrigin> origins_;
  std::vector<Run> runs_;
  std::vector<std::size_t> runOfImage_;
};
PENSTOCK_REGISTER(SpectroImages, "Reads DESI's CCD images, and brings the spots of each one's PSF as conditions");

}  // namespace penstock::spectro
