/* Matmuls whose weights and inputs are quantized to int8 or bf16. Sums and results are f32.
 *
 * Inputs are cut into blocks of 16 words of 32 bits, and a word holds four int8 or two bf16
 * numbers. In int8, each block of a row, and of an output's weights, has a scale of its own: an
 * outlier then coarsens only its block. A row's result never depends on the other rows. */
#ifndef SW_KERNELS_DENSE_QUANTIZED_H
#define SW_KERNELS_DENSE_QUANTIZED_H

#include <stdint.h>

#include "kernels/dense/dense.h"

/* The arithmetic of large matmuls. */
typedef enum {
    SW_PRECISION_F32,
    SW_PRECISION_BF16,
    SW_PRECISION_INT8,
    SW_PRECISION_COUNT
} sw_precision;

/* NULL beyond the last. */
const char *sw_precision_name(sw_precision precision);

/* F32 for NULL, or for a name that is none of theirs. */
sw_precision sw_precision_named(const char *name);

enum {
    SW_BLOCK_WORDS = 16,
    SW_QUANTIZED_ROWS = 6, /* in a tile */
    SW_MOST_PANEL_WIDTH = 32,

    /* A block of a tile is [row][word], then each row's scale, and padding. */
    SW_ROW_SCALES = SW_QUANTIZED_ROWS * SW_BLOCK_WORDS,
    SW_TILE_BLOCK_WORDS = SW_ROW_SCALES + 8,

    /* A panel is lines of one word an output. The first holds their scales. Then each block has
     * its words, a line that its sums start from, and the multiples of the scales that it uses. */
    SW_STARTS_LINE = SW_BLOCK_WORDS,
    SW_MULTIPLES_LINE,
    SW_PANEL_BLOCK_LINES
};

/* One tile of rows, times one panel. */
typedef struct {
    const uint32_t *rows, *panel;
    const uint32_t *upcoming; /* weights to fetch meanwhile: two lines of a panel for each block */
    size_t n_blocks;
    const float *bias; /* [panel_width] */
    bool accumulate;
    sw_activation activation;
} sw_quantized_tile;

/* Both ways of packing first multiply each input by its factor. */
typedef struct {
    const char *name;
    size_t panel_width, block_inputs;

    /* Packs weights[count][n_in] as a panel, with zeros for the outputs beyond `count`. */
    void (*pack_panel)(const float *weights, size_t count, const float *factors, size_t n_in,
                       uint32_t *panel);
    void (*pack_row)(const float *x, const float *factors, size_t n_in, size_t row, uint32_t *tile);

    /* Writes the whole tile. */
    void (*multiply)(const sw_quantized_tile *tile, float *y, size_t stride);
} sw_quantized_kernels;

extern const sw_quantized_kernels sw_int8_scalar, sw_int8_avx2, sw_int8_avx512, sw_int8_vnni;
extern const sw_quantized_kernels sw_bf16_scalar, sw_bf16_avx2, sw_bf16_avx512, sw_bf16_native;

/* The fastest that run within `isa`, and that agree with the portable ones. NULL for f32. */
const sw_quantized_kernels *sw_quantized_kernels_for(sw_isa isa, sw_precision precision);

/* Whether two sets of one precision give the same small matmul, up to f32's rounding. */
bool sw_quantized_kernels_agree(const sw_quantized_kernels *one, const sw_quantized_kernels *other);

typedef struct {
    const sw_quantized_kernels *kernels;
    size_t n_out, n_in;
    uint32_t *panels;     /* sw_quantized_size words */
    const float *factors; /* [n_in]: inputs are multiplied by these, and weights were divided */
    const float *bias;    /* [n_out] */
} sw_quantized_linear;

size_t sw_quantized_size(const sw_quantized_linear *linear);

/* Packs weights[count][n_in], for the outputs from `first`, which starts a panel; the last must
 * end a panel or the layer. `inverses` are those of the layer's factors. */
void sw_quantized_pack(const sw_quantized_linear *linear, size_t first, size_t count,
                       const float *weights, const float *inverses);

/* The words of scratch memory that a pass of `n_rows` needs. */
size_t sw_quantized_scratch(const sw_quantized_linear *linear, size_t n_rows);

void sw_quantized_run(const sw_quantized_linear *linear, sw_linear_pass pass, uint32_t *scratch);

#endif
