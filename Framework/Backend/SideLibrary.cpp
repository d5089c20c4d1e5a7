#include "Framework/SideLibrary.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include "Framework/Backend/Registry.h"
#include "Framework/Error.h"

namespace penstock {

SideLibrary::SideLibrary(const char* fileName, const char* advice) : advice_(advice) {
  std::error_code unknown;  // loading then fails, and says so
  path_ = std::filesystem::absolute(detail::libraryAt(this), unknown).parent_path() / ".." / fileName;
}

void* SideLibrary::find(const char* name) const {
  void* library = dlopen(path_.c_str(), RTLD_NOW);
  void* function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr)
    throw Error(fmt::format("cannot load {}: {}; {}", path_.filename().string(), dlerror(), advice_));
  return function;
}

}  // namespace penstock
