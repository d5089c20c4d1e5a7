#include "Framework/Expression/Menu.h"

#include <fmt/format.h>

#include <algorithm>

namespace penstock::expression {

Decider::ArrayOutput::ArrayOutput(Component* owner, const char* portName, NumberKind numberKind,
                                  std::size_t numberBytes)
    : AnyOutput(owner, portName, schemaOf<Decision>()), column{"values", "", numberKind, numberBytes, 1, ""} {
  kind = detail::PortKind::HostOutput;
  type.schema = &schema;
}

void Decider::addPath(const std::string& name, const char* help) {
  AnyOutput& path = paths_.emplace_back(this, name, schemaOf<Decision>());
  path.kind = detail::PortKind::HostOutput;
  path.help = help;
}

void Decider::adopt(Program program) {
  terms_.column.numbersPerRow = std::max<std::size_t>(program.terms.size(), 1);
  decisions_.column.numbersPerRow = paths_.size();
  ExpressionUser::adopt(std::move(program));
}

void Decider::produce(Event& event) const {
  Evaluator& evaluator = evaluatorFor(event);
  evaluator.readRows(program(), event);
  decide(event, evaluator);
}

void Decider::acquire(Batch& batch) const {
  queueTerms(batch, static_cast<double*>(batch.create(terms_, batch.oneRowEach()).columns[0]));
}

void Decider::produce(CompletedEvent& event) const {
  Evaluator& evaluator = evaluatorFor(event);
  const AnyView terms = event.get(AnyInputs::Product{"", &terms_.schema, terms_.id});
  evaluator.takeTerms(program(), detail::asRecords<double>(terms.column(0)));
  decide(event, evaluator);
}

void Decider::decide(Event& event, Evaluator& evaluator) const {
  std::ranges::transform(evaluator.evaluateFormulas(event), event.create(decisions_, 1).column(0).begin(),
                         [](double value) { return static_cast<std::byte>(value != 0); });
}

std::vector<std::string> Menu::readOwnKeys(const detail::Section& section, FaultList& faults) {
  std::vector<std::string> keys;
  for (const detail::Setting& setting : section.settings) {
    if (!setting.key.starts_with(detail::namedPaths)) continue;
    keys.push_back(setting.key);
    const std::string name = setting.key.substr(detail::namedPaths.size());
    if (!isPlainName(name)) {
      faults.add(setting.origin, fmt::format("{} cannot be a path's name; use letters, digits and '_', start with a "
                                             "letter, and avoid and, or, not, true and false",
                                             toToml(name)));
      continue;
    }
    const std::string text = detail::textOf(section, setting.key, faults).value_or("false");
    formulas_.push_back({setting.key, text, Formula::Gives::Decision, name});
    addPath(name, "");
  }
  if (keys.empty()) {
    faults.add(section.origin, fmt::format("[{0}] needs paths: write lines such as hard = \"max(tracks.pt) > 20\" "
                                           "under [{0}.paths]",
                                           section.name));
  }
  return keys;
}

std::vector<Formula> Menu::formulas(const std::string& label) const {
  std::vector<Formula> seeded = formulas_;
  for (Formula& formula : seeded) formula.seed = seed(label) + '.' + formula.name;
  return seeded;
}

}  // namespace penstock::expression
