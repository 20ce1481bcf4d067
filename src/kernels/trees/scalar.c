/* The portable tree kernels. Compilers map their four lanes to SSE2 or NEON. */
#include "kernels/trees/loops.h"

const sw_tree_kernels *sw_tree_kernels_for(sw_isa isa)
{
    static const sw_tree_kernels portable = TREE_KERNELS;

    return SW_FOR_ISA(isa, &portable, &sw_tree_kernels_avx2, &sw_tree_kernels_avx512);
}
