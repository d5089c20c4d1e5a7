// The modules that take expressions.

#include "Framework/Expression/Menu.h"
#include "Framework/Expression/Selector.h"

namespace penstock::expression {

PENSTOCK_REGISTER(Filter, "A filter that accepts the events that pass a cut");
PENSTOCK_REGISTER(Menu, "Many filters in one step: each key paths.NAME is a cut, and NAME its decision");
PENSTOCK_REGISTER(Selector, "Keeps the rows of any collection that pass a cut");

}  // namespace penstock::expression
