#include "Framework/Expression/Parser.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <span>

#include "Framework/Text.h"

namespace penstock::expression {
namespace {

struct Operator {
  std::string_view symbol;
  Op op;
};

constexpr Operator disjunctions[] = {{"or", Op::Or}};
constexpr Operator conjunctions[] = {{"and", Op::And}};
constexpr Operator comparisons[] = {{"<", Op::Less},    {"<=", Op::LessOrEqual},
                                    {">", Op::Greater}, {">=", Op::GreaterOrEqual},
                                    {"==", Op::Equal},  {"!=", Op::Unequal}};
constexpr Operator additions[] = {{"+", Op::Add}, {"-", Op::Subtract}};
constexpr Operator multiplications[] = {{"*", Op::Multiply}, {"/", Op::Divide}};

class Parser {
 public:
  Parser(std::string_view text, Meanings& meanings, unsigned nesting)
      : tokens_(tokensOf(text)), meanings_(meanings), nesting_(nesting) {}

  Operand whole() {
    Operand result = disjunction();
    if (next().kind != Token::Kind::End) refuse("'and', 'or' or another operator");
    return result;
  }

 private:
  using Rule = Operand (Parser::*)();

  const Token& next() const { return tokens_[next_]; }
  bool nextIsName() const { return next().kind == Token::Kind::Name || next().kind == Token::Kind::QuotedName; }

  bool take(std::string_view symbol) {
    const bool isThere = next().kind == Token::Kind::Symbol && next().text == symbol;
    next_ += isThere ? 1 : 0;
    return isThere;
  }

  std::optional<Op> takeAny(std::span<const Operator> operators) {
    for (const Operator& candidate : operators) {
      if (take(candidate.symbol)) return candidate.op;
    }
    return std::nullopt;
  }

  [[noreturn]] void refuse(std::string_view wanted) const {
    const std::string word = boost::to_lower_copy(std::string(next().text));
    if (word != next().text && (word == "and" || word == "or")) throw Mistake{next().position, "write '" + word + "'"};
    const std::string found = next().kind == Token::Kind::End ? "the end" : fmt::format("'{}'", next().text);
    throw Mistake{next().position, fmt::format("{} should come here, not {}", wanted, found)};
  }

  void expect(std::string_view symbol) {
    if (!take(symbol)) refuse(fmt::format("'{}'", symbol));
  }

  std::uint64_t wholeNumber() {
    const auto number = next().kind == Token::Kind::Number ? parseNumber<std::uint64_t>(next().text) : std::nullopt;
    if (!number) refuse("a whole number of 0 or more");
    ++next_;
    return number.value();
  }

  Operand nested(Rule rule) {
    if (++nesting_ > mostNesting) {
      throw Mistake{next().position,
                    fmt::format("brackets, functions and signs may nest at most {} deep", mostNesting)};
    }
    Operand result = (this->*rule)();
    --nesting_;
    return result;
  }

  Operand series(std::span<const Operator> operators, Rule rule) {
    Operand result = (this->*rule)();
    while (const std::optional<Op> op = takeAny(operators)) result = applyTo(*op, std::move(result), (this->*rule)());
    return result;
  }

  Operand disjunction() { return series(disjunctions, &Parser::conjunction); }
  Operand conjunction() { return series(conjunctions, &Parser::negation); }
  Operand negation() { return take("not") ? applyTo(Op::Not, nested(&Parser::negation)) : comparison(); }
  Operand sum() { return series(additions, &Parser::product); }
  Operand product() { return series(multiplications, &Parser::signedValue); }
  Operand signedValue() { return take("-") ? applyTo(Op::Negate, nested(&Parser::signedValue)) : value(); }

  Operand comparison() {
    Operand left = sum();
    const std::optional<Op> op = takeAny(comparisons);
    if (!op) return left;
    Operand result = applyTo(*op, std::move(left), sum());
    const std::size_t position = next().position;
    if (takeAny(comparisons)) throw Mistake{position, "compare two values at a time, as in a < x and x < b"};
    return result;
  }

