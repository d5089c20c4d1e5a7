#include "Plugins/Hdf5/File/Library.h"

#include <fmt/format.h>

#include "Framework/Error.h"
#include "Plugins/Hdf5/File/Layout.h"

namespace penstock::hdf5 {
namespace {

Handle textType() {
  Handle type(H5Tcopy(H5T_C_S1));
  checked(H5Tset_size(type, H5T_VARIABLE));
  checked(H5Tset_cset(type, H5T_CSET_UTF8));
  return type;
}

void writeValues(hid_t object, const std::string& name, hid_t type, const Handle& space, const void* values) {
  const Handle attribute(H5Acreate2(object, name.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT));
  if (values != nullptr) checked(H5Awrite(attribute, type, values));
}

struct OpenAttribute {
  OpenAttribute(hid_t object, const std::string& name, H5T_class_t wanted) {
    if (checked(H5Aexists(object, name.c_str())) == 0) throw Error(fmt::format("the attribute '{}' is missing", name));
    handle = Handle(H5Aopen(object, name.c_str(), H5P_DEFAULT));
    type = Handle(H5Aget_type(handle));
    values = static_cast<std::size_t>(checked(H5Sget_simple_extent_npoints(Handle(H5Aget_space(handle)))));
    if (H5Tget_class(type) != wanted || (wanted == H5T_STRING && checked(H5Tis_variable_str(type)) == 0)) {
      throw Error(fmt::format("the attribute '{}' has the wrong type", name));
    }
  }

  Handle handle;
  Handle type;
  std::size_t values;
};

void requireOneValue(const std::string& name, std::size_t values) {
  if (values != 1) throw Error(fmt::format("the attribute '{}' has {} values, not one", name, values));
}

}  // namespace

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

void writeAttribute(hid_t object, const std::string& name, std::uint64_t value) {
  writeValues(object, name, H5T_NATIVE_UINT64, Handle(H5Screate(H5S_SCALAR)), &value);
}

void writeAttribute(hid_t object, const std::string& name, std::string_view text) {
  const std::string terminated(text);
  const char* const start = terminated.c_str();
  writeValues(object, name, textType(), Handle(H5Screate(H5S_SCALAR)), &start);
}

void writeAttribute(hid_t object, const std::string& name, const std::vector<std::string>& texts) {
  std::vector<const char*> starts;
  for (const std::string& text : texts) starts.push_back(text.c_str());
  const hsize_t count = starts.size();
  writeValues(object, name, textType(), Handle(H5Screate_simple(1, &count, nullptr)), starts.data());
}

std::uint64_t readCount(hid_t object, const std::string& name) {
  const OpenAttribute attribute(object, name, H5T_INTEGER);
  requireOneValue(name, attribute.values);
  std::uint64_t value = 0;
  checked(H5Aread(attribute.handle, H5T_NATIVE_UINT64, &value));
  return value;
}

std::string readText(hid_t object, const std::string& name) {
  const std::vector<std::string> texts = readTexts(object, name);
  requireOneValue(name, texts.size());
  return texts.front();
}

std::vector<std::string> readTexts(hid_t object, const std::string& name) {
  const OpenAttribute attribute(object, name, H5T_STRING);
  std::vector<char*> starts(attribute.values);
  if (!starts.empty()) checked(H5Aread(attribute.handle, attribute.type, starts.data()));
  std::vector<std::string> texts;
  for (char* const start : starts) {
    texts.emplace_back(start != nullptr ? start : "");
    H5free_memory(start);
  }
  return texts;
}

std::vector<std::string> attributeNames(hid_t object) {
  std::vector<std::string> names;
  const auto add = [](hid_t /*object*/, const char* name, const H5A_info_t* /*info*/, void* list) -> herr_t {
    static_cast<std::vector<std::string>*>(list)->emplace_back(name);
    return 0;
  };
  checked(H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, add, &names));
  return names;
}

}  // namespace penstock::hdf5
