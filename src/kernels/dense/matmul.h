/* The f32 matmul with packed weights, for each vector width, after Goto and van de Geijn, "Anatomy
 * of High-Performance Matrix Multiplication". A tile of results stays in registers, a slice of one
 * panel in the first cache, and a block of the rows in the second. */
#ifndef SW_KERNELS_DENSE_MATMUL_H
#define SW_KERNELS_DENSE_MATMUL_H

#include "kernels/dense/attention.h"
#include "kernels/dense/rowwise.h"

enum {
    /* With 16 lanes, a tile of 12 by 32 takes 24 of the 32 registers, and a slice 20 kB. With 8,
     * one of 4 by 24 takes 12 of the 16, and a slice 24 kB. */
    TILE_ROWS = SW_LANES == 16  ? 12
                : SW_LANES == 8 ? 4
                                : 6,
    TILE_VECTORS = SW_LANES == 8 ? 3 : 2,
    SLICE_DEPTH = SW_LANES == 16 ? 160 : 256,

    PANEL_WIDTH = TILE_VECTORS * SW_LANES,
    HALF_TILE = TILE_ROWS / 2,
    MAX_BLOCK_TILES = 240 / TILE_ROWS,
    LINE_FLOATS = 16 /* in a cache line */
};

/* One slice of a panel, times one tile's rows. */
typedef struct {
    const float *rows;     /* [depth / SW_DEPTH_STEP][TILE_ROWS][SW_DEPTH_STEP] */
    const float *slice;    /* [depth][PANEL_WIDTH] */
    const float *upcoming; /* weights to fetch meanwhile: one cache line a step */
    size_t depth;
    const float *bias; /* [PANEL_WIDTH] */
    bool accumulate;
} tile_job;

SW_INLINE void add_step(const float *rows, const float *slice, int height,
                        vec sums[TILE_ROWS][TILE_VECTORS])
{
    SW_UNROLLED
    for (int k = 0; k < SW_DEPTH_STEP; k++) {
        vec weights[TILE_VECTORS];

        SW_UNROLLED
        for (int v = 0; v < TILE_VECTORS; v++)
            weights[v] = vec_load(slice + k * PANEL_WIDTH + v * SW_LANES);
        SW_UNROLLED
        for (int r = 0; r < height; r++)
            SW_UNROLLED
        for (int v = 0; v < TILE_VECTORS; v++)
            sums[r][v] =
                vec_accumulate(vec_of(rows[r * SW_DEPTH_STEP + k]), weights[v], sums[r][v]);
    }
}

