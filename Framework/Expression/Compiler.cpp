#include "Framework/Expression/Compiler.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "Framework/ColumnType.h"
#include "Framework/Digest.h"
#include "Framework/Text.h"

namespace penstock::expression {
namespace {

// The place of the item in the list, which it joins if it is new.
template <class T, class Key = std::identity>
std::uint32_t placeIn(std::vector<T>& list, const T& item, const Key& key = {}) {
  const auto place = static_cast<std::uint32_t>(std::ranges::find(list, key(item), key) - list.begin());
  if (place == list.size()) list.push_back(item);
  return place;
}

std::uint32_t productOf(const ReadProduct& read) { return read.product.id; }

NumberType typeOf(NumberKind kind, std::size_t bytes) {
  if (kind == NumberKind::Floating) return bytes == sizeof(float) ? NumberType::Float32 : NumberType::Float64;
  const NumberType smallest = kind == NumberKind::Signed ? NumberType::Int8 : NumberType::UInt8;
  return static_cast<NumberType>(static_cast<int>(smallest) + std::countr_zero(bytes));
}

void requireAtMost(std::size_t count, std::size_t most, std::string_view things, std::size_t position) {
  if (count <= most) return;
  throw Mistake{position, fmt::format("one section may have at most {} different {}; split it", most, things)};
}

void checkElement(const Name& name, std::size_t width) {
  if (width == 1 ? !name.element : name.element.value_or(width) < width) return;
  const std::string& last = name.parts.back();
  throw Mistake{name.position, width == 1
                                   ? fmt::format("'{}' is no array; leave the index out", last)
                                   : fmt::format("'{0}' has {1} numbers in each row; choose from {0}[0] to {0}[{2}]",
                                                 last, width, width - 1)};
}

class Compiler final : public Meanings {
 public:
  Compiler(const std::vector<Formula>& formulas, const Scope& scope)
      : formulas_(formulas), scope_(scope), isBegun_(formulas.size()) {
    for (const Formula& formula : formulas) {
      if (!formula.name.empty()) names_.push_back(formula.name);
    }
    program_.formulas.resize(formulas.size());
  }

  Program run() && {
    for (std::uint32_t formula = 0; formula < formulas_.size(); ++formula) compileOnce(formula, 0);
    return std::move(program_);
  }

  Operand ofName(const Name& name, unsigned nesting) override {
    if (const std::optional<std::uint32_t> formula = findFormula(name)) return ofFormula(*formula, name, nesting);
    if (name.parts.size() == 2 && name.parts[0] == "event" && !name.isQuoted) return ofField(name);
    const Referent referent = scope_.find(name, names_);
    current().products.insert(referent.read.product.id);
    if (!referent.column) checkElement(name, 1);
    if (referent.isDecision) {
      return Operand::leaf({Op::Decision, false, placeIn(program_.decisions, referent.read, productOf)},
                           Operand::Kind::Condition, name.position);
    }
    const std::uint32_t collection = placeIn(program_.collections, referent.read, productOf);
    requireAtMost(collection + 1, mostCollections, "collections", name.position);
    Operand result =
        referent.column ? ofColumn(collection, *referent.column, name) : Operand::constant(1, name.position);
    if (!referent.column) result.kind = Operand::Kind::Collection;
    result.rows = collection;
    return result;
  }

  Operand ofTerm(Op combine, const Operand& ofRows) override {
    std::vector<Term>& terms = program_.terms;
    const auto isIt = [&](const Term& term) {
      const std::span code = std::span(program_.code).subspan(term.code.first, term.code.end - term.code.first);
      return term.combine == combine && term.collection == ofRows.rows && std::ranges::equal(code, ofRows.code, isSame);
    };
    const auto index = static_cast<std::uint32_t>(std::ranges::find_if(terms, isIt) - terms.begin());
    requireAtMost(index + 1, mostTerms, "uses of count, sum, min, max, any and all", ofRows.position);
    if (index == terms.size()) {
      std::uint32_t stage = 0;
      for (const Instruction& step : ofRows.code) {
        if (step.op == Op::Term) stage = std::max(stage, terms[step.index].stage + 1);
      }
      terms.push_back({emit(ofRows), ofRows.rows.value(), stage, combine});
      program_.stages = std::max(program_.stages, stage + 1);
    }
    return Operand::leaf({Op::Term, false, index}, Operand::Kind::Number, ofRows.position);
  }

  Operand ofPrescale(std::uint64_t factor, std::size_t position) override {
    Open& open = open_.back();
    program_.prescales.push_back({factor, digestOf(formulas_[open.formula].seed, open.prescales++)});
    program_.readsIdentifier = true;
    return Operand::leaf({Op::Prescale, false, static_cast<std::uint32_t>(program_.prescales.size() - 1)},
                         Operand::Kind::Condition, position);
  }

 private:
  struct Open {
    std::uint32_t formula;
    std::uint64_t prescales = 0;
  };

  // Dividing by 0 and by -0 are not the same.
  static bool isSame(const Instruction& left, const Instruction& right) {
    return left == right && std::signbit(left.constant) == std::signbit(right.constant);
  }

  CompiledFormula& current() { return program_.formulas[open_.back().formula]; }

