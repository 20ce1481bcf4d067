/* The portable kernels. The compiler turns their four lanes into SSE2, NEON or plain floats. */
#define SW_LANES 4
#include "kernels/dense/attention.h"
#include "kernels/dense/f32_matmul.h"
#include "kernels/dense/quantized_packing.h"

const sw_dense_kernels sw_dense_scalar = {layer_norm, softmax, attend};

SW_F32_KERNELS(sw_f32_scalar, "scalar");
SW_QUANTIZED_KERNELS(sw_int8_scalar, "scalar", INT8_SHORT_SUMS);
SW_QUANTIZED_KERNELS(sw_bf16_scalar, "scalar", BF16_WIDENED);
