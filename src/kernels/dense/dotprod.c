/* The int8 matmul with Arm's dot-product instructions. The portable kernels are NEON already. */
#define SW_LANES 4
#include "kernels/dense/quantized_packing.h"

SW_QUANTIZED_KERNELS(sw_int8_dotprod, "dotprod", INT8_SIGNED_SUMS);
