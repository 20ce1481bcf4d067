/* A tile of a rounded product, for each vector width. Define SW_LANES first. */
#ifndef SW_KERNELS_ROUNDED_PRODUCT_H
#define SW_KERNELS_ROUNDED_PRODUCT_H

#include "kernels/activations.h"
#include "kernels/rounded_packing.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names to declare */
#define EACH_OF_TILE(r, v)                                                                         \
    SW_UNROLLED for (int r = 0; r < SW_ROUNDED_ROWS; r++)                                          \
        SW_UNROLLED for (int v = 0; v < PANEL_VECTORS; v++)
/* NOLINTEND(bugprone-macro-parentheses) */

SW_INLINE void add_block(method way, const uint32_t *rows, const uint32_t *lines,
                         vec totals[SW_ROUNDED_ROWS][PANEL_VECTORS])
{
    const uint32_t *starts = lines + SW_STARTS_LINE * PANEL_WIDTH;
    const uint32_t *multiples = lines + SW_MULTIPLES_LINE * PANEL_WIDTH;
    vec_words sums[SW_ROUNDED_ROWS][PANEL_VECTORS];

    EACH_OF_TILE(r, v)
    sums[r][v] = is_int8(way) ? words_load(starts + v * SW_LANES) : (vec_words)totals[r][v];
    SW_UNROLLED
    for (int w = 0; w < SW_BLOCK_WORDS; w++) {
        const vec_words weights[] = {words_load(lines + w * PANEL_WIDTH),
                                     words_load(lines + w * PANEL_WIDTH + SW_LANES)};

        SW_UNROLLED
        for (int r = 0; r < SW_ROUNDED_ROWS; r++)
            add_products(way, rows + r * SW_BLOCK_WORDS + w, weights, sums[r]);
    }
    EACH_OF_TILE(r, v)
    {
        float scale;

        memcpy(&scale, rows + SW_ROW_SCALES + r, sizeof scale);
        totals[r][v] = is_int8(way)
                           ? vec_fma(value_of_sums(way, sums[r][v], multiples + v * SW_LANES),
                                     vec_of(scale), totals[r][v])
                           : (vec)sums[r][v];
    }
}

SW_INLINE void finish_tile(const sw_rounded_tile *tile, vec totals[SW_ROUNDED_ROWS][PANEL_VECTORS],
                           float *y, size_t stride)
{
    const bool accumulates = tile->accumulate, is_gelu = tile->activation == SW_ACTIVATION_GELU;
    const vec scales[] = {(vec)words_load(tile->panel), (vec)words_load(tile->panel + SW_LANES)};
    const vec biases[] = {vec_load(tile->bias), vec_load(tile->bias + SW_LANES)};

    EACH_OF_TILE(r, v)
    {
        float *result = y + r * stride + v * SW_LANES;
        vec sum = vec_fma(totals[r][v], scales[v], biases[v]);

        if (accumulates)
            sum += vec_load(result);
        vec_store(result, is_gelu ? coarse_gelu(sum) : sum);
    }
    for (size_t r = 0; r < SW_ROUNDED_ROWS && tile->activation && !is_gelu; r++)
        activate(tile->activation, y + r * stride, PANEL_WIDTH);
}

SW_INLINE void multiply(method way, const sw_rounded_tile *tile, float *y, size_t stride)
{
    const uint32_t *rows = tile->rows, *lines = tile->panel + PANEL_WIDTH;
    const uint32_t *upcoming = tile->upcoming;
    vec totals[SW_ROUNDED_ROWS][PANEL_VECTORS];

    EACH_OF_TILE(r, v)
    {
        totals[r][v] = vec_of(0);
        __builtin_prefetch(y + r * stride + v * SW_LANES, 1);
    }
    for (size_t left = tile->n_blocks; left > 0; left--) {
        SW_UNROLLED
        for (int i = 0; i < 2 * PANEL_WIDTH; i += 16)
            __builtin_prefetch(upcoming + i, 0, 2);
        add_block(way, rows, lines, totals);
        rows += SW_TILE_BLOCK_WORDS;
        lines += SW_PANEL_BLOCK_LINES * PANEL_WIDTH;
        upcoming += 2 * PANEL_WIDTH;
    }
    finish_tile(tile, totals, y, stride);
}

/* Defines a table of kernels. */
#define SW_ROUNDED_KERNELS(table, name, way)                                                       \
    static void table##_panel(const float *weights, size_t count, const float *factors,            \
                              size_t n_in, uint32_t *panel)                                        \
    {                                                                                              \
        pack_panel(way, weights, count, factors, n_in, panel);                                     \
    }                                                                                              \
    static void table##_row(const float *x, const float *factors, size_t n_in, size_t row,         \
                            uint32_t *tile)                                                        \
    {                                                                                              \
        pack_row(way, x, factors, n_in, row, tile);                                                \
    }                                                                                              \
    static void table##_multiply(const sw_rounded_tile *tile, float *y, size_t stride)             \
    {                                                                                              \
        multiply(way, tile, y, stride);                                                            \
    }                                                                                              \
    const sw_quantized_kernels table = {                                                           \
        name,          PANEL_WIDTH, (way) <= INT8_LONG_SUMS ? INT8_INPUTS : BF16_INPUTS,           \
        table##_panel, table##_row, table##_multiply}

#endif
