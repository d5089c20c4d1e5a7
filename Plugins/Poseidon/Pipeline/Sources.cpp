#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "Framework/Module.h"
#include "Plugins/Poseidon/Field/Element.h"
#include "Plugins/Poseidon/Pipeline/Products.h"
#include "Plugins/Poseidon/Sector/Check.h"

namespace penstock::poseidon {
namespace {

using PathList = std::vector<std::filesystem::path>;

// Hands out the runs of a queue of sectors of one shape.
class SectorSource : public Source {
 public:
  void check() const override {
    shape();
    if (!std::has_single_bit(*runColumns_)) {
      throw UsageError(fmt::format("run_columns is {}, which is not a power of two", *runColumns_));
    }
    if (replicas_->size() != caches_->size()) {
      throw UsageError(fmt::format("caches has {} entries and replicas {}; give one of each for each sector",
                                   caches_->size(), replicas_->size()));
    }
    if (std::ranges::count(*caches_, "") + std::ranges::count(*replicas_, "") > 0) {
      throw UsageError("the path of a cache or a replica is empty");
    }
  }

  void prepare(Setup& setup) override {
    // Even a small sector is cut into enough runs to keep the threads busy.
    constexpr std::uint64_t leastRuns = 64;
    constexpr std::uint64_t leastColumns = 512;
    const Shape sectorShape = shape();
    const std::uint64_t columns = std::min({std::uint64_t{*runColumns_}, sectorShape.baseLeaves,
                                            std::max(leastColumns, sectorShape.columns() / leastRuns)});
    layout_ = {sectorShape, static_cast<std::uint32_t>(columns)};
    sectors_ = listSectors();
    std::vector<QueuedSector> queue;
    for (SectorInputs& sector : sectors_) {
      if (sector.isInPlace && setup.job().shards > 1) {
        throw UsageError("shards that seal in place would change one another's inputs; give each job its own queue");
      }
      sector.isEncoded = sector.isInPlace && beginsAsTheCachesReplica(sector.paths);
      queue.push_back({&sector});
    }
    setup.publish(layoutTable_, {layout_});
    setup.publish(queueTable_, std::move(queue));
  }

  std::uint64_t size() const override { return sectors_.size() * layout_.runsPerSector(); }
  EventId id(std::uint64_t number) const override {
    return {number / layout_.runsPerSector() + 1, number % layout_.runsPerSector()};
  }
  std::uint64_t groupEnd(std::uint64_t number) const override { return id(number).run * layout_.runsPerSector(); }
  bool groupsFailAlone() const override { return true; }
  bool blocks() const override { return true; }
  std::vector<std::string> incidentalKeys() const override { return {"replicas"}; }

  void produce(Event& event) const override {
    const Moment began = Moment::clock::now();
    const EventId place = id(event.number());
    const SectorInputs& sector = sectors_[place.run - 1];
    const std::uint64_t first = place.event * layout_.columns;
    const std::span<Node> nodes = nodesOf(event.createPinned(nodes_, layout_.inputNodes()));
    const std::span<Node> layers = nodes.first(nodes.size() - layout_.columns);
    const std::span<Node> data = nodes.last(layout_.columns);
    const Moment readBegan = Moment::clock::now();
    const Reading ofLayers = sector.readLayers(first, layers);
    const Reading ofData = sector.readData(first, data);
    if (ofLayers != sector.reading || ofData != sector.reading)
      event.warn("direct I/O was not possible, so the page cache was used");
    const std::span<const Node> key = layers.last(layout_.columns);
    if (sector.isEncoded) std::ranges::transform(data, key, data.begin(), subtractModulo);
    if (sector.mustBePadded) sector.requirePadded(first, data, key);
    sector.requireDataOfTreeD(first, data);
    event.put(run_, {first, began, readBegan, Moment::clock::now()});
  }

 protected:
  virtual std::vector<SectorInputs> listSectors() const = 0;

  Shape shape() const { return shapeOfSector(parseSectorSize(*sectorSize_), *layers_); }
  std::vector<SectorPaths> listPaths() const {
    std::vector<SectorPaths> paths;
    for (std::size_t index = 0; index < caches_->size(); ++index) {
      paths.push_back({shape(), (*caches_)[index], {}, (*replicas_)[index]});
    }
    return paths;
  }