  Operand value() {
    const Token token = next();
    if (take("(")) return closedArgument();
    if (take("true") || take("false")) {
      return Operand::leaf({Op::Constant, false, 0, token.text == "true" ? 1.0 : 0.0}, Operand::Kind::Condition,
                           token.position);
    }
    if (token.kind != Token::Kind::Number && !nextIsName()) refuse("a name, a number or '('");
    ++next_;
    if (token.kind == Token::Kind::Number) return literal(token);
    return token.kind == Token::Kind::Name && take("(") ? call(token) : named(token);
  }

  Operand closedArgument() {
    Operand argument = nested(&Parser::disjunction);
    expect(")");
    return argument;
  }

  static Operand literal(const Token& token) {
    const std::optional<double> real = parseNumber<double>(token.text);
    if (!real) {
      throw Mistake{token.position,
                    fmt::format("'{}' is no number such as 2, 0.5 or 1e-3; a label that starts with a digit needs "
                                "`backquotes`",
                                token.text)};
    }
    Operand result = Operand::constant(*real, token.position);
    const std::optional<std::uint64_t> integer =
        *real >= 0x1p53 ? parseNumber<std::uint64_t>(token.text) : std::nullopt;
    if (!integer) return result;
    result.halves = {{Op::Constant, false, 0, static_cast<double>(*integer >> 32)},
                     {Op::Constant, false, 0, static_cast<double>(*integer & 0xFFFFFFFF)}};
    return result;
  }

  Operand named(const Token& first) {
    Name name{{std::string(first.text)}, {}, first.kind == Token::Kind::QuotedName, first.position};
    while (take(".")) {
      if (!nextIsName()) refuse("a name");
      name.parts.emplace_back(tokens_[next_++].text);
    }
    if (take("[")) {
      name.element = wholeNumber();
      expect("]");
    }
    return meanings_.ofName(name, nesting_);
  }

  Operand call(const Token& function) {
    static const std::vector<std::string> functions{"abs", "sqrt", "min", "max",     "count",
                                                    "sum", "any",  "all", "prescale"};
    const std::string_view name = function.text;
    if (std::ranges::count(functions, name) == 0) {
      throw Mistake{function.position, fmt::format("there is no function '{}'; {}", name, suggestion(name, functions))};
    }
    Operand result = name == "prescale" ? meanings_.ofPrescale(wholeNumber(), function.position)
                                        : applyFunction(name, nested(&Parser::disjunction));
    expect(")");
    result.position = function.position;
    return result;
  }

  Operand applyFunction(std::string_view name, Operand argument) {
    if (name == "abs" || name == "sqrt") return applyTo(name == "abs" ? Op::Absolute : Op::Root, std::move(argument));
    const Op combine = name == "min" ? Op::Least : name == "max" ? Op::Greatest : Op::Add;
    if (combine != Op::Add && take(",")) return applyTo(combine, std::move(argument), nested(&Parser::disjunction));
    if (!argument.rows) {
      throw Mistake{argument.position, fmt::format("{} goes over rows, so it needs a column, as LABEL.COLUMN", name)};
    }
    if (name == "sum" || combine != Op::Add) {
      argument.requireNumber();
    } else if (name != "count" || argument.kind != Operand::Kind::Collection) {
      argument.requireCondition();
    }
    if (name == "all") argument = applyTo(Op::Not, std::move(argument));
    Operand term = meanings_.ofTerm(combine, argument);
    term.isFloat32 = argument.isFloat32 && combine != Op::Add;
    if (name != "any" && name != "all") return term;
    return applyTo(name == "any" ? Op::Greater : Op::Equal, std::move(term), Operand::constant(0, argument.position));
  }

  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  Meanings& meanings_;
  unsigned nesting_;
};

}  // namespace

Operand parse(std::string_view text, Meanings& meanings, unsigned nesting) {
  return Parser(text, meanings, nesting).whole();
}

}  // namespace penstock::expression
