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

/* Slowest first. AVX2 includes FMA and F16C; AVX-512 means F, VL, BW and DQ. */
typedef enum { SW_ISA_SCALAR, SW_ISA_AVX2, SW_ISA_AVX512, SW_ISA_COUNT } sw_isa;

/* Of three things, the one for `isa`. A portable build need not define the other two. */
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
