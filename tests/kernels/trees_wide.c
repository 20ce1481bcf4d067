/* The 16-lane tree kernels without AVX-512, so that any processor tests their logic. */
#pragma GCC diagnostic ignored "-Wpsabi" /* no vector is passed between files */

#define sw_tree_kernels_avx512 trees_wide
#include "kernels/trees/avx512.c" /* NOLINT(bugprone-suspicious-include): compiled a second way */
