/* Which instruction set the kernels use. Each family of kernels keeps a table for each. */
#ifndef SW_KERNELS_ISA_H
#define SW_KERNELS_ISA_H

#include <stdbool.h>

#include "base/error.h"

#if defined(__x86_64__) && !defined(SW_PORTABLE)
#define SW_BUILD_X86 1
#else
#define SW_BUILD_X86 0
#endif

#if defined(__aarch64__) && !defined(SW_PORTABLE)
#define SW_BUILD_ARM 1
#else
#define SW_BUILD_ARM 0
#endif

/* Slowest first. The scalar kernels have the four lanes that every processor has: SSE2's, or
 * NEON's. Arm's dot products add only int8 to those. */
typedef enum { SW_ISA_SCALAR, SW_ISA_DOTPROD, SW_ISA_AVX2, SW_ISA_AVX512, SW_ISA_COUNT } sw_isa;

/* Of three things, the one for `isa`. Only a build for x86 need define the other two. */
#if SW_BUILD_X86
#define SW_FOR_ISA(isa, scalar, avx2, avx512)                                                      \
    ((isa) == SW_ISA_AVX512 ? (avx512) : (isa) == SW_ISA_AVX2 ? (avx2) : (scalar))
#else
#define SW_FOR_ISA(isa, scalar, avx2, avx512) ((void)(isa), (scalar))
#endif

const char *sw_isa_name(sw_isa isa);

/* Whether this build and this processor can run it. */
bool sw_isa_runs(sw_isa isa);

/* The one that SHAPWISE_ISA forces, or else the fastest that runs. Models choose when loaded. */
shapwise_status sw_isa_choose(sw_isa *isa, shapwise_error *error);

#endif
