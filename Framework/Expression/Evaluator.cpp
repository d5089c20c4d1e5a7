#include "Framework/Expression/Evaluator.h"

#include <algorithm>
#include <boost/mp11/algorithm.hpp>

namespace penstock::expression {
namespace {

// SplitMix64's.
std::uint64_t mixed(std::uint64_t bits) {
  bits += 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

double fieldOf(std::uint32_t index, std::uint64_t number, EventId id) {
  const auto field = static_cast<Field>(index / 3);
  const auto part = static_cast<Part>(index % 3);
  const std::uint64_t whole = field == Field::Number ? number : field == Field::Run ? id.run : id.event;
  return static_cast<double>(part == Part::Whole ? whole : part == Part::High ? whole >> 32 : whole & 0xFFFFFFFF);
}

class DecisionReader {
 public:
  explicit DecisionReader(const Event& event) : event_(event) {}

  bool accepts(const ReadProduct& decision) {
    if (decision.holder.id != holder_) find(decision.holder);
    return bytes_ != nullptr && bytes_[decision.byte] != 0;
  }

 private:
  void find(const AnyInputs::Product& holder) {
    const AnyView rows = event_.get(holder);
    if (rows.size != 1 && rows.columnPointers != heldBackColumns.data()) {
      throw Error("the decision '" + holder.name + "' must have one row");
    }
    holder_ = holder.id;
    bytes_ = detail::readProduct<Decision>(rows.columnPointers).accept;
  }

  const Event& event_;
  std::uint32_t holder_ = ~0U;
  const std::uint8_t* bytes_ = nullptr;
};

// Hands `loop` the operation as a function that the compiler knows, so that the loop has no switch in it.
template <class Loop>
void withOperation(Op op, const Loop& loop) {
  boost::mp11::mp_with_index<static_cast<std::size_t>(Op::Constant)>(static_cast<std::size_t>(op), [&](auto index) {
    loop([](double left, double right) { return apply(static_cast<Op>(decltype(index)::value), left, right); });
  });
}

}  // namespace

bool Prescale::keeps(EventId id) const {
  return factor != 0 && mixed(mixed(seed + id.run) + id.event / factor) % factor == id.event % factor;
}

void Evaluator::readRows(const Program& program, const Event& event) {
  program_ = &program;
  collections_.clear();
  for (const ReadProduct& collection : program.collections) collections_.push_back(event.get(collection.product));
  columns_.clear();
  for (const ReadColumn& column : program.columns) {
    const AnyView& rows = collections_[column.collection];
    columns_.push_back(rows.size == 0 ? Numbers{} : column.in(rows.column(column.column).data()));
  }
  terms_.clear();
  for (const Term& term : program.terms) terms_.push_back(reduce(term));
}

void Evaluator::takeTerms(const Program& program, std::span<const double> terms) {
  program_ = &program;
  terms_.assign(terms.begin(), terms.end());
}

double Evaluator::reduce(const Term& term) {
  const AnyView& rows = collections_[term.collection];
  if (rows.columnPointers == heldBackColumns.data()) return notANumber;
  if (rows.size == 0) return term.ofNoRows();
  std::array<double, Term::lanes> lanes{};
  lanes.fill(term.start());
  forEachChunk(term.code, term.collection, [&](std::size_t /*firstRow*/, std::span<const double> values) {
    withOperation(term.combine, [&](auto combine) {
      for (std::size_t first = 0; first < values.size(); first += Term::lanes) {
        const std::size_t count = std::min<std::size_t>(Term::lanes, values.size() - first);
        for (std::size_t lane = 0; lane < count; ++lane) lanes[lane] = combine(lanes[lane], values[first + lane]);
      }
    });
  });
  return joinLanes(term.combine, lanes.data());
}

std::span<const double> Evaluator::evaluateChunk(Extent code, std::size_t firstRow, std::size_t rows) {
  std::size_t count = 0;
  for (const Instruction& step : std::span(program_->code).subspan(code.first, code.end - code.first)) {
    count = count + (step.isLeaf() ? 1 : 0) - (step.pops ? 1 : 0);
    if (count > pending_.size()) pending_.emplace_back();
    double* top = pending_[count - 1].data();
    if (step.op == Op::Column) {
      const Numbers numbers = columns_[step.index];
      numbers.withType([&](auto zero) {
        for (std::size_t row = 0; row < rows; ++row) top[row] = numbers.as<decltype(zero)>(firstRow + row);
      });
    } else if (step.isLeaf()) {
      std::fill_n(top, rows, step.op == Op::Term ? terms_[step.index] : step.constant);
    } else if (step.pops) {
      withOperation(step.op, [&, right = pending_[count].data()](auto operation) {
        for (std::size_t row = 0; row < rows; ++row) top[row] = operation(top[row], right[row]);
      });
    } else {
      withOperation(step.op, [&, right = step.constant](auto operation) {
        for (std::size_t row = 0; row < rows; ++row) top[row] = operation(top[row], right);
      });
    }
  }
  return {pending_[0].data(), rows};
}

std::span<const double> Evaluator::evaluateFormulas(const Event& event) {
  const Program& program = *program_;
  const EventId id = program.readsIdentifier ? event.id() : EventId{};
  DecisionReader decisions(event);
  const auto valueOf = [&](const Instruction& leaf) -> double {
    if (leaf.op == Op::Term) return terms_[leaf.index];
    if (leaf.op == Op::Formula) return formulas_[leaf.index];
    if (leaf.op == Op::Prescale) return program.prescales[leaf.index].keeps(id) ? 1 : 0;
    if (leaf.op == Op::Field) return fieldOf(leaf.index, event.number(), id);
    return decisions.accepts(program.decisions[leaf.index]) ? 1 : 0;
  };
  formulas_.resize(program.formulas.size());
  for (const std::uint32_t formula : program.order) {
    formulas_[formula] = evaluate(program.code.data(), program.formulas[formula].code, valueOf);
  }
  return formulas_;
}

}  // namespace penstock::expression
