/* The AVX-512 kernels without their instruction set, so that any processor tests their logic. */
#pragma GCC diagnostic ignored "-Wpsabi" /* no vector is passed between files */

#define SW_LANES 16
#include "kernels/dense/matmul.h"

const sw_dense_kernels dense_wide = SW_DENSE_KERNELS;
