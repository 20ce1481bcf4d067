/* The kernels of dense networks with AVX2. */
#define SW_LANES 8
#include "kernels/dense/attention.h"
#include "kernels/dense/f32_matmul.h"
#include "kernels/dense/quantized_packing.h"

const sw_dense_kernels sw_dense_avx2 = {layer_norm, softmax, attend};

SW_F32_KERNELS(sw_f32_avx2, "avx2");
SW_QUANTIZED_KERNELS(sw_int8_avx2, "avx2", INT8_SHORT_SUMS);
SW_QUANTIZED_KERNELS(sw_bf16_avx2, "avx2", BF16_WIDENED);
