/* The perceptron kernels, written once for every vector width. Define SW_LANES first. */
#ifndef SW_KERNELS_MLP_LOOPS_H
#define SW_KERNELS_MLP_LOOPS_H

#include "base/memory.h"
#include "kernels/mlp/mlp.h"
#include "kernels/vector.h"

/* Tile sizes are constants at every call, so that the sums stay in registers. */
enum { MAX_ROWS = 6, MAX_VECTORS = 8 };

SW_INLINE void dense_tile(const sw_mlp_matmul *p, size_t row, size_t column, size_t rows,
                          size_t vectors)
{
    const float *a = p->a + row * p->a_stride, *b = p->b + column;
    vec sums[MAX_ROWS][MAX_VECTORS];

    SW_UNROLLED
    for (size_t r = 0; r < rows; r++) {
        SW_UNROLLED
        for (size_t v = 0; v < vectors; v++)
            sums[r][v] = p->bias ? vec_load(p->bias + column + v * SW_LANES) : vec_of(0);
    }
    for (size_t k = 0; k < p->depth; k++, a += p->a_step, b += p->b_stride) {
        SW_UNROLLED
        for (size_t r = 0; r < rows; r++) {
            SW_UNROLLED
            for (size_t v = 0; v < vectors; v++)
                sums[r][v] =
                    vec_fma(vec_of(a[r * p->a_stride]), vec_load(b + v * SW_LANES), sums[r][v]);
        }
    }
    SW_UNROLLED
    for (size_t r = 0; r < rows; r++) {
        SW_UNROLLED
        for (size_t v = 0; v < vectors; v++)
            vec_store(p->c + (row + r) * p->c_stride + column + v * SW_LANES, sums[r][v]);
    }
}

/* Covers as many whole tiles of `rows` rows as fit from row `first`. Returns the next row. */
SW_INLINE size_t dense_band(const sw_mlp_matmul *p, size_t first, size_t rows, size_t vectors)
{
    const size_t end = p->rows - (p->rows - first) % rows;
    size_t column = 0;

    for (; column + vectors * SW_LANES <= p->width; column += vectors * SW_LANES)
        for (size_t row = first; row < end; row += rows)
            dense_tile(p, row, column, rows, vectors);
    for (; column + 2 * SW_LANES <= p->width; column += 2 * SW_LANES)
        for (size_t row = first; row < end; row += rows)
            dense_tile(p, row, column, rows, 2);
    for (; column < p->width; column += SW_LANES)
        for (size_t row = first; row < end; row += rows)
            dense_tile(p, row, column, rows, 1);
    return end;
}

static void multiply(const sw_mlp_matmul *matmul)
{
    const sw_mlp_matmul p = *matmul; /* a copy cannot alias the output */

    dense_band(&p, dense_band(&p, dense_band(&p, 0, MAX_ROWS, 2), 2, 4), 1, MAX_VECTORS);
}

/* A block of `b`, SPARSE_DEPTH rows by MAX_VECTORS vectors, stays in the first-level cache while
 * SPARSE_ROWS rows of `a` pick from it. */
enum { SPARSE_DEPTH = 32, SPARSE_ROWS = 48, CACHE_LINE = 16 /* floats */ };

typedef struct {
    size_t count;
    struct {
        float factor;
        uint32_t offset; /* of its row, in the block of `b` */
    } items[SPARSE_DEPTH];
} terms;

/* A bit for each of 32 floats. */
SW_INLINE uint32_t nonzero_bits(const float *values)
{
    uint32_t found = 0;

    for (int i = 0; i < 32; i += SW_LANES)
        found |= vec_mask_bits(vec_load(values + i) != 0) << i;
    return found;
}

static void collect_terms(const sw_mlp_matmul *p, const float *a, size_t depth, terms *found)
{
    size_t count = 0, k = 0;

    for (; p->a_step == 1 && k + 32 <= depth; k += 32)
        for (uint32_t left = nonzero_bits(a + k); left; left &= left - 1) {
            const size_t at = k + (size_t)__builtin_ctz(left);

            found->items[count].factor = a[at];
            found->items[count++].offset = (uint32_t)(at * p->b_stride);
        }
    for (; k < depth; k++) {
        found->items[count].factor = a[k * p->a_step];
        found->items[count].offset = (uint32_t)(k * p->b_stride);
        count += a[k * p->a_step] != 0;
    }
    found->count = count;
}

SW_INLINE void sparse_tile(const terms *row, const float *b, const float *start, float *c,
                           size_t vectors)
{
    vec sums[MAX_VECTORS];

    SW_UNROLLED
    for (size_t v = 0; v < vectors; v++)
        sums[v] = start ? vec_load(start + v * SW_LANES) : vec_of(0);
    for (size_t i = 0; i < row->count; i++) {
        const vec factor = vec_of(row->items[i].factor);
        const float *picked = b + row->items[i].offset;

        SW_UNROLLED
        for (size_t v = 0; v < vectors; v++)
            sums[v] = vec_fma(factor, vec_load(picked + v * SW_LANES), sums[v]);
    }
    SW_UNROLLED
    for (size_t v = 0; v < vectors; v++)
        vec_store(c + v * SW_LANES, sums[v]);
}

/* The processor cannot foresee which rows of `b` are picked. */
static inline void prefetch_rows(const float *b, size_t stride, size_t first, size_t end)
{
    for (size_t k = first; k < end; k++) {
        SW_UNROLLED
        for (size_t at = 0; at < MAX_VECTORS * SW_LANES; at += CACHE_LINE)
            __builtin_prefetch(b + k * stride + at);
    }
}