 private:
  Parameter<std::string> sectorSize_{this, "sector_size", required, "Of each sector, such as 32GiB"};
  Parameter<unsigned> layers_{this, "layers", 0, "2, 4, 8, 11, 16, 24 or 36; 0 is Filecoin's number for that size"};
  Parameter<PathList> caches_{this, "caches", {}, "The cache folder of each sector"};
  Parameter<PathList> replicas_{this, "replicas", {}, "Where each sector's replica goes"};
  Parameter<std::uint32_t> runColumns_{this, "run_columns", 65536, "The most columns in an event; a power of two",
                                       Range{treeArity, 1 << 20}};
  Output<SectorNodes> nodes_{this, "nodes", "The run's nodes of each layer and of the data"};
  Output<ColumnRun> run_{this, "run", "Which columns these are, and when they were read"};
  ConditionsOutput<RunLayout> layoutTable_{this, "layout", "The sectors' shape and the length of a run"};
  ConditionsOutput<QueuedSector> queueTable_{this, "sectors", "The queue"};

  RunLayout layout_{};
  std::vector<SectorInputs> sectors_;
};

class PoseidonSectorFiles : public SectorSource {
 public:
  void check() const override {
    SectorSource::check();
    const std::size_t sectors = listPaths().size();
    if (sectors == 0) throw UsageError("caches is empty; name the cache folder of each sector");
    if (*inPlace_ && !data_->empty()) throw UsageError("in place, each replica's file holds the data; set data = []");
    if (!data_->empty() && data_->size() != sectors) {
      throw UsageError(fmt::format(R"(caches has {} entries and data {}; give a file for each sector, or "" for zeros)",
                                   sectors, data_->size()));
    }
  }

  PathList inputFiles() const override {
    PathList files;
    for (const SectorInputs& sector : listSectors())
      std::ranges::copy(sector.paths.inputs(), std::back_inserter(files));
    return files;
  }

 private:
  std::vector<SectorInputs> listSectors() const override {
    std::vector<SectorInputs> sectors;
    for (SectorPaths& paths : listPaths()) {
      if (!data_->empty()) paths.data = (*data_)[sectors.size()];
      if (*inPlace_) paths.data = paths.replica;
      sectors.push_back({.paths = paths,
                         .reading = *direct_ ? Reading::Direct : Reading::Cached,
                         .dataIsKnown = *inPlace_ || !data_->empty(),
                         .mustBePadded = !paths.data.empty() && !*anyNodes_,
                         .isInPlace = *inPlace_});
    }
    return sectors;
  }

  Parameter<PathList> data_{this, "data", {}, R"(The data file of each sector, or "" for zeros)"};
  Parameter<bool> inPlace_{this, "in_place", false, "Each replica's file holds the data, and is replaced"};
  Parameter<bool> anyNodes_{this, "any_nodes", false, "For test vectors: accept data that padding cannot give"};
  Parameter<bool> direct_{this, "direct_io", false, "Read past the page cache, where the file system allows it"};
};
PENSTOCK_REGISTER(PoseidonSectorFiles, "Reads runs of columns from the layer files of a queue of Filecoin sectors");

class PoseidonGenerator : public SectorSource {
  std::vector<SectorInputs> listSectors() const override {
    std::vector<SectorPaths> paths = listPaths();
    if (paths.empty()) paths.push_back({shape()});
    std::vector<SectorInputs> sectors;
    for (const SectorPaths& sector : paths) sectors.push_back({sector, Generator{*seed_ + sectors.size(), *period_}});
    return sectors;
  }

  Parameter<std::uint64_t> seed_{this, "seed", 1, "Of the first sector; each next one has the next",
                                 Range{0, Generator::largestSeed}};
  Parameter<std::uint64_t> period_{this, "period", 0, "Nodes after which the inputs repeat; 0 for never"};
};
PENSTOCK_REGISTER(PoseidonGenerator, "Makes test sectors' layers and data; with no caches, one sector and no files");

}  // namespace
}  // namespace penstock::poseidon
