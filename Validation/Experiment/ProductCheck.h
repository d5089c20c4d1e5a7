#pragma once

#include "Validation/Compare/Products.h"
#include "Validation/Experiment/ExperimentFile.h"

namespace penstock::experiment {

// Whether both arms give the same products, within the tolerances of the baseline's job.
class ProductCheck {
 public:
  struct Result {
    bool differ;
    std::string verdict;  // "agree", "DIFFER" or "not checked"
    std::string details;
  };

  explicit ProductCheck(const Experiment& experiment);

  // As label.output; none if there is nothing to check.
  Texts names() const { return list_.names(); }
  Result compare(const std::optional<std::array<std::filesystem::path, 2>>& dumps) const;

 private:
  JobGraph graph_;
  compare::ProductList list_;
  std::string whyNotChecked_ = "a stage is stale";
};

}  // namespace penstock::experiment
