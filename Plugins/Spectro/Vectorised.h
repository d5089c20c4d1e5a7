#pragma once

// Compiles a function with and without AVX2, and picks one on loading. That choice would run before ThreadSanitizer
// has started.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define PENSTOCK_SPECTRO_VECTORISED [[gnu::target_clones("default", "arch=x86-64-v3")]]
#else
#define PENSTOCK_SPECTRO_VECTORISED
#endif
