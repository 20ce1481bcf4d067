#define SW_LANES 4
#include "kernels/rounded_product.h"

SW_ROUNDED_KERNELS(sw_int8_scalar, "scalar", INT8_SHORT_SUMS);
SW_ROUNDED_KERNELS(sw_bf16_scalar, "scalar", BF16_WIDENED);
