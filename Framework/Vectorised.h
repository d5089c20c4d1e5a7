#pragma once

#include <bit>

static_assert(std::endian::native == std::endian::little, "vectorised code takes small fields out of whole words");

// Compiles a function for SSE2, AVX2 and AVX-512, and picks one on loading. Under -ffp-contract=off all give the
// same bits. That choice would run before ThreadSanitizer has started.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define PENSTOCK_VECTORISED [[gnu::flatten, gnu::target_clones("default", "arch=x86-64-v3", "arch=x86-64-v4")]]
#else
#define PENSTOCK_VECTORISED [[gnu::flatten]]
#endif

// Stands before a loop whose columns do not overlap.
#ifdef __clang__
#define PENSTOCK_INDEPENDENT_ROWS
#else
#define PENSTOCK_INDEPENDENT_ROWS _Pragma("GCC ivdep")
#endif
