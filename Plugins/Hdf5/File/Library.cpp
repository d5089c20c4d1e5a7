#include "Plugins/Hdf5/File/Library.h"

#include <fmt/format.h>

#include "Framework/Error.h"
#include "Plugins/Hdf5/File/Layout.h"

namespace penstock::hdf5 {

std::unique_lock<std::recursive_mutex> lockLibrary() {
  static std::recursive_mutex mutex;
  std::unique_lock lock(mutex);
  // A thread-safe build has this setting for each thread.
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  return lock;
}

void throwLibraryError() {
  std::string cause = "HDF5 gives no cause";
  const auto keepInnermost = [](unsigned depth, const H5E_error2_t* error, void* text) -> herr_t {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keepInnermost, &cause);
  throw Error(cause);
}

Handle::~Handle() {
  if (id_ < 0) return;
  const auto lock = lockLibrary();
  H5Idec_ref(id_);
}

hid_t nativeType(const Column& column) {
  const auto withWidth = [&](std::initializer_list<hid_t> types) {
    for (const hid_t type : types) {
      if (H5Tget_size(type) == column.numberBytes) return type;
    }
    throw Error(fmt::format("the column '{}' is of {}, which cannot be stored", column.name, typeName(column)));
  };
  if (column.kind == NumberKind::Floating) return withWidth({H5T_NATIVE_FLOAT, H5T_NATIVE_DOUBLE, H5T_NATIVE_LDOUBLE});
  return column.kind == NumberKind::Signed
             ? withWidth({H5T_NATIVE_INT8, H5T_NATIVE_INT16, H5T_NATIVE_INT32, H5T_NATIVE_INT64})
             : withWidth({H5T_NATIVE_UINT8, H5T_NATIVE_UINT16, H5T_NATIVE_UINT32, H5T_NATIVE_UINT64});
}

}  // namespace penstock::hdf5
