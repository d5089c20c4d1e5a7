#pragma once

#include "Validation/Experiment/ExperimentFile.h"

namespace penstock::experiment {

// A run of one arm whose output is kept until the content of its inputs changes.
struct Stage {
  std::string name;  // the arm, a dash and the kind: products, kernels, nsys or ncu
  std::filesystem::path folder;
  std::filesystem::path output;  // in the folder
  bench::Invocation invocation;
  std::string fingerprint;

  bool isFresh() const;
  void run() const;
};

// `products` are those to dump, as label.output; `fingerprints` those of the arms' inputs.
std::vector<Stage> planStages(const Experiment& experiment, const Texts& products,
                              const std::array<std::string, 2>& fingerprints, const std::filesystem::path& folder);

// The outputs of both arms' stages of a kind, if there are two and both are fresh.
std::optional<std::array<std::filesystem::path, 2>> freshOutputs(const std::vector<Stage>& stages,
                                                                 const std::string& kind);

}  // namespace penstock::experiment
