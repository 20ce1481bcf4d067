#define SW_LANES 8
#include "kernels/rounded_product.h"

SW_ROUNDED_KERNELS(sw_int8_avx2, "avx2", INT8_SHORT_SUMS);
SW_ROUNDED_KERNELS(sw_bf16_avx2, "avx2", BF16_WIDENED);
