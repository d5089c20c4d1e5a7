#include "Framework/Support/EventFault.h"

#include <new>

namespace penstock::detail {

void rethrowIn(const std::string& context) {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    throw Error(context + ": out of host memory; try fewer --streams or a smaller --batch");
  } catch (const std::exception& error) {
    throw Error(context + ": " + error.what());
  } catch (...) {
    throw Error(context + ": it threw something that is no std::exception");
  }
}

void rethrowAsFaultOf(std::uint32_t node, const std::string& context) {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    rethrowIn(context);
  } catch (const DeviceFault&) {
    rethrowIn(context);
  } catch (const BudgetSpent&) {
    rethrowIn(context);
  } catch (const std::exception& error) {
    throw EventFault(node, context, error.what());
  } catch (...) {
    rethrowIn(context);
  }
}

}  // namespace penstock::detail
