#include "Framework/Command/Arguments.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "Framework/Error.h"
#include "Framework/Text.h"

namespace penstock::detail {

Arguments sortArguments(const std::vector<std::string>& words, const std::vector<OptionForm>& forms) {
  CLI::App parser;
  parser.set_help_flag();
  parser.allow_extras();
  std::vector<std::string> names;
  try {
    for (const auto& [name, letter, takesValue] : forms) {
      const std::string both = (letter.empty() ? "" : "-" + letter + ",") + names.emplace_back("--" + name);
      (takesValue ? parser.add_option(both) : parser.add_flag(both)->disable_flag_override())->take_all();
      // An unset shell variable leaves this, and CLI11 would take the next word for the value.
      if (std::ranges::count(words, names.back() + "=") > 0)
        throw UsageError(names.back() + " has nothing after its =");
    }
    parser.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::Error& error) {
    throw UsageError(error.what());
  }

  Arguments sorted;
  for (const OptionForm& form : forms) {
    for (const std::string& value : parser.get_option("--" + form.name)->results()) {
      if (value.starts_with('-') && parser.get_option_no_throw(value.substr(0, value.find('='))) != nullptr) {
        throw UsageError("--" + form.name + " needs a value, but is followed by " + value);
      }
      sorted.options[form.name].push_back(form.takesValue ? value : "");
    }
  }
  bool optionsHaveEnded = false;
  for (const std::string& word : parser.remaining()) {
    if (optionsHaveEnded || word.size() < 2 || word[0] != '-') {
      sorted.positionals.push_back(word);
    } else if (word == "--") {
      optionsHaveEnded = true;
    } else {
      const std::string name = word.substr(0, word.find('='));
      throw UsageError("there is no option '" + name + "'; " + suggestion(name, names));
    }
  }
  return sorted;
}

}  // namespace penstock::detail