static void sparse_block(const sw_mlp_matmul *p, size_t first_row, size_t first_k)
{
    const size_t rows = sw_min_size(SPARSE_ROWS, p->rows - first_row);
    const size_t depth = sw_min_size(SPARSE_DEPTH, p->depth - first_k);
    const size_t share = sw_pieces(depth, rows);
    terms found[SPARSE_ROWS];

    for (size_t r = 0; r < rows; r++)
        collect_terms(p, p->a + (first_row + r) * p->a_stride + first_k * p->a_step, depth,
                      &found[r]);
    for (size_t column = 0; column < p->width;) {
        const bool whole = column + MAX_VECTORS * SW_LANES <= p->width;
        const float *b = p->b + first_k * p->b_stride + column;

        for (size_t r = 0; r < rows; r++) {
            float *c = p->c + (first_row + r) * p->c_stride + column;
            const float *start = first_k ? c : p->bias ? p->bias + column : NULL;

            if (rows > 2 && column + 2 * MAX_VECTORS * SW_LANES <= p->width)
                prefetch_rows(b + MAX_VECTORS * SW_LANES, p->b_stride, r * share,
                              sw_min_size((r + 1) * share, depth));
            if (whole)
                sparse_tile(&found[r], b, start, c, MAX_VECTORS);
            else
                sparse_tile(&found[r], b, start, c, 1);
        }
        column += whole ? MAX_VECTORS * SW_LANES : SW_LANES;
    }
}

static void multiply_sparse(const sw_mlp_matmul *matmul)
{
    const sw_mlp_matmul p = *matmul;

    if (p.width < 4 * SW_LANES) { /* too narrow to repay finding the zeros */
        multiply(matmul);
        return;
    }
    for (size_t k = 0; k < p.depth; k += SPARSE_DEPTH)
        for (size_t row = 0; row < p.rows; row += SPARSE_ROWS)
            sparse_block(&p, row, k);
}

SW_INLINE void back_tile(const sw_mlp_matmul *p, size_t row, size_t column, size_t rows)
{
    const float *a = p->a + row * p->a_stride, *b = p->b + column * p->b_stride;
    vec sums[2][4] = {{vec_of(0)}};

    for (size_t k = 0; k < p->depth; k += SW_LANES) {
        SW_UNROLLED
        for (size_t r = 0; r < rows; r++) {
            SW_UNROLLED
            for (size_t j = 0; j < 4; j++)
                sums[r][j] = vec_fma(vec_load(a + r * p->a_stride + k),
                                     vec_load(b + j * p->b_stride + k), sums[r][j]);
        }
    }
    SW_UNROLLED
    for (size_t r = 0; r < rows; r++) {
        const quad totals = vec_four_sums(sums[r][0], sums[r][1], sums[r][2], sums[r][3]);

        for (size_t j = 0; j < 4; j++)
            p->c[(row + r) * p->c_stride + column + j] *= totals[j];
    }
}

static void multiply_back(const sw_mlp_matmul *matmul)
{
    const sw_mlp_matmul p = *matmul;

    for (size_t column = 0; column < p.width; column += 4) {
        for (size_t row = 0; row + 2 <= p.rows; row += 2)
            back_tile(&p, row, column, 2);
        if (p.rows % 2)
            back_tile(&p, p.rows - 1, column, 1);
    }
}

static void relu(float *values, float *slopes, size_t count)
{
    for (size_t i = 0; i < count; i += SW_LANES) {
        const vec x = vec_load(values + i);

        vec_store(values + i, vec_max(vec_of(0), x));
        if (slopes)
            vec_store(slopes + i, vec_zero_where(x <= 0, vec_of(1)));
    }
}

static void leaky(float *values, float *slopes, size_t count)
{
    for (size_t i = 0; i < count; i += SW_LANES) {
        const vec x = vec_load(values + i), slope = vec_choose(x > 0, vec_of(1), vec_of(0.01F));

        vec_store(values + i, x * slope);
        if (slopes)
            vec_store(slopes + i, slope);
    }
}

static void smooth(float *values, float *slopes, size_t count)
{
    for (size_t i = 0; i < count; i += SW_LANES) {
        const vec x = vec_load(values + i);
        const vec t =
            vec_min(vec_of(1), vec_max(vec_of(0), vec_fma(x, vec_of(0.25F), vec_of(0.5F))));
        const vec gate = t * t * vec_fma(t, vec_of(-2), vec_of(3));

        vec_store(values + i, x * gate);
        if (slopes)
            vec_store(slopes + i, vec_fma(x * vec_of(1.5F), t - t * t, gate));
    }
}

/* A dead unit's moments decay for ever, and subnormal numbers are very slow. */
SW_INLINE vec flushed(vec value)
{
    return vec_zero_where(vec_abs(value) < 1e-30F, value);
}

static void adamw(const sw_adamw_step *step, const float *gradient, size_t count, float *weights,
                  float *means, float *squares)
{
    const sw_adamw_step s = *step;

    for (size_t i = 0; i < count; i += SW_LANES) {
        const vec g = vec_load(gradient + i);
        const vec mean =
            flushed(vec_fma(vec_load(means + i), vec_of(s.keep_1), g * vec_of(s.blend_1)));
        const vec square =
            flushed(vec_fma(vec_load(squares + i), vec_of(s.keep_2), g * g * vec_of(s.blend_2)));
        const vec move = mean / (vec_sqrt(square) + vec_of(s.epsilon));

        vec_store(means + i, mean);
        vec_store(squares + i, square);
        vec_store(weights + i,
                  vec_fma(move, vec_of(-s.rate), vec_load(weights + i) * vec_of(s.shrink)));
    }
}

#define MLP_KERNELS                                                                                \
    {                                                                                              \
        multiply, multiply_sparse, multiply_back, relu, leaky, smooth, adamw                       \
    }

#endif
