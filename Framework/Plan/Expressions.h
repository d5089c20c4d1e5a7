#pragma once

// The plan's side of expressions: the filters that a `when` implies, and what names stand for.

#include "Framework/Expression/ExpressionUser.h"
#include "Framework/Plan/Plan.h"

namespace penstock::detail {

// Null for any other kind of component.
inline expression::ExpressionUser* expressionsOf(const Node& node) {
  return dynamic_cast<expression::ExpressionUser*>(node.component.get());
}

// Before wiring: fills each Node::when. An entry that is more than a reference becomes a Filter of its own.
void readWhenKeys(Plan& plan, FaultList& faults);

// Once every product has its type: compiles the node's expressions, and adds what they read to its needs.
void compileExpressions(Plan& plan, std::uint32_t node, FaultList& faults);

}  // namespace penstock::detail