  Extent emit(const Operand& operand) {
    const auto first = static_cast<std::uint32_t>(program_.code.size());
    program_.code.insert(program_.code.end(), operand.code.begin(), operand.code.end());
    return {first, static_cast<std::uint32_t>(program_.code.size())};
  }

  void compileOnce(std::uint32_t index, unsigned nesting) {
    if (isBegun_[index]) return;
    isBegun_[index] = true;
    const Formula& formula = formulas_[index];
    open_.push_back({index});
    try {
      const Operand result = parse(formula.text, *this, nesting);
      checkResult(formula, result);
      current().code = emit(result);
      current().rows = result.rows;
    } catch (const Mistake& mistake) {
      scope_.report(formula, mistake.message.empty() ? "" : mistake.describe(formula.text));
    }
    open_.pop_back();
    program_.order.push_back(index);
  }

  void checkResult(const Formula& formula, const Operand& result) const {
    formula.gives == Formula::Gives::Numbers ? result.requireNumber() : result.requireCondition();
    if (formula.gives == Formula::Gives::Decision && result.rows) {
      throw Mistake{result.position,
                    "this says yes or no for each row, and not for the event; put it in any(), all() or count()"};
    }
    if (formula.gives != Formula::Gives::RowDecisions) return;
    if (result.rows && program_.collections[*result.rows].product.id == formula.judged) return;
    throw Mistake{result.position, "this must say yes or no for each row of the collection that `rows` names"};
  }

  // A formula's own name is left for a module to have.
  std::optional<std::uint32_t> findFormula(const Name& name) const {
    const bool isBare = name.parts.size() == 1;
    if (!isBare && (name.parts.size() != 2 || name.parts[0] != scope_.ownLabel)) return std::nullopt;
    const auto index =
        static_cast<std::uint32_t>(std::ranges::find(formulas_, name.parts.back(), &Formula::name) - formulas_.begin());
    const bool isFound = index < formulas_.size() && !name.parts.back().empty();
    return isFound && (!isBare || index != open_.back().formula) ? std::optional(index) : std::nullopt;
  }

  Operand ofFormula(std::uint32_t index, const Name& name, unsigned nesting) {
    checkElement(name, 1);
    if (std::ranges::count(open_, index, &Open::formula) > 0) {
      throw Mistake{name.position, fmt::format("the paths form a cycle through '{}'", formulas_[index].name)};
    }
    if (!isBegun_[index] && nesting >= mostNesting) {
      throw Mistake{
          name.position,
          fmt::format("paths that name later ones may nest at most {} deep; put that one first", mostNesting)};
    }
    compileOnce(index, nesting + 1);
    const std::set<std::uint32_t>& products = program_.formulas[index].products;
    current().products.insert(products.begin(), products.end());
    return Operand::leaf({Op::Formula, false, index}, Operand::Kind::Condition, name.position);
  }

  Operand ofField(const Name& name) {
    static const std::vector<std::string> fields{"number", "run", "id"};
    const auto field = static_cast<std::uint32_t>(std::ranges::find(fields, name.parts[1]) - fields.begin());
    if (field == fields.size()) {
      throw Mistake{name.position,
                    fmt::format("an event has no '{}'; {}", name.parts[1], suggestion(name.parts[1], fields))};
    }
    checkElement(name, 1);
    program_.readsIdentifier = true;
    const auto read = [&](Part part) { return Instruction{Op::Field, false, 3 * field + static_cast<unsigned>(part)}; };
    Operand result = Operand::leaf(read(Part::Whole), Operand::Kind::Number, name.position);
    result.halves = {read(Part::High), read(Part::Low)};
    return result;
  }

  Operand ofColumn(std::uint32_t collection, std::uint32_t index, const Name& name) {
    const Column& column = program_.collections[collection].product.schema->columns[index];
    checkElement(name, column.numbersPerRow);
    const std::size_t bytes = column.numberBytes;
    if (bytes > sizeof(double) || (column.kind == NumberKind::Floating && bytes < sizeof(float))) {
      throw Mistake{name.position, fmt::format("an expression cannot read a column of {}", numberTypeName(column))};
    }
    const auto read = [&](std::size_t byte, NumberType type) {
      const ReadColumn wanted{collection, index, static_cast<std::uint32_t>(name.element.value_or(0) * bytes + byte),
                              static_cast<std::uint32_t>(column.rowBytes()), type};
      const std::uint32_t place = placeIn(program_.columns, wanted);
      requireAtMost(place + 1, mostColumnsRead, "columns, where one of 64-bit integers counts as three", name.position);
      return Instruction{Op::Column, false, place};
    };
    const NumberType type = typeOf(column.kind, bytes);
    Operand result = Operand::leaf(read(0, type), Operand::Kind::Number, name.position);
    result.isFloat32 = type == NumberType::Float32;
    if (type == NumberType::Int64 || type == NumberType::UInt64) {
      static_assert(std::endian::native == std::endian::little);
      result.halves = {read(4, typeOf(column.kind, 4)), read(0, NumberType::UInt32)};
    }
    return result;
  }

  const std::vector<Formula>& formulas_;
  const Scope& scope_;
  std::vector<std::string> names_;
  std::vector<bool> isBegun_;
  std::vector<Open> open_;
  Program program_;
};

}  // namespace

Program compile(const std::vector<Formula>& formulas, const Scope& scope) { return Compiler(formulas, scope).run(); }

}  // namespace penstock::expression
