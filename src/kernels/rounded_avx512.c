#define SW_LANES 16
#include "kernels/rounded_product.h"

SW_ROUNDED_KERNELS(sw_int8_avx512, "avx512", INT8_SHORT_SUMS);
SW_ROUNDED_KERNELS(sw_bf16_avx512, "avx512", BF16_WIDENED);
SW_ROUNDED_KERNELS(sw_int8_vnni, "avx512-vnni", INT8_LONG_SUMS);
SW_ROUNDED_KERNELS(sw_bf16_native, "avx512-bf16", BF16_NATIVE);