SW_INLINE void multiply_rows(const tile_job *job, int height, float *y, size_t stride)
{
    const float *rows = job->rows, *slice = job->slice, *upcoming = job->upcoming;
    vec sums[TILE_ROWS][TILE_VECTORS];

    SW_UNROLLED
    for (int r = 0; r < height; r++) {
        SW_UNROLLED
        for (int v = 0; v < TILE_VECTORS; v++) {
            sums[r][v] = vec_load(job->bias + v * SW_LANES);
            __builtin_prefetch(y + r * stride + v * SW_LANES, 1);
        }
    }
    for (const float *end = rows + job->depth * TILE_ROWS; rows < end;) {
        __builtin_prefetch(upcoming, 0, 2);
        add_step(rows, slice, height, sums);
        rows += SW_DEPTH_STEP * TILE_ROWS;
        slice += SW_DEPTH_STEP * PANEL_WIDTH;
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

/* `height` is HALF_TILE or TILE_ROWS. Inlined, the sums would not keep their registers. */
__attribute__((noinline)) static void multiply_tile(const tile_job *job, size_t height, float *y,
                                                    size_t stride)
{
    if (height == TILE_ROWS)
        multiply_rows(job, TILE_ROWS, y, stride);
    else
        multiply_rows(job, HALF_TILE, y, stride);
}

/* A tile of any size: at the matrix's edges, it goes through a whole one. */
static void multiply_part(const tile_job *job, size_t n_rows, size_t width, float *y, size_t stride)
{
    const size_t height = n_rows <= HALF_TILE ? HALF_TILE : TILE_ROWS;

    if (height == n_rows && width == PANEL_WIDTH) {
        multiply_tile(job, height, y, stride);
        return;
    }

    float whole[TILE_ROWS * PANEL_WIDTH] = {0};

    for (size_t r = 0; r < n_rows && job->accumulate; r++)
        memcpy(whole + r * PANEL_WIDTH, y + r * stride, width * sizeof *y);
    multiply_tile(job, height, whole, PANEL_WIDTH);
    for (size_t r = 0; r < n_rows; r++)
        memcpy(y + r * stride, whole + r * PANEL_WIDTH, width * sizeof *y);
}

/* Lays `count` inputs of a row out as a tile reads them. */
SW_INLINE void lay_out_row(const float *row, size_t count, float *to)
{
    size_t k = 0;

    for (; k + SW_DEPTH_STEP <= count; k += SW_DEPTH_STEP)
        memcpy(to + k * TILE_ROWS, row + k, SW_DEPTH_STEP * sizeof *to);
    if (k < count)
        memcpy(to + k * TILE_ROWS, row + k, (count - k) * sizeof *to);
}

/* With zeros for what the tiles lack. */
static void pack_rows(const float *x, size_t stride, size_t n_rows, size_t count, float *packed)
{
    const size_t depth = sw_pieces(count, SW_DEPTH_STEP) * SW_DEPTH_STEP;

    for (size_t first = 0; first < n_rows; first += TILE_ROWS) {
        const size_t height = sw_min_size(n_rows - first, TILE_ROWS);
        float *to = packed + first * depth;

        if (height < TILE_ROWS || count < depth)
            memset(to, 0, TILE_ROWS * depth * sizeof *to);
        for (size_t row = first; row < first + height; row++, to += SW_DEPTH_STEP)
            lay_out_row(x + row * stride, count, to);
    }
}

/* Adds the terms of `depth` inputs from `first_input`, for one panel and a packed block of rows. */
static void multiply_panel(const sw_linear *linear, const sw_linear_pass *block,
                           const float *packed, size_t first_input, size_t depth, size_t output)
{
    const size_t full_depth = sw_pieces(linear->n_in, SW_DEPTH_STEP) * SW_DEPTH_STEP;
    const size_t width = sw_min_size(linear->n_out - output, PANEL_WIDTH);
    const float *slice = linear->panels + output * full_depth + first_input * PANEL_WIDTH;
    const float *next = output + width < linear->n_out ? slice + full_depth * PANEL_WIDTH : slice;
    const size_t fetched_by_tile = depth / SW_DEPTH_STEP * LINE_FLOATS;
    const bool activates = block->activation && first_input + depth == full_depth;
    float bias[PANEL_WIDTH] = {0};
    tile_job job = {packed, slice, next, depth, bias, block->accumulate || first_input > 0};

    if (linear->bias && first_input == 0)
        memcpy(bias, linear->bias + output, width * sizeof *bias);
    for (size_t row = 0; row < block->n_rows; row += TILE_ROWS) {
        const size_t height = sw_min_size(block->n_rows - row, TILE_ROWS);
        float *y = block->y.data + row * block->y.stride + output;

        multiply_part(&job, height, width, y, block->y.stride);
        for (size_t r = 0; r < height && activates; r++)
            activate(block->activation, y + r * block->y.stride, width);
        job.rows += TILE_ROWS * depth;
        if (job.upcoming + fetched_by_tile < next + depth * PANEL_WIDTH)
            job.upcoming += fetched_by_tile;
    }
}

static void multiply_block(const sw_linear *linear, const sw_linear_pass *block)
{
    _Alignas(SW_ALIGNMENT) float packed[MAX_BLOCK_TILES * TILE_ROWS * SLICE_DEPTH];

    for (size_t input = 0; input < linear->n_in; input += SLICE_DEPTH) {
        const size_t count = sw_min_size(linear->n_in - input, SLICE_DEPTH);
        const size_t depth = sw_pieces(count, SW_DEPTH_STEP) * SW_DEPTH_STEP;

        pack_rows(block->x + input, block->x_stride, block->n_rows, count, packed);
        for (size_t output = 0; output < linear->n_out; output += PANEL_WIDTH)
            multiply_panel(linear, block, packed, input, depth, output);
    }
}

/* Blocks are of equal size, since each reads all the weights however few rows it has. */
static void multiply(const sw_linear *linear, const sw_linear_pass *pass)
{
    const size_t n_tiles = sw_pieces(pass->n_rows, TILE_ROWS);
    const size_t n_blocks = sw_max_size(sw_pieces(n_tiles, MAX_BLOCK_TILES), 1);
    const size_t block_rows = sw_pieces(n_tiles, n_blocks) * TILE_ROWS;

    for (size_t row = 0; row < pass->n_rows; row += block_rows) {
        sw_linear_pass block = *pass;

        block.n_rows = sw_min_size(pass->n_rows - row, block_rows);
        block.x += row * pass->x_stride;
        block.y.data += row * pass->y.stride;
        multiply_block(linear, &block);
    }
}

#define SW_DENSE_KERNELS                                                                           \
    {                                                                                              \
        PANEL_WIDTH, multiply, layer_norm, softmax, attend                                         \
    }

#endif
