/* The AVX-512 kernels without their instruction set, so that any processor tests their logic. */
#pragma GCC diagnostic ignored "-Wpsabi" /* no vector is passed between files */

#define SW_LANES 16
#include "kernels/vector.h"

/* Emulated vectors, inlined and unrolled, take a minute to compile. */
#undef SW_INLINE
#undef SW_UNROLLED
#define SW_INLINE static __attribute__((noinline, unused))
#define SW_UNROLLED

#include "kernels/dense/quantized_packing.h"

SW_QUANTIZED_KERNELS(int8_wide, "wide", INT8_SHORT_SUMS);
SW_QUANTIZED_KERNELS(int8_wide_vnni, "wide-vnni", INT8_LONG_SUMS);
SW_QUANTIZED_KERNELS(int8_wide_signed, "wide-signed", INT8_SIGNED_SUMS);
SW_QUANTIZED_KERNELS(bf16_wide, "wide-bf16", BF16_NATIVE);
