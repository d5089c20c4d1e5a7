#pragma once

#include <string>
#include <vector>

#include "Framework/File.h"
#include "Plugins/Hdf5/File/Library.h"

namespace penstock::hdf5 {

void writeAttribute(hid_t object, const std::string& name, std::uint64_t value);
void writeAttribute(hid_t object, const std::string& name, std::string_view text);
void writeAttribute(hid_t object, const std::string& name, const std::vector<std::string>& texts);

bool hasAttribute(hid_t object, const std::string& name);
std::vector<std::string> attributeNames(hid_t object);

// Like those of TextHeap, it throws Error if the attribute is missing, or is something else.
std::uint64_t readCount(hid_t object, const std::string& name);

// The texts that h5py shows as str lie in a file's "global heap". That has no checksum, and HDF5 crashes or hangs on a
// damaged one. So HDF5 is asked only where a text is, and this reads it.
class TextHeap {
 public:
  // `file` is open on `path`.
  TextHeap(const std::filesystem::path& path, hid_t file);

  std::string text(hid_t object, const std::string& name) const;
  std::vector<std::string> texts(hid_t object, const std::string& name) const;

 private:
  File file_;
  hsize_t base_ = 0;  // what addresses count from
};

}  // namespace penstock::hdf5
