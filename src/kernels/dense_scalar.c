/* The portable kernels. The compiler turns their four lanes into SSE2, NEON or plain floats. */
#define SW_LANES 4
#define SW_TILE_ROWS 6
#define SW_TILE_VECTORS 2
#define SW_SLICE_DEPTH 256
#include "kernels/dense_product.h"

const sw_dense_kernels sw_dense_scalar = {PANEL_WIDTH, multiply, layer_norm, softmax, attend};
