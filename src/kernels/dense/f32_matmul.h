/* The f32 matmul's tile and packing, for each vector width. A tile's rows are packed as
 * [block][row][BLOCK_INPUTS]. */
#ifndef SW_KERNELS_DENSE_F32_MATMUL_H
#define SW_KERNELS_DENSE_F32_MATMUL_H

#include "kernels/dense/rowwise.h"

/* With 16 lanes, a tile of 12 by 32 takes 24 of the 32 registers, and a slice 20 kB. With 8, one of
 * 4 by 24 takes 12 of the 16, and a slice 24 kB. NEON's, of 8 by 12, takes 24 of its 32. */
enum {
#ifdef SW_NEON
    TILE_ROWS = 8,
    TILE_VECTORS = 3,
#else
    TILE_ROWS = SW_LANES == 16  ? 12
                : SW_LANES == 8 ? 4
                                : 6,
    TILE_VECTORS = SW_LANES == 8 ? 3 : 2,
#endif
    SLICE_DEPTH = SW_LANES == 16 ? 160 : 256,

    PANEL_WIDTH = TILE_VECTORS * SW_LANES,
    HALF_TILE = TILE_ROWS / 2,
    BLOCK_INPUTS = 8,
    LINE_FLOATS = 16 /* in a cache line */
};

SW_INLINE void add_step(const float *rows, const float *slice, int height,
                        vec sums[TILE_ROWS][TILE_VECTORS])
{
    SW_UNROLLED
    for (int k = 0; k < BLOCK_INPUTS; k++) {
        vec weights[TILE_VECTORS];

        SW_UNROLLED
        for (int v = 0; v < TILE_VECTORS; v++)
            weights[v] = vec_load(slice + k * PANEL_WIDTH + v * SW_LANES);
        SW_UNROLLED
        for (int r = 0; r < height; r++)
            SW_UNROLLED
        for (int v = 0; v < TILE_VECTORS; v++)
            sums[r][v] = vec_accumulate(rows[r * BLOCK_INPUTS + k], weights[v], sums[r][v]);
    }
}

SW_INLINE void multiply_rows(const sw_matmul_tile *job, int height, float *y, size_t stride)
{
    const float *rows = job->rows, *slice = job->lines, *upcoming = job->upcoming;
    vec sums[TILE_ROWS][TILE_VECTORS];

    SW_UNROLLED
    for (int r = 0; r < height; r++) {
        SW_UNROLLED
        for (int v = 0; v < TILE_VECTORS; v++) {
            sums[r][v] = vec_load(job->bias + v * SW_LANES);
            __builtin_prefetch(y + r * stride + v * SW_LANES, 1);
        }
    }
    for (const float *end = rows + job->n_blocks * BLOCK_INPUTS * TILE_ROWS; rows < end;) {
        __builtin_prefetch(upcoming, 0, 2);
        add_step(rows, slice, height, sums);
        rows += BLOCK_INPUTS * TILE_ROWS;
        slice += BLOCK_INPUTS * PANEL_WIDTH;
        upcoming += LINE_FLOATS;
    }
    SW_UNROLLED
    for (int r = 0; r < height; r++) {
        SW_UNROLLED
        for (int v = 0; v < TILE_VECTORS; v++) {
            float *result = y + r * stride + v * SW_LANES;

            vec_store(result, job->accumulate ? vec_load(result) + sums[r][v] : sums[r][v]);
        }
    }
}

static void multiply_f32(const sw_matmul_tile *job, float *y, size_t stride)
{
    if (job->n_rows > HALF_TILE)
        multiply_rows(job, TILE_ROWS, y, stride);
    else
        multiply_rows(job, HALF_TILE, y, stride);
    for (size_t r = 0; r < job->n_rows && job->activation; r++)
        activate(job->activation, y + r * stride, PANEL_WIDTH);
}

static void pack_f32_row(const float *x, const float *factors, size_t n_in, size_t row, void *tile)
{
    float *to = (float *)tile + row * BLOCK_INPUTS;
    size_t k = 0;

    (void)factors;
    for (; k + BLOCK_INPUTS <= n_in; k += BLOCK_INPUTS)
        memcpy(to + k * TILE_ROWS, x + k, BLOCK_INPUTS * sizeof *to);
    if (k < n_in)
        memcpy(memset(to + k * TILE_ROWS, 0, BLOCK_INPUTS * sizeof *to), x + k,
               (n_in - k) * sizeof *to);
}

static void pack_f32_panel(const float *weights, size_t count, const float *factors, size_t n_in,
                           void *panel)
{
    (void)factors;
    transpose(weights, n_in, count, n_in, (float *)panel + PANEL_WIDTH, PANEL_WIDTH);
}

#define SW_F32_KERNELS(table, name)                                                                \
    const sw_matmul_kernels table = {name,                                                         \
                                     PANEL_WIDTH,                                                  \
                                     TILE_ROWS,                                                    \
                                     BLOCK_INPUTS,                                                 \
                                     BLOCK_INPUTS,                                                 \
                                     TILE_ROWS * BLOCK_INPUTS,                                     \
                                     SLICE_DEPTH / BLOCK_INPUTS,                                   \
                                     LINE_FLOATS,                                                  \
                                     pack_f32_panel,                                               \
                                     pack_f32_row,                                                 \
                                     multiply_f32}

#endif
