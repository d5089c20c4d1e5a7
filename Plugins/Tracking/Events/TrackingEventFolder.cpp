#include <fmt/format.h>

#include "DataFormats/TrackTruth.h"
#include "Framework/OutputFile.h"
#include "Plugins/Tracking/Detector/DetectorPorts.h"
#include "Plugins/Tracking/Kalman/Point.h"
#include "Plugins/Tracking/Truth/Matching.h"

namespace penstock::tracking {
namespace {

class TrackingEventFolder : public Sink {
 public:
  bool blocks() const override { return true; }

  void prepare(Setup& setup) override {
    folder_.emplace(*directory_);
    perCm_ = static_cast<float>(1 / lengthOf(*unit_));
    const auto layers = setup.get(layers_);
    std::string text =
        "volume_id,layer_id,module_id,cx,cy,cz,rot_xu,rot_yu,rot_zu,rot_xv,rot_yv,rot_zv,module_t,module_minhu,module_"
        "maxhu,"
        "module_hv,pitch_u,pitch_v,unit_in_mm\n";
    for (const DetectorModule& module : setup.get(modules_)) {
      const auto& [centre, u, v] = module.frame;
      const float perError = perCm_ * std::sqrt(12.0F);
      text += fmt::format("{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{:g}\n", layers[module.layer].volume,
                          layers[module.layer].id, module.id, centre.x * perCm_, centre.y * perCm_, centre.z * perCm_,
                          u.x, u.y, u.z, v.x, v.y, v.z, module.thickness / 2 * perCm_, module.halfWidths[0] * perCm_,
                          module.halfWidths[1] * perCm_, module.halfLength * perCm_, module.errors[0] * perError,
                          module.errors[1] * perError, lengthOf(*unit_) / lengthOf("mm"));
    }
    write("detectors.csv", text);
    write("detector.toml",
          fmt::format("format = 1\n\n[detector]\nunit = \"{}\"\nmodules = \"detectors.csv\"\n", *unit_));
  }

  void consume(const Event& event) override {
    const auto hits = event.get(hits_);
    const auto origins = event.get(origins_);
    const auto particles = event.get(particles_);
    const auto layers = event.get(layers_);
    const auto modules = event.get(modules_);
    requireSameChain(origins.size == hits.size);
    std::string hitText = "hit_id,x,y,z,volume_id,layer_id,module_id,u_error,v_error\n";
    std::string truthText = "hit_id,particle_id\n";
    for (std::size_t row = 0; row < hits.size; ++row) {
      requireSameChain(hits.module[row] < modules.size());
      const DetectorModule& module = modules[hits.module[row]];
      const Vector at = module.frame.at(hits.u[row], hits.v[row]) * perCm_;
      hitText +=
          fmt::format("{},{},{},{},{},{},{},{},{}\n", hits.id[row], at.x, at.y, at.z, layers[module.layer].volume,
                      layers[module.layer].id, module.id, hits.u_error[row] * perCm_, hits.v_error[row] * perCm_);
      if (origins.known[row] == 0) continue;
      truthText += fmt::format(
          "{},{}\n", hits.id[row],
          origins.particle[row] == noRow ? 0 : particles.id[checkedRow(origins.particle[row], particles.size)]);
    }
    std::string particleText = "particle_id,vx,vy,vz,px,py,pz,q,nhits\n";
    for (std::size_t row = 0; row < particles.size; ++row) {
      const float pt = particles.pt[row];
      particleText += fmt::format("{},{},{},{},{},{},{},{},{}\n", particles.id[row], particles.x[row] * perCm_,
                                  particles.y[row] * perCm_, particles.z[row] * perCm_,
                                  pt * std::cos(particles.phi[row]), pt * std::sin(particles.phi[row]),
                                  pt * std::sinh(particles.eta[row]), particles.charge[row], particles.hits[row]);
    }
    const std::string name = fmt::format("event{:09}-", event.id().event);
    write(name + "hits.csv", hitText);
    write(name + "truth.csv", truthText);
    write(name + "particles.csv", particleText);
  }

  void finish(Results& results) override {
    folder_->commit();
    results.add("directory", folder_->path().string());
  }

 private:
  void write(const std::string& name, std::string_view text) {
    OutputFile file(folder_->partialPath() / name);
    file.write(text);
    file.commit();
  }

  Parameter<std::filesystem::path> directory_{this, "directory", required,
                                              "The folder to write; it must be new or empty"};
  Parameter<std::string> unit_{this, "unit", "mm", "Of the lengths in its files", Choices{"mm", "cm", "m"}};
  Input<LocalHits> hits_{this, "hits", "The hits to write"};
  Input<TrueParticles> particles_{this, "truth", "Their particles"};
  Input<HitOrigins> origins_{this, "truth", "The particle behind each hit"};
  Conditions<DetectorLayer> layers_{this, "geometry", "The detector's layers"};
  Conditions<DetectorModule> modules_{this, "geometry", "Its modules"};
  std::optional<OutputFolder> folder_;
  float perCm_ = 1;
};

PENSTOCK_REGISTER(TrackingEventFolder,
                  "Writes hits, truth and the detector's modules as CSV tables, in TrackML's layout");

}  // namespace
}  // namespace penstock::tracking
