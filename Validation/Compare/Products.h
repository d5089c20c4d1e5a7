#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "Framework/Error.h"
#include "Framework/Event.h"
#include "Framework/JobGraph.h"

namespace penstock::compare {

struct Product {
  std::string module;
  std::string output;
  const Schema* schema;
  AgreementRules rules;
  // By column: the product that an index points into, if each arm has it in an order of its own.
  std::vector<std::optional<std::size_t>> keyedTargets;

  std::string name() const { return module + "." + output; }
};

// Something of the job that the verdict says nothing about.
struct Omission {
  std::string name;
  std::string reason;
};

struct ProductList {
  std::vector<Product> products;  // each after those that it is made from
  std::vector<Omission> omissions;

  // As label.output.
  std::vector<std::string> names() const;
};

enum class Inputs : std::uint8_t { OwnArm, Reference };

// The collections of these modules, or those of them that the reference has. Throws Error if there are none.
ProductList listProducts(const JobGraph& graph, std::span<const std::uint32_t> modules, Inputs inputs,
                         const std::vector<std::string>* namesInReference = nullptr);

}  // namespace penstock::compare
