/* Quantizes rows and weights into blocks, for each vector width.
 *
 * Word i of a block holds the inputs i, i + 16 and, in int8, i + 32 and i + 48. So the low halves
 * of the words hold an int8 block's first 32 inputs, and the high halves the others.
 *
 * The 32 products of such a half are summed in 16 bits, which is nearly twice as fast as widening
 * each pair. The scales make that exact. Both halves' lengths, as vectors, stay below 181, so by
 * Cauchy and Schwarz the sum is below 181^2 < 2^15. The rows' bytes have 128 added; the sums start
 * from a number that takes this out again, and whatever wraps around in between does no harm. */
#ifndef SW_KERNELS_DENSE_QUANTIZED_PACKING_H
#define SW_KERNELS_DENSE_QUANTIZED_PACKING_H

#include "kernels/dense/quantized_matmul.h"

enum {
    INT8_INPUTS = 4 * BLOCK_WORDS,
    BF16_INPUTS = 2 * BLOCK_WORDS,
    WORD_VECTORS = BLOCK_WORDS / SW_LANES,
    MOST_MULTIPLE = 32000,
    MOST_SIZE = 127,
    MOST_LENGTH = 178 /* before rounding, which adds at most sqrt(32) / 2 */
};

/* parts[j][v] are the inputs that go in the jth place of the words of vector v. */
typedef struct {
    vec parts[4][WORD_VECTORS];
} input_block;

SW_INLINE size_t block_inputs(method way)
{
    return is_int8(way) ? INT8_INPUTS : BF16_INPUTS;
}

/* The byte that stands for 0 in a row. */
SW_INLINE uint8_t row_zero(method way)
{
    return way == INT8_SIGNED_SUMS ? 0 : 128;
}

/* From `left` inputs and their factors, with zeros for what is missing. */
SW_INLINE input_block load_block(method way, const float *x, const float *factors, size_t left)
{
    float padded[2][INT8_INPUTS];
    input_block loaded = {0};

    if (__builtin_expect(left < block_inputs(way), 0)) {
        memset(padded, 0, sizeof padded);
        x = memcpy(padded[0], x, left * sizeof *x);
        factors = memcpy(padded[1], factors, left * sizeof *x);
    }
    SW_UNROLLED
    for (size_t i = 0; i < block_inputs(way); i += SW_LANES)
        loaded.parts[i / BLOCK_WORDS][i % BLOCK_WORDS / SW_LANES] =
            vec_load(x + i) * vec_load(factors + i);
    return loaded;
}

/* The least scale that keeps a block within its bounds; not finite if the block is not.
 * The processor saturates each sum of two products, so two weights that meet there also keep to
 * MOST_SIZE together. */
SW_INLINE float least_scale(const input_block *inputs, bool are_weights)
{
    vec squares[2] = {{0}, {0}}, largest = vec_of(1e-15F);

    SW_UNROLLED
    for (int half = 0; half < 2; half++) {
        SW_UNROLLED
        for (int v = 0; v < WORD_VECTORS; v++) {
            const vec even = inputs->parts[2 * half][v], odd = inputs->parts[2 * half + 1][v];

            squares[half] = vec_fma(even, even, vec_fma(odd, odd, squares[half]));
            largest = vec_max(vec_max(vec_abs(even), vec_abs(odd)), largest);
            if (are_weights)
                largest = vec_max(vec_abs(even + odd), largest);
        }
    }

    const float low = vec_tree_sum(squares[0]), high = vec_tree_sum(squares[1]);
    const float by_length = __builtin_sqrtf(low > high ? low : high) * (1.0F / MOST_LENGTH);
    const float by_size = vec_largest(largest) * (1.0F / MOST_SIZE);

    return (by_length > by_size ? by_length : by_size) + 0 * (low + high);
}

/* To the nearest, and the even one of two. In the high half. */
SW_INLINE vec_words bf16_of(vec x)
{
    const vec_words bits = (vec_words)x;

    return (bits + 0x7FFF + (bits >> 16 & 1)) |
           (vec_words)(x != x); /* NOLINT(misc-redundant-expression) */
}

/* In int8, the bytes of inputs / scale + `zero`. */
SW_INLINE void quantize_block(method way, const input_block *inputs, float scale, uint8_t zero,
                              uint32_t *words)
{
    /* Adding this rounds to an integer, and leaves it plus `zero` in the lowest byte. */
    const vec shift = vec_of(0x1.8p23F + (float)zero), inverse = vec_of(1 / scale);

    SW_UNROLLED
    for (int v = 0; v < WORD_VECTORS; v++) {
        vec_words packed = {0};

        if (is_int8(way)) {
            SW_UNROLLED
            for (int j = 0; j < 4; j++)
                packed |= ((vec_words)vec_fma(inputs->parts[j][v], inverse, shift) & 0xFF) << 8 * j;
        } else {
            packed =
                bf16_of(inputs->parts[0][v]) >> 16 | (bf16_of(inputs->parts[1][v]) & 0xFFFF0000U);
        }
        ((vec_words_u *)words)[v] = packed;
    }
}

