/* The kernels of dense networks with AVX-512. */
#define SW_LANES 16
#include "kernels/dense/attention.h"
#include "kernels/dense/f32_matmul.h"
#include "kernels/dense/quantized_packing.h"

const sw_dense_kernels sw_dense_avx512 = {layer_norm, softmax, attend};

SW_F32_KERNELS(sw_f32_avx512, "avx512");
SW_QUANTIZED_KERNELS(sw_int8_avx512, "avx512", INT8_SHORT_SUMS);
SW_QUANTIZED_KERNELS(sw_bf16_avx512, "avx512", BF16_WIDENED);
SW_QUANTIZED_KERNELS(sw_int8_vnni, "avx512-vnni", INT8_LONG_SUMS);
SW_QUANTIZED_KERNELS(sw_bf16_native, "avx512-bf16", BF16_NATIVE);
