/* A tile of 4 by 24 takes 12 of the 16 registers, and a slice 24 kB. */
#define SW_LANES 8
#define SW_TILE_ROWS 4
#define SW_TILE_VECTORS 3
#define SW_SLICE_DEPTH 256
#include "kernels/dense_product.h"

const sw_dense_kernels sw_dense_avx2 = {PANEL_WIDTH, multiply, layer_norm, softmax, attend};
