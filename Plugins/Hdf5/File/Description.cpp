#include "Plugins/Hdf5/File/Description.h"

#include <algorithm>

#include "Framework/Digest.h"

namespace penstock::hdf5 {

void Totals::add(const Totals& other) {
  hardware.insert(other.hardware.begin(), other.hardware.end());
  for (const auto& [filter, events] : other.rejected) rejected[filter] += events;
  links.resize(other.links.size(), Indices::InRange);
  for (std::size_t link = 0; link < links.size(); ++link) links[link] = std::min(links[link], other.links[link]);
}

std::uint64_t Description::textDigest(const Layout& layout) const {
  std::uint64_t digest = 0;
  const auto add = [&](const auto&... texts) { ((digest = digestOf(std::string_view(texts), digest)), ...); };
  add(version, job, provenance.identity);
  for (const std::string& kind : totals.hardware) add(kind);
  for (const Layout::List& list : layout.kept.lists) {
    add(list.product.name, list.product.schema->name);
    for (const Column& column : list.product.schema->columns) add(column.name, column.unit, column.target);
    const auto& [shortName, targets, inputs] = list.product.context;
    if (!shortName.empty()) add(shortName);
    for (const auto& [column, target] : targets) add(column, target);
    for (const std::string& input : inputs) add(input);
  }
  return digest;
}

}  // namespace penstock::hdf5
