/* The portable tree kernels. Compilers map their four lanes to SSE2 or NEON. */
#include "kernels/trees_loops.h"

const sw_tree_kernels *sw_tree_kernels_for(sw_isa isa)
{
    static const sw_tree_kernels portable = TREE_KERNELS;
    static const sw_tree_kernels *const tables[SW_ISA_COUNT] = {
        [SW_ISA_SCALAR] = &portable,
#if SW_BUILD_X86
        [SW_ISA_AVX2] = &sw_tree_kernels_avx2,
        [SW_ISA_AVX512] = &sw_tree_kernels_avx512,
#endif
    };

    return tables[isa];
}
