#include "Framework/Expression/ExpressionUser.h"

#include <algorithm>

namespace penstock::expression {

void ExpressionUser::adopt(Program program) {
  program_ = std::move(program);
  const auto declare = [&](const ReadProduct& read, detail::PortKind kind) {
    AnyInput& input = inputs_.emplace_back(owner_, std::string(detail::renamedInputs) + read.label, "");
    input.kind = kind;
    input.type.schema = read.product.schema;
    input.id = read.product.id;
  };
  for (const ReadProduct& collection : program_.collections) declare(collection, detail::PortKind::Input);
  for (const ReadProduct& decision : program_.decisions) declare(decision, detail::PortKind::HostInput);
}

bool ExpressionUser::isNamedInExpression(const detail::Port& input) const {
  return std::ranges::any_of(inputs_, [&](const AnyInput& own) { return &own == &input; });
}

void ExpressionModule::prepare(Setup& setup) {
  setup.publish(code_, program().code);
  setup.publish(terms_, program().terms);
}

DeviceProgram ExpressionModule::queueTerms(Batch& batch, double* termValues) const {
  std::vector<AnyDeviceView> collections;
  for (const detail::Port* port : declaredPorts()) {
    if (port->kind == detail::PortKind::Input && isNamedInExpression(*port)) {
      collections.push_back(batch.get(*static_cast<const AnyInput*>(port)));
    }
  }
  DeviceProgram onDevice{batch.get(code_),
                         batch.get(terms_),
                         batch.oneRowEach().eventCount,
                         termValues,
                         static_cast<std::uint32_t>(program().terms.size()),
                         {},
                         {}};
  std::ranges::transform(collections, onDevice.offsets, [](const AnyDeviceView& view) { return view.rows.offsets; });
  std::ranges::transform(program().columns, onDevice.columns, [&](const ReadColumn& column) {
    return column.in(collections[column.collection].columns[column.column]);
  });
  for (std::uint32_t stage = 0; stage < program().stages; ++stage) kernels_->reduce(batch, onDevice, stage);
  return onDevice;
}

}  // namespace penstock::expression
