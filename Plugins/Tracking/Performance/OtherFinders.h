#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "Framework/Module.h"

namespace penstock::tracking::performance {

// A list of labels, in which each collection of tracks begins a finder and those up to the next one belong to it.
class OtherFinders {
 public:
  explicit OtherFinders(Component* owner)
      : inputs_(
            owner, "others",
            "More finders to lay over this one: the label of each one's tracks, then those of what is made from them") {
  }

  // In prepare. Returns their names.
  std::vector<std::string> resolve(const Schema& tracks) {
    std::vector<std::string> names;
    for (const AnyInputs::Product& product : inputs_.products) {
      if (isOfType(product, tracks)) {
        names.push_back(product.name.substr(0, product.name.find('.')));
        finders_.emplace_back();
      }
      if (finders_.empty())
        throw UsageError(fmt::format("'others' must begin with {}, not with {}", tracks.name, product.name));
      finders_.back().push_back(&product);
    }
    return names;
  }

  std::size_t size() const { return finders_.size(); }

  template <Collection T>
  std::optional<ConstView<T>> find(const Event& event, std::size_t finder) const {
    for (const AnyInputs::Product* product : finders_[finder]) {
      if (isOfType(*product, schemaOf<T>())) return detail::readProduct<T>(event.get(*product).columnPointers);
    }
    return std::nullopt;
  }

  template <Collection T>
  ConstView<T> get(const Event& event, std::size_t finder) const {
    if (const auto found = find<T>(event, finder)) return *found;
    throw Error(fmt::format("'others' has no {} after {}; add the label of the module that makes them",
                            T::collectionName, finders_[finder].front()->name));
  }

 private:
  static bool isOfType(const AnyInputs::Product& product, const Schema& schema) {
    return product.schema->name == schema.name && std::ranges::equal(product.schema->columns, schema.columns);
  }

  Optional<AnyInputs> inputs_;
  std::vector<std::vector<const AnyInputs::Product*>> finders_;
};

}  // namespace penstock::tracking::performance
