#pragma once

// For a file format that holds any collections: what to keep of each besides its rows, and how to offer it again.

#include <deque>
#include <map>

#include "Framework/Module.h"
#include "Framework/ProductContext.h"

namespace penstock {

struct StoredProduct {
  std::string name;
  const Schema* schema;
  ProductContext context{};
};

// In a sink's prepare. The contexts name only products that are among those kept.
std::vector<StoredProduct> storedProducts(const JobInfo& job, const AnyInputs& keep);

// A line for each column and each link. Files with the same text can be read or joined as one.
std::string describeProducts(std::span<const StoredProduct> products);

// The first of one event's indices that is neither noRow nor below `rows`.
std::optional<std::int32_t> findStrayIndex(std::span<const std::byte> indices, std::uint64_t rows);

// A source of products that an earlier job stored. Their links hold in this job too, and in what it stores.
class StoredSource : public Source {
 public:
  // Internal. By output; the products in it are outputs' names.
  const std::map<std::string, ProductContext>& contexts() const { return contexts_; }

 protected:
  // In declareOutputs. LABEL.OUTPUT becomes the output OUTPUT, unless two would, or `withLabels` is set.
  void offer(std::span<const StoredProduct> products, bool withLabels);
  // In the order of the products.
  const std::deque<AnyOutput>& outputs() const { return outputs_; }

 private:
  std::deque<AnyOutput> outputs_;
  std::map<std::string, ProductContext> contexts_;
};

}  // namespace penstock
