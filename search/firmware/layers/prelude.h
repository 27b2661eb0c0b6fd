// What every C export begins with, from the first blank line on.
#pragma once

#include <math.h>
#include <stddef.h>
#include <stdint.h>

// Every product is rounded before it is added, so that all machines compute the same bits. A layer
// is compiled once for all its calls, which keeps the code small and its speed predictable. It
// also keeps the compiler from mixing two layers that use the same workspace for different types.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC push_options
#pragma GCC optimize("fp-contract=off")
#else
#pragma STDC FP_CONTRACT OFF
#endif
#if defined(__GNUC__) && __GNUC__ >= 8
#define MODEL_LAYER static __attribute__((noipa))
#elif defined(__GNUC__)
#define MODEL_LAYER static __attribute__((noinline))
#else
#define MODEL_LAYER static
#endif

// The int8 layers use the DSP instructions of a Cortex-M4, M7 or M33, with the same results.
// Without optimisation, the compiler has too few registers left for them.
#if defined(__ARM_FEATURE_DSP) && defined(__ARM_FEATURE_UNALIGNED) && defined(__ARMEL__) && \
    defined(__thumb2__) && defined(__GNUC__) && defined(__OPTIMIZE__)
#define MODEL_DSP 1
#else
#define MODEL_DSP 0
#endif
