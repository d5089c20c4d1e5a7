#include "Plugins/Tracking/Events/EventData.h"

#include <algorithm>

#include "Framework/Parallel.h"

namespace penstock::tracking {

void EventData::countHits(const DetectorModule* modules) {
  std::fill_n(particles.hits, particles.size, 0);
  std::fill_n(particles.layers, particles.size, 0);
  std::vector<std::pair<std::int32_t, std::uint32_t>> crossings;
  for (std::size_t hit = 0; hit < hits.size; ++hit) {
    if (origins.particle[hit] != noRow) crossings.emplace_back(origins.particle[hit], modules[hits.module[hit]].layer);
  }
  std::ranges::sort(crossings);
  for (std::size_t index = 0; index < crossings.size(); ++index) {
    ++particles.hits[crossings[index].first];
    if (index == 0 || crossings[index] != crossings[index - 1]) ++particles.layers[crossings[index].first];
  }
}

void HitSource::fillPool(std::uint64_t available) {
  pooled_.resize(std::min<std::uint64_t>(*pool_, available));
  parallelFor(pooled_.size(), [this](std::size_t number) { pooled_[number] = make(number); });
}

void HitSource::produce(Event& event) const {
  const auto forEachOutput = [&](auto& data, const auto& publish) {
    if (!data.warning.empty()) event.warn(data.warning);
    publish(hits_, data.hits);
    publish(ignored_, data.ignored);
    publish(collisions_, data.collisions);
    publish(particles_, data.particles);
    publish(origins_, data.origins);
  };
  if (isPooled()) {
    forEachOutput(pooled_[event.number() % pooled_.size()],
                  [&](const auto& output, const auto& rows) { event.lend(output, rows); });
  } else {
    EventData data = make(event.number());
    forEachOutput(data, [&](const auto& output, auto& rows) { event.create(output) = std::move(rows); });
  }
}

}  // namespace penstock::tracking
