#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace penstock::expression {

inline constexpr std::size_t mostCharacters = 20'000;

// Thrown while an expression is read. With no message, its cause has been reported already.
struct Mistake {
  std::size_t position;
  std::string message;

  // "at character 7: MESSAGE", and below it that part of the text with a mark.
  std::string describe(std::string_view text) const;
};

struct Token {
  enum class Kind : std::uint8_t { Name, QuotedName, Number, Symbol, End };  // the keywords are symbols

  Kind kind;
  std::string_view text;
  std::size_t position;
};

// The last is the End.
std::vector<Token> tokensOf(std::string_view text);

// Whether an expression can have it with no backquotes.
bool isPlainName(std::string_view text);

}  // namespace penstock::expression
