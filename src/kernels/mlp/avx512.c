/* The perceptron kernels with AVX-512. */
#define SW_LANES 16
#include "kernels/mlp/loops.h"

const sw_mlp_kernels sw_mlp_avx512 = MLP_KERNELS;
