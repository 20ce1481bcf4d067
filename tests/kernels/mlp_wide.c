/* The AVX-512 kernels without their instruction set, so that any processor tests their logic. */
#pragma GCC diagnostic ignored "-Wpsabi" /* no vector is passed between files */

#define sw_mlp_avx512 mlp_wide
#include "kernels/mlp/avx512.c" /* NOLINT(bugprone-suspicious-include): compiled a second way */
