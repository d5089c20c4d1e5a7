#pragma once

#include <vector>

#include "Plugins/Poseidon/Cuda/Arithmetic.h"
#include "Plugins/Poseidon/Cuda/Tables.h"
#include "Plugins/Poseidon/Hash/Arity.h"

namespace penstock::poseidon::test {

// Each operation of the kernels' arithmetic on one pair of numbers.
struct KernelResults {
  kernel::Number a{};
  kernel::Number b{};
  kernel::Number sum{};
  kernel::Number product{};
  kernel::Number square{};
  kernel::Number longestDot{};  // maxWidth times (a + b)^2, which is not canonical, as in a paired dot product
  kernel::Number integerDot{};  // 2^32 b + 12 a (b mod 2^48)

  PENSTOCK_POSEIDON_INLINE void compute() {
    sum = kernel::add(a, b);
    product = kernel::multiply(a, b);
    square = kernel::square(a);
    kernel::Accumulator longest;
    PENSTOCK_POSEIDON_ROLLED
    for (unsigned term = 0; term < maxWidth; ++term) longest.addProduct(plainSum(a, b), plainSum(a, b));
    longestDot = longest.reduced<dotSteps>();
    kernel::Accumulator small(b);
    PENSTOCK_POSEIDON_ROLLED
    for (int term = 0; term < 12; ++term) small.addProduct(a, kernel::Limbs<2>{{b.limb[0], b.limb[1] & 0xffff}});
    integerDot = small.reduced<integerDotSteps>();
  }
};

void computeOnGpu(std::vector<KernelResults>& cases);

}  // namespace penstock::poseidon::test
