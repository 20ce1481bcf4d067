/* The portable kernels. The compiler turns their four lanes into SSE2, NEON or plain floats. */
#define SW_LANES 4
#include "kernels/dense/matmul.h"
#include "kernels/dense/quantized_packing.h"

const sw_dense_kernels sw_dense_scalar = SW_DENSE_KERNELS;

SW_QUANTIZED_KERNELS(sw_int8_scalar, "scalar", INT8_SHORT_SUMS);
SW_QUANTIZED_KERNELS(sw_bf16_scalar, "scalar", BF16_WIDENED);
