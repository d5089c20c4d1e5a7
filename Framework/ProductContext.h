#pragma once

#include <map>
#include <string>
#include <vector>

namespace penstock {

// What only the job that made a product knows of it. Products are named as "label.output".
struct ProductContext {
  // For readers, unique in the job. A module's main product has its label, a source's its output's name, and any other
  // is label_output.
  std::string shortName;
  // For each index column, the product that it points into, unless it could mean two.
  std::map<std::string, std::string> targets;
  // For a collection of nothing but single indices, which has a row for each row of another: its module's inputs.
  std::vector<std::string> inputs;
};

}  // namespace penstock
