#include "Framework/Expression/Tokens.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace penstock::expression {
namespace {

constexpr std::string_view spaces = " \t\r\n";

bool isDigit(char letter) { return letter >= '0' && letter <= '9'; }

bool isOfName(char letter) {
  return isDigit(letter) || letter == '_' || (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
}

bool isKeyword(std::string_view word) {
  return word == "and" || word == "or" || word == "not" || word == "true" || word == "false";
}

std::size_t lengthOfName(std::string_view rest) {
  return static_cast<std::size_t>(std::ranges::find_if_not(rest, isOfName) - rest.begin());
}

// With any letters that follow, so that "2GeV" is one mistake.
std::size_t lengthOfNumber(std::string_view rest) {
  std::size_t length = 1;
  for (; length < rest.size(); ++length) {
    const bool isSign = rest[length] == '-' || rest[length] == '+';
    const bool isOfExponent = isSign && (rest[length - 1] == 'e' || rest[length - 1] == 'E');
    if (!isOfName(rest[length]) && rest[length] != '.' && !isOfExponent) break;
  }
  return length;
}

std::string adviceOn(std::string_view rest) {
  if (rest.starts_with('&')) return "write 'and'";
  if (rest.starts_with('|')) return "write 'or'";
  if (rest.starts_with('!') || rest.starts_with('~')) return "write 'not'";
  if (rest.starts_with("=>") || rest.starts_with("=<")) return fmt::format("write '{}='", rest[1]);
  if (rest.starts_with('=')) return "write '==' to compare";
  if (rest.starts_with('^') || rest.starts_with("**")) return "there are no powers; write x * x, or sqrt(x)";
  if (rest.starts_with('%')) return "there is no remainder; prescale(N) keeps one event in N";
  if (rest.starts_with('`')) return "this backquote is never closed";
  return "an expression cannot have this character; put a label that has it in `backquotes`";
}

Token tokenAt(std::string_view text, std::size_t position) {
  using Kind = Token::Kind;
  constexpr std::array<std::string_view, 16> symbols{"<=", ">=", "==", "!=", "<", ">", "+", "-",
                                                     "*",  "/",  "(",  ")",  "[", "]", ",", "."};
  const std::string_view rest = text.substr(position);
  if (isDigit(rest[0]) || (rest[0] == '.' && rest.size() > 1 && isDigit(rest[1]))) {
    return {Kind::Number, rest.substr(0, lengthOfNumber(rest)), position};
  }
  if (isOfName(rest[0])) {
    const std::string_view word = rest.substr(0, lengthOfName(rest));
    const bool followsDot = position > 0 && text[position - 1] == '.';
    return {isKeyword(word) && !followsDot ? Kind::Symbol : Kind::Name, word, position};
  }
  if (const std::size_t close = rest.find('`', 1); rest[0] == '`' && close != std::string_view::npos) {
    return {Kind::QuotedName, rest.substr(1, close - 1), position};
  }
  for (const std::string_view symbol : symbols) {
    if (rest.starts_with(symbol) && !rest.starts_with("**")) return {Kind::Symbol, symbol, position};
  }
  throw Mistake{position, adviceOn(rest)};
}

}  // namespace

std::string Mistake::describe(std::string_view text) const {
  constexpr std::size_t around = 50;
  const std::size_t first = position - std::min(position, around);
  std::string shown(text.substr(first, position - first + around));
  for (char& letter : shown) {
    if (letter < ' ' || letter > '~') letter = spaces.find(letter) != std::string_view::npos ? ' ' : '?';
  }
  return fmt::format("at character {}: {}\n    | {}\n    | {:>{}}", position + 1, message, shown, '^',
                     position - first + 1);
}

std::vector<Token> tokensOf(std::string_view text) {
  if (text.size() > mostCharacters) {
    throw Mistake{mostCharacters,
                  fmt::format("an expression may have at most {} characters; make paths of its parts", mostCharacters)};
  }
  std::vector<Token> tokens;
  for (std::size_t next = text.find_first_not_of(spaces); next < text.size();) {
    const Token& token = tokens.emplace_back(tokenAt(text, next));
    next = text.find_first_not_of(spaces, next + token.text.size() + (token.kind == Token::Kind::QuotedName ? 2 : 0));
  }
  tokens.push_back({Token::Kind::End, "", text.size()});
  return tokens;
}

bool isPlainName(std::string_view text) {
  return !text.empty() && !isDigit(text[0]) && lengthOfName(text) == text.size() && !isKeyword(text);
}

}  // namespace penstock::expression
