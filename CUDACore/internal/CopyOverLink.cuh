#pragma once

#include <type_traits>

namespace penstock::gpu {

// One thread's share of a copy over the link: the words from `first` on, `step` apart. It loads several before it
// stores any, so that they wait side by side.
template <unsigned atOnce, class Word, class Count>
__device__ void copyOverLink(const Word* from, Word* to, Count count, std::type_identity_t<Count> first,
                             std::type_identity_t<Count> step) {
  for (; first < count; first += atOnce * step) {
    Word held[atOnce];
#pragma unroll
    for (unsigned index = 0; index < atOnce; ++index) {
      if (const Count word = first + index * step; word < count) held[index] = __ldcs(from + word);
    }
#pragma unroll
    for (unsigned index = 0; index < atOnce; ++index) {
      if (const Count word = first + index * step; word < count) to[word] = held[index];
    }
  }
}

}  // namespace penstock::gpu
