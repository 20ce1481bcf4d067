/* The portable perceptron kernels, on the four lanes that every processor has, and the choice. */
#define SW_LANES 4
#include "kernels/mlp_loops.h"

const sw_mlp_kernels sw_mlp_scalar = MLP_KERNELS;

const sw_mlp_kernels *sw_mlp_kernels_for(sw_isa isa)
{
    static const sw_mlp_kernels *const tables[SW_ISA_COUNT] = {
        &sw_mlp_scalar,
#if SW_BUILD_X86
        &sw_mlp_avx2,
        &sw_mlp_avx512,
#endif
    };

    return tables[isa];
}
