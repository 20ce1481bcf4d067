/* The perceptron kernels with AVX2. */
#define SW_LANES 8
#include "kernels/mlp/loops.h"

const sw_mlp_kernels sw_mlp_avx2 = MLP_KERNELS;
