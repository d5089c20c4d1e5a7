#pragma once

#include <functional>

#include "Framework/ColumnType.h"
#include "Plugins/Root/File/Library.h"

namespace penstock::root {

// Throws Error for whatever ROOT would have thrown, printed as an error or aborted for during `work`, on this thread.
void callRoot(const std::function<void()>& work);
// For a destructor.
void callRootIgnoringErrors(const std::function<void()>& work) noexcept;

// As withNumberType. `requireStorable` has refused the rest.
template <class Visit>
void withStoredType(const Column& column, const Visit& visit) {
  withNumberType(column, [&]<class Number>(Number zero) {
    if constexpr (sizeof(Number) <= sizeof(double)) visit(zero);
  });
}

std::unique_ptr<NtupleWriter> createNtuple(const std::string& path, std::span<const StoredProduct> products,
                                           unsigned compression);
std::unique_ptr<NtupleReader> openNtuple(const std::string& path);
std::string readRecordText(const std::string& path);

}  // namespace penstock::root
