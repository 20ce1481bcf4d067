/* The tree kernels with AVX2. */
#define SW_LANES 8
#include "kernels/trees/loops.h"

const sw_tree_kernels sw_tree_kernels_avx2 = TREE_KERNELS;
