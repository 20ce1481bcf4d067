#define SW_LANES 16
#include "kernels/mlp_loops.h"

const sw_mlp_kernels sw_mlp_avx512 = MLP_KERNELS;
