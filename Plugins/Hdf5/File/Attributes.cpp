#include "Plugins/Hdf5/File/Attributes.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <cstring>
#include <optional>

#include "Framework/Error.h"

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

template <class Value>
std::vector<Value> readValues(hid_t object, const std::string& name, H5T_class_t wanted, hid_t asType) {
  if (!hasAttribute(object, name)) throw Error(fmt::format("the attribute '{}' is missing", name));
  const Handle attribute(H5Aopen(object, name.c_str(), H5P_DEFAULT));
  const Handle type(H5Aget_type(attribute));
  if (H5Tget_class(type) != wanted || (wanted == H5T_STRING && checked(H5Tis_variable_str(type)) == 0)) {
    throw Error(fmt::format("the attribute '{}' has the wrong type", name));
  }
  std::vector<Value> values(checked(H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute)))));
  if (!values.empty()) checked(H5Aread(attribute, asType, values.data()));
  return values;
}

template <class Value>
Value onlyValue(const std::string& name, const std::vector<Value>& values) {
  if (values.size() != 1) throw Error(fmt::format("the attribute '{}' has {} values, not one", name, values.size()));
  return values.front();
}

// These three are from the HDF5 file format specification, "Global Heap". A block's objects follow its heading.
struct [[gnu::packed]] TextPlace {
  std::uint32_t bytes;
  std::uint64_t block;
  std::uint32_t object;
};
struct BlockHeading {
  char signature[8];
  std::uint64_t bytes;
};
struct ObjectHeading {
  std::uint16_t number;
  std::uint64_t bytes;  // they follow, padded to a multiple of 8
};

// An attribute that is read as this type gives its TextPlaces, since the conversion leaves them as they are stored.
hid_t placeType() {
  static const hid_t type = checked(H5Tcreate(H5T_OPAQUE, sizeof(TextPlace)));
  [[maybe_unused]] static const herr_t registered = [] {
    const H5T_conv_t keep = [](hid_t from, hid_t to, H5T_cdata_t* step, size_t, size_t, size_t, void*, void*, hid_t) {
      return step->command != H5T_CONV_INIT || (H5Tequal(to, type) > 0 && H5Tget_size(from) == sizeof(TextPlace)) ? 0
                                                                                                                  : -1;
    };
    checked(H5Tset_tag(type, "penstock: the place of a text"));
    return checked(H5Tregister(H5T_PERS_SOFT, "penstock", textType(), type, keep));
  }();
  return type;
}

std::optional<std::string> textAt(const File& file, std::uint64_t base, TextPlace place) {
  constexpr std::uint64_t mostBlockBytes = 256 << 20;
  if (place.bytes == 0) return "";
  BlockHeading heading{};
  file.readAt(base + place.block, std::as_writable_bytes(std::span(&heading, 1)));
  if (heading.bytes > std::min(file.size() - base - place.block, mostBlockBytes)) return std::nullopt;
  std::string block(heading.bytes, '\0');
  file.readAt(base + place.block, std::as_writable_bytes(std::span(block)));
  ObjectHeading object{};
  for (std::size_t at = sizeof heading; at + sizeof object <= block.size(); at += (object.bytes + 7) / 8 * 8) {
    std::memcpy(&object, &block[at], sizeof object);
    at += sizeof object;
    if (object.bytes > block.size() - at) break;
    if (object.number == place.object && object.bytes == place.bytes) return block.substr(at, object.bytes);
  }
  return std::nullopt;
}

}  // namespace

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

bool hasAttribute(hid_t object, const std::string& name) { return checked(H5Aexists(object, name.c_str())) > 0; }

std::vector<std::string> attributeNames(hid_t object) {
  std::vector<std::string> names;
  const auto add = [](hid_t /*object*/, const char* name, const H5A_info_t* /*info*/, void* list) -> herr_t {
    static_cast<std::vector<std::string>*>(list)->emplace_back(name);
    return 0;
  };
  checked(H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, add, &names));
  return names;
}

std::uint64_t readCount(hid_t object, const std::string& name) {
  return onlyValue(name, readValues<std::uint64_t>(object, name, H5T_INTEGER, H5T_NATIVE_UINT64));
}

TextHeap::TextHeap(const std::filesystem::path& path, hid_t file) : file_(path, O_RDONLY) {
  checked(H5Pget_userblock(Handle(H5Fget_create_plist(file)), &base_));
}

std::string TextHeap::text(hid_t object, const std::string& name) const { return onlyValue(name, texts(object, name)); }

std::vector<std::string> TextHeap::texts(hid_t object, const std::string& name) const {
  std::vector<std::string> found;
  for (const TextPlace place : readValues<TextPlace>(object, name, H5T_STRING, placeType())) {
    const std::optional<std::string> stored = textAt(file_, base_, place);
    if (!stored) throw Error(fmt::format("it is damaged in the attribute '{}'; copy or make it again", name));
    found.push_back(*stored);
  }
  return found;
}

}  // namespace penstock::hdf5
