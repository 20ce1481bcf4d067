/* A tile of 12 by 32 takes 24 of the 32 registers, and a slice 20 kB. */
#define SW_LANES 16
#define SW_TILE_ROWS 12
#define SW_TILE_VECTORS 2
#define SW_SLICE_DEPTH 160
#include "kernels/dense_product.h"

const sw_dense_kernels sw_dense_avx512 = {PANEL_WIDTH, multiply, layer_norm, softmax, attend};
