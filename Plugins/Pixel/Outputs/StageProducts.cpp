#include "Plugins/Pixel/Outputs/StageProducts.h"

#include <fmt/format.h>

#include <algorithm>
#include <bitset>
#include <cstring>
#include <utility>

#include "Plugins/Pixel/Ranges.h"

namespace penstock::pixel {
namespace {

template <Collection T>
const AnyInputs::Product* findProduct(const AnyInputs& inputs, bool needed) {
  const AnyInputs::Product* found = nullptr;
  for (const AnyInputs::Product& product : inputs.products) {
    if (product.schema->name != T::collectionName) continue;
    if (!std::ranges::equal(product.schema->columns, schemaOf<T>().columns)) {
      throw UsageError(
          fmt::format("{} has other columns than this plugin's {}: leave it out", product.name, T::collectionName));
    }
    if (found != nullptr) {
      throw UsageError(fmt::format("'keep' has {} twice, as {} and {}: list only one", T::collectionName, found->name,
                                   product.name));
    }
    found = &product;
  }
  if (needed && found == nullptr) {
    throw UsageError(fmt::format("'keep' has no {}: add the module that makes them", T::collectionName));
  }
  return found;
}

template <Collection T>
ConstView<T> viewOf(const Event& event, const AnyInputs::Product& product) {
  const AnyView any = event.get(product);
  typename T::template Columns<true> columns{};
  std::memcpy(&columns, any.columnPointers, sizeof columns);
  return {columns, any.size};
}

void checkLinks(const AnyInputs::Product& links, std::size_t linkRows, const AnyInputs::Product& linked,
                std::size_t linkedRows) {
  if (linkRows == linkedRows) return;
  throw Error(fmt::format("{} has {} rows but {} has {}: list in 'keep' the stages of one chain", links.name, linkRows,
                          linked.name, linkedRows));
}

template <class Number>
void checkRange(const AnyInputs::Product& product, const char* column, std::span<const Number> values,
                std::type_identity_t<Number> least, std::size_t end) {
  Number low = least;
  Number high = least;
  for (const Number value : values) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
  if (low == least && std::cmp_less(high, end)) return;
  throw Error(fmt::format("{} names {} {}, and there are {}: the input is damaged, or not of one chain", product.name,
                          column, low < least ? low : high, end));
}

}  // namespace

std::size_t Reconstruction::activeModules() const {
  std::bitset<moduleCount> active;
  for (const std::uint16_t module : std::span(digis.module, digis.size)) {
    if (module < moduleCount) active.set(module);
  }
  return active.count();
}

void StageProducts::resolve() {
  digis_ = findProduct<Digis>(inputs_, true);
  digiLinks_ = findProduct<DigiLinks>(inputs_, true);
  hits_ = findProduct<Hits>(inputs_, true);
  trackLinks_ = findProduct<TrackLinks>(inputs_, findProduct<Vertices>(inputs_, false) != nullptr);
  vertices_ = findProduct<Vertices>(inputs_, trackLinks_ != nullptr);
  tracks_ = findProduct<Tracks>(inputs_, hasVertices());
}

Reconstruction StageProducts::get(const Event& event) const {
  Reconstruction found{};
  found.digis = viewOf<Digis>(event, *digis_);
  found.digiLinks = viewOf<DigiLinks>(event, *digiLinks_);
  checkLinks(*digiLinks_, found.digiLinks.size, *digis_, found.digis.size);
  found.hits = viewOf<Hits>(event, *hits_);
  if (hasStray(found.digis)) throw Error(strayDigiCause);
  checkRange(*digiLinks_, "hit", std::span(found.digiLinks.cluster, found.digiLinks.size), noRow, found.hits.size);
  checkRange(*hits_, "module", std::span(found.hits.module, found.hits.size), 0, moduleCount);
  if (!hasTracks()) return found;
  found.tracks = viewOf<Tracks>(event, *tracks_);
  const std::span trackHits(reinterpret_cast<const std::int32_t*>(found.tracks->hits),
                            mostTrackHits * found.tracks->size);
  checkRange(*tracks_, "hit", trackHits, noRow, found.hits.size);
  if (!hasVertices()) return found;
  found.vertices = viewOf<Vertices>(event, *vertices_);
  found.trackLinks = viewOf<TrackLinks>(event, *trackLinks_);
  checkLinks(*trackLinks_, found.trackLinks->size, *tracks_, found.tracks->size);
  checkRange(*trackLinks_, "vertex", std::span(found.trackLinks->vertex, found.trackLinks->size), noRow,
             found.vertices->size);
  return found;
}

}  // namespace penstock::pixel