SW_INLINE void pack_row(method way, const float *x, const float *factors, size_t n_in, size_t row,
                        uint32_t *tile)
{
    for (size_t i = 0; i < n_in; i += block_inputs(way), tile += TILE_BLOCK_WORDS) {
        const input_block inputs = load_block(way, x + i, factors + i, n_in - i);
        const float scale = is_int8(way) ? least_scale(&inputs, false) : 1;

        quantize_block(way, &inputs, scale, row_zero(way), tile + row * BLOCK_WORDS);
        memcpy(tile + ROW_SCALES + row, &scale, sizeof scale);
    }
}

/* `column` is the output's word in the panel's first line. Each block's least scale waits in the
 * place of its multiple. */
SW_INLINE float choose_scale(method way, const float *weights, const float *factors, size_t n_in,
                             uint32_t *column)
{
    float largest = 0;

    for (size_t i = 0; i < n_in; i += INT8_INPUTS, column += PANEL_BLOCK_LINES * LINE_WORDS) {
        const input_block inputs = load_block(way, weights + i, factors + i, n_in - i);
        const float least = least_scale(&inputs, true);

        memcpy(column + (1 + MULTIPLES_LINE) * LINE_WORDS, &least, sizeof least);
        largest = least > largest || isnan(least) ? least : largest;
    }
    return largest / MOST_MULTIPLE;
}

SW_INLINE void pack_output(method way, const float *weights, const float *factors, size_t n_in,
                           uint32_t *column)
{
    const float scale = is_int8(way) ? choose_scale(way, weights, factors, n_in, column) : 1;
    uint32_t *lines = column + LINE_WORDS;

    memcpy(column, &scale, sizeof scale);
    for (size_t i = 0; i < n_in && isfinite(scale); i += block_inputs(way)) {
        const input_block inputs = load_block(way, weights + i, factors + i, n_in - i);
        uint32_t words[BLOCK_WORDS];
        float least;

        memcpy(&least, lines + MULTIPLES_LINE * LINE_WORDS, sizeof least);

        const uint32_t multiple = (uint32_t)(least / scale) + 1;

        quantize_block(way, &inputs, (float)multiple * scale, 0, words);
        for (size_t w = 0; w < BLOCK_WORDS; w++)
            lines[w * LINE_WORDS] = words[w];
        lines[MULTIPLES_LINE * LINE_WORDS] = stored_multiple(way, multiple);
        lines += PANEL_BLOCK_LINES * LINE_WORDS;
    }
}

/* Sets a block's starts so that a row of zeros sums to 0. */
SW_INLINE void set_starts(method way, uint32_t *lines)
{
    const uint32_t zeros = row_zero(way) * 0x01010101U;
    vec_words sums[LINE_VECTORS] = {{0}, {0}};

    for (size_t line = 0; line < BLOCK_WORDS; line++) {
        const vec_words weights[] = {words_load(lines + line * LINE_WORDS),
                                     words_load(lines + line * LINE_WORDS + SW_LANES)};

        add_products(way, &zeros, weights, sums);
    }
    for (int v = 0; v < LINE_VECTORS; v++)
        ((vec_words_u *)(lines + STARTS_LINE * LINE_WORDS))[v] =
            way == INT8_SHORT_SUMS ? (vec_words)(0 - (vec_halves)sums[v]) : 0 - sums[v];
}

SW_INLINE void pack_panel(method way, const float *weights, size_t count, const float *factors,
                          size_t n_in, uint32_t *panel)
{
    const size_t n_blocks = (n_in + block_inputs(way) - 1) / block_inputs(way);

    for (size_t output = 0; output < count; output++)
        pack_output(way, weights + output * n_in, factors, n_in, panel + output);
    for (size_t b = 0; b < n_blocks && is_int8(way); b++)
        set_starts(way, panel + (1 + b * PANEL_BLOCK_LINES) * LINE_WORDS);
}

/* Defines a table of kernels. */
#define SW_QUANTIZED_KERNELS(table, name, way)                                                     \
    static void table##_panel(const float *weights, size_t count, const float *factors,            \
                              size_t n_in, void *panel)                                            \
    {                                                                                              \
        pack_panel(way, weights, count, factors, n_in, panel);                                     \
    }                                                                                              \
    static void table##_row(const float *x, const float *factors, size_t n_in, size_t row,         \
                            void *tile)                                                            \
    {                                                                                              \
        pack_row(way, x, factors, n_in, row, tile);                                                \
    }                                                                                              \
    static void table##_multiply(const sw_matmul_tile *tile, float *y, size_t stride)              \
    {                                                                                              \
        multiply_quantized(way, tile, y, stride);                                                  \
    }                                                                                              \
    const sw_matmul_kernels table = {name,                                                         \
                                     LINE_WORDS,                                                   \
                                     QUANTIZED_ROWS,                                               \
                                     (way) < BF16_WIDENED ? INT8_INPUTS : BF16_INPUTS,             \
                                     PANEL_BLOCK_LINES,                                            \
                                     TILE_BLOCK_WORDS,                                             \
                                     SW_GROUP_WORDS / TILE_BLOCK_WORDS,                            \
                                     2 * LINE_WORDS,                                               \
                                     table##_panel,                                                \
                                     table##_row,                                                  \
                                     table##_multiply}

#endif
