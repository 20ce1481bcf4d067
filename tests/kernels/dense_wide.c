/* The AVX-512 kernels without their instruction set, so that any processor tests their logic. */
#pragma GCC diagnostic ignored "-Wpsabi" /* no vector is passed between files */

#define SW_LANES 16
#include "kernels/dense/attention.h"
#include "kernels/dense/f32_matmul.h"

const sw_dense_kernels dense_wide = {layer_norm, softmax, attend};

SW_F32_KERNELS(f32_wide, "wide");
