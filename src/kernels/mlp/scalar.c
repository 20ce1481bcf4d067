/* The portable perceptron kernels, on the four lanes that every processor has, and the choice. */
#define SW_LANES 4
#include "kernels/mlp/loops.h"

const sw_mlp_kernels sw_mlp_scalar = MLP_KERNELS;

const sw_mlp_kernels *sw_mlp_kernels_for(sw_isa isa)
{
    return SW_FOR_ISA(isa, &sw_mlp_scalar, &sw_mlp_avx2, &sw_mlp_avx512);
}
