/* The kernels of dense networks with AVX2. */
#define SW_LANES 8
#include "kernels/dense/matmul.h"
#include "kernels/dense/quantized_packing.h"

const sw_dense_kernels sw_dense_avx2 = SW_DENSE_KERNELS;

SW_QUANTIZED_KERNELS(sw_int8_avx2, "avx2", INT8_SHORT_SUMS);
SW_QUANTIZED_KERNELS(sw_bf16_avx2, "avx2", BF16_WIDENED);
