#include "Plugins/Hdf5/File/Overlay.h"

#if __has_include(<H5FDdevelop.h>)
#include <H5FDdevelop.h>
#endif

#include <algorithm>
#include <array>
#include <cstring>

#include "Framework/Error.h"

namespace penstock::hdf5 {
namespace {

struct OverlayFile : H5FD_t {
  Overlay* overlay;
  haddr_t end;  // of all that has been allocated

  // Nothing for a chunk.
  std::byte* memoryAt(haddr_t address, std::size_t bytes) const {
    const bool isInFront = address + bytes <= overlay->chunksBegin;
    if (!isInFront && address < overlay->chunksEnd) return nullptr;
    std::vector<std::byte>& memory = isInFront ? overlay->front : overlay->back;
    const std::size_t start = isInFront ? address : address - overlay->chunksEnd;
    memory.resize(std::max(memory.size(), start + bytes));
    return memory.data() + start;
  }
};

haddr_t allocateInOverlay(H5FD_t* base, H5FD_mem_t kind, hid_t /*transfer*/, hsize_t bytes) {
  auto& file = *static_cast<OverlayFile*>(base);
  Overlay& overlay = *file.overlay;
  if (kind == H5FD_MEM_DRAW && overlay.nextChunk) return std::exchange(overlay.nextChunk, std::nullopt).value();
  const haddr_t address = kind == H5FD_MEM_SUPER && file.end == 0 ? 0 : std::max<haddr_t>(file.end, overlay.chunksEnd);
  file.end = address + bytes;
  return address;
}

// With no feature flags, the library neither pools allocations nor joins writes.
H5FD_class_t overlayDriver() {
  H5FD_class_t driver{};
#ifdef H5FD_CLASS_VERSION
  driver.version = H5FD_CLASS_VERSION;
  driver.value = H5_VFD_RESERVED;  // the first of the numbers for private use; it is not stored in the file
#endif
  driver.name = "penstock-overlay";
  driver.maxaddr = HADDR_MAX / 2;
  driver.fc_degree = H5F_CLOSE_WEAK;
  driver.fapl_size = sizeof(void*);
  const H5FD_mem_t freeLists[] = H5FD_FLMAP_DICHOTOMY;
  std::ranges::copy(freeLists, driver.fl_map);

  driver.open = [](const char* /*name*/, unsigned /*flags*/, hid_t access, haddr_t /*limit*/) -> H5FD_t* {
    return new OverlayFile{{}, *static_cast<Overlay* const*>(H5Pget_driver_info(access)), 0};
  };
  driver.close = [](H5FD_t* file) {
    delete static_cast<OverlayFile*>(file);
    return 0;
  };
  driver.alloc = allocateInOverlay;
  driver.get_eoa = [](const H5FD_t* file, H5FD_mem_t /*kind*/) { return static_cast<const OverlayFile*>(file)->end; };
  driver.get_eof = driver.get_eoa;
  driver.set_eoa = [](H5FD_t* file, H5FD_mem_t /*kind*/, haddr_t end) {
    static_cast<OverlayFile*>(file)->end = end;
    return 0;
  };
  driver.truncate = [](H5FD_t* base, hid_t /*transfer*/, hbool_t /*closing*/) {
    const auto& file = *static_cast<OverlayFile*>(base);
    if (file.end > file.overlay->chunksEnd) file.overlay->back.resize(file.end - file.overlay->chunksEnd);
    return 0;
  };
  driver.read = [](H5FD_t* file, H5FD_mem_t /*kind*/, hid_t /*transfer*/, haddr_t address, size_t bytes, void* to) {
    const std::byte* const from = static_cast<OverlayFile*>(file)->memoryAt(address, bytes);
    if (from != nullptr) std::memcpy(to, from, bytes);
    return from != nullptr ? 0 : -1;
  };
  driver.write = [](H5FD_t* file, H5FD_mem_t kind, hid_t /*transfer*/, haddr_t address, size_t bytes,
                    const void* from) {
    std::byte* const to = static_cast<OverlayFile*>(file)->memoryAt(address, bytes);
    if (to != nullptr) std::memcpy(to, from, bytes);
    return to != nullptr || kind == H5FD_MEM_DRAW ? 0 : -1;
  };
  return driver;
}

}  // namespace

Handle Overlay::accessList() {
  static const hid_t driver = [] {
    const H5FD_class_t description = overlayDriver();
    return checked(H5FDregister(&description));
  }();
  Handle access(H5Pcreate(H5P_FILE_ACCESS));
  Overlay* const self = this;
  checked(H5Pset_driver(access, driver, &self));
  return access;
}

void Overlay::adoptChunk(hid_t dataset, std::uint64_t firstRow, std::uint64_t address, std::uint64_t bytes) {
  const std::array<hsize_t, 2> start{firstRow, 0};
  const std::byte neverRead{};
  nextChunk = address;
  checked(H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, start.data(), bytes, &neverRead));
  if (nextChunk) throw Error("this version of HDF5 did not ask where a chunk lies; build with HDF5 1.10 or 1.14");
}

}  // namespace penstock::hdf5
