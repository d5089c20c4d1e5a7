#pragma once

#include <map>
#include <string>
#include <vector>

namespace penstock::detail {

struct OptionForm {
  std::string name;
  std::string letter;  // of the short form, if it has one
  bool takesValue;
};

struct Arguments {
  std::map<std::string, std::vector<std::string>> options;  // by name; a flag's values are empty
  std::vector<std::string> positionals;
};

// Throws UsageError.
Arguments sortArguments(const std::vector<std::string>& words, const std::vector<OptionForm>& forms);

}  // namespace penstock::detail
