#include "CUDACore/internal/KernelName.h"

#include <algorithm>
#include <array>
#include <boost/core/demangle.hpp>
#include <cctype>
#include <string_view>

namespace penstock::gpu {
namespace {

bool isPartOfName(char character) {
  return std::isalnum(static_cast<unsigned char>(character)) != 0 || character == '_';
}

// Parameter lists, "(anonymous namespace)::" and the casts in template arguments.
std::string withoutParentheses(std::string_view text) {
  constexpr std::string_view anonymous = "(anonymous namespace)::";
  constexpr std::string_view constant = ") const";
  std::string kept;
  int depth = 0;
  while (!text.empty()) {
    std::size_t length = text.starts_with(constant) ? constant.size() : 1;
    if (text.starts_with(anonymous)) {
      length = anonymous.size();
    } else if (text.front() == '(') {
      ++depth;
    } else if (text.front() == ')') {
      --depth;
    } else if (depth == 0) {
      kept += text.front();
    }
    text.remove_prefix(length);
  }
  return kept;
}

bool isDroppedNamespace(std::string_view name) {
  constexpr std::array<std::string_view, 5> generated{"_INTERNAL_", "_GLOBAL__N_", "CUB_", "THRUST_", "_V_"};
  return name == "penstock" || std::ranges::any_of(generated, [&](auto start) { return name.starts_with(start); });
}

}  // namespace

std::string stableKernelName(const char* mangled) {
  const std::string full = withoutParentheses(boost::core::demangle(mangled));
  std::string_view rest = full;
  if (constexpr std::string_view returned = "void "; rest.starts_with(returned)) rest.remove_prefix(returned.size());
  std::string name;
  while (!rest.empty()) {
    const auto length = static_cast<std::size_t>(std::ranges::find_if_not(rest, isPartOfName) - rest.begin());
    const std::string_view word = rest.substr(0, std::max<std::size_t>(length, 1));
    rest.remove_prefix(word.size());
    if (rest.starts_with("::") && isDroppedNamespace(word)) {
      rest.remove_prefix(2);
    } else {
      name += word;
    }
  }
  return name;
}

}  // namespace penstock::gpu
