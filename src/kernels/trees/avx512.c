/* The tree kernels with AVX-512. */
#define SW_LANES 16
#include "kernels/trees/loops.h"

const sw_tree_kernels sw_tree_kernels_avx512 = TREE_KERNELS;
