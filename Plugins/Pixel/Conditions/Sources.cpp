// Conditions that stand in for the source's own. A job file can give each of them versions.

#include <fmt/format.h>

#include <cmath>

#include "Plugins/Pixel/Conditions/DetectorConditions.h"

namespace penstock::pixel {
namespace {

class PixelFolderConditions : public ConditionsSource {
 public:
  void check() const override { charge_.scales(); }
  void prepare(Setup& setup) override { conditions_.publish(setup, readConditions(*directory_, charge_.scales())); }
  std::vector<std::filesystem::path> inputFiles() const override { return conditionsFiles(*directory_); }

 private:
  Parameter<std::filesystem::path> directory_{this, "directory", required, "A Patatrack data folder"};
  ChargeScaleKeys charge_{this};
  ConditionsOutputs conditions_{this};
};
PENSTOCK_REGISTER(PixelFolderConditions, "All the conditions of a Patatrack data folder");

class PixelBeamSpot : public ConditionsSource {
 public:
  void prepare(Setup& setup) override { setup.publish(beamSpot_, {BeamSpot{{*x_, *y_, *z_}}}); }

 private:
  static constexpr Range withinDetector{-100, 100};

  Parameter<float> x_{this, "x", 0, "Of its centre, cm", withinDetector};
  Parameter<float> y_{this, "y", 0, "Of its centre, cm", withinDetector};
  Parameter<float> z_{this, "z", 0, "Of its centre, cm", withinDetector};
  ConditionsOutput<BeamSpot> beamSpot_{this, "beam_spot", "The centre of the luminous region"};
};
PENSTOCK_REGISTER(PixelBeamSpot, "A beam spot at a given position");

class PixelGainFile : public ConditionsSource {
 public:
  void check() const override { charge_.scales(); }

  void prepare(Setup& setup) override {
    DetectorConditions conditions;
    readGains(*path_, charge_.scales(), conditions);
    setup.publish(layout_, {conditions.gainLayout});
    setup.publish(codes_, std::move(conditions.gainCodes));
  }

 private:
  Parameter<std::filesystem::path> path_{this, "path", required, "A file in the format of gain.bin"};
  ChargeScaleKeys charge_{this};
  ConditionsOutput<GainLayout> layout_{this, "gain_layout", "How the gain codes are laid out and decoded"};
  ConditionsOutput<GainCode> codes_{this, "gain_codes", "Gain and pedestal codes"};
};
PENSTOCK_REGISTER(PixelGainFile, "Every pixel's gain and pedestal, from a file");

class PixelGainScale : public ConditionsSource {
 public:
  void prepare(Setup& setup) override {
    GainLayout layout = setup.get(unscaled_).front();
    layout.gainMinimum *= *scale_;
    layout.gainStep *= *scale_;
    if (std::abs(layout.gainMinimum) > mostGainMinimum || std::abs(layout.gainStep) > mostGainStep) {
      throw Error(fmt::format("a scale of {} takes the least gain past {} or its step past {}; lower it", *scale_,
                              mostGainMinimum, mostGainStep));
    }
    setup.publish(layout_, {layout});
  }

 private:
  Conditions<GainLayout> unscaled_{this, "gains", "The constant gains to start from"};
  Parameter<float> scale_{this, "scale", 1, "The factor on every gain", Range{0, 1000}};
  ConditionsOutput<GainLayout> layout_{this, "gain_layout", "How the same gain codes are now decoded"};
};
PENSTOCK_REGISTER(PixelGainScale, "Other conditions' gains, all multiplied by one factor");

}  // namespace
}  // namespace penstock::pixel
