/* A tile of a matmul whose weights and inputs are quantized to int8 or bf16, for each vector width.
 * Sums and results are f32. Where the file's flags lack an instruction, plain vector arithmetic
 * does the same.
 *
 * Inputs are cut into blocks of 16 words of 32 bits, and a word holds four int8 or two bf16
 * numbers. In int8, each block of a row, and of an output's weights, has a scale of its own: an
 * outlier then coarsens only its block. */
#ifndef SW_KERNELS_DENSE_QUANTIZED_MATMUL_H
#define SW_KERNELS_DENSE_QUANTIZED_MATMUL_H

#include "kernels/dense/rowwise.h"

enum {
    BLOCK_WORDS = 16,
    QUANTIZED_ROWS = 6, /* in a tile */
    LINE_VECTORS = 2,   /* of a panel */
    LINE_WORDS = LINE_VECTORS * SW_LANES,

    /* A block of a tile is [row][word], then each row's scale, and padding. */
    ROW_SCALES = QUANTIZED_ROWS * BLOCK_WORDS,
    TILE_BLOCK_WORDS = ROW_SCALES + 8,

    /* A block of a panel is its words' lines, one that its sums start from, and one with the
     * multiples of the panel's scales that it uses. */
    STARTS_LINE = BLOCK_WORDS,
    MULTIPLES_LINE,
    PANEL_BLOCK_LINES
};

typedef enum {
    INT8_SHORT_SUMS,  /* each half of a lane sums the products of two bytes, modulo 2^16 */
    INT8_LONG_SUMS,   /* each lane sums the products of four bytes (VNNI) */
    INT8_SIGNED_SUMS, /* the same, but the rows' bytes too are signed (Arm's SDOT) */
    BF16_WIDENED,     /* as two f32 multiply-adds */
    BF16_NATIVE
} method;

typedef uint16_t vec_halves SW_VECTOR;
typedef int16_t vec_shorts SW_VECTOR;

SW_INLINE bool is_int8(method way)
{
    return way < BF16_WIDENED;
}

SW_INLINE vec_words to_short_sums(vec_words x, vec_words weights, vec_words sums)
{
    const vec_shorts even = (vec_shorts)((vec_halves)weights << 8) >> 8;
    const vec_shorts odd = (vec_shorts)weights >> 8;

    return (vec_words)((vec_halves)sums + ((vec_halves)x & 0xFF) * (vec_halves)even +
                       ((vec_halves)x >> 8) * (vec_halves)odd);
}

SW_INLINE vec_words to_long_sums(vec_words x, vec_words weights, vec_words sums)
{
#if defined(SW_X86) && SW_LANES == 16
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(x), "v"(weights));
#else
    for (int bit = 0; bit < 32; bit += 8)
        sums += (x >> bit & 0xFF) * (vec_words)((vec_bits)(weights << (24 - bit)) >> 24);
#endif
    return sums;
}

SW_INLINE vec_words to_signed_sums(uint32_t x, vec_words weights, vec_words sums)
{
#if defined(SW_NEON) && defined(__ARM_FEATURE_DOTPROD)
    __asm__("sdot %0.4s, %1.16b, %2.4b[0]" : "+w"(sums) : "w"(weights), "w"(x));
#else
    for (int bit = 0; bit < 32; bit += 8)
        sums += (vec_words)((int8_t)(x >> bit) * ((vec_bits)(weights << (24 - bit)) >> 24));
#endif
    return sums;
}

SW_INLINE vec_words to_widened_sums(vec_words x, vec_words weights, vec_words sums)
{
    const vec high = vec_fma((vec)(x & 0xFFFF0000U), (vec)(weights & 0xFFFF0000U), (vec)sums);

    return (vec_words)vec_fma((vec)(x << 16), (vec)(weights << 16), high);
}

SW_INLINE vec_words to_native_sums(vec_words x, vec_words weights, vec_words sums)
{
#if defined(SW_X86) && SW_LANES == 16
    __asm__("vdpbf16ps %2, %1, %0" : "+v"(sums) : "v"(x), "v"(weights));
    return sums;
#else
    return to_widened_sums(x, weights, sums);
#endif
}

/* Adds the products of one word of a row with one line of a panel. In int8, the weights' bytes are
 * signed. */
SW_INLINE void add_products(method way, const uint32_t *word, const vec_words weights[LINE_VECTORS],
                            vec_words sums[LINE_VECTORS])
{
#ifdef SW_X86
    /* Left to itself, GCC reorders these sums and spills them. */
    if (way == INT8_SHORT_SUMS) {
        vec_words x, products;

        __asm__ volatile("vpbroadcastd %4, %2\n"
                         "vpmaddubsw %5, %2, %3\n"
                         "vpmaddubsw %6, %2, %2\n"
                         "vpaddw %3, %0, %0\n"
                         "vpaddw %2, %1, %1"
                         : "+v"(sums[0]), "+v"(sums[1]), "=&v"(x), "=&v"(products)
                         : "m"(*word), "v"(weights[0]), "v"(weights[1]));
        return;
    }
#endif
    const vec_words x = *word + (vec_words){0};

    SW_UNROLLED
    for (int v = 0; v < LINE_VECTORS; v++)
        sums[v] = way == INT8_SHORT_SUMS    ? to_short_sums(x, weights[v], sums[v])
                  : way == INT8_LONG_SUMS   ? to_long_sums(x, weights[v], sums[v])
                  : way == INT8_SIGNED_SUMS ? to_signed_sums(*word, weights[v], sums[v])
                  : way == BF16_WIDENED     ? to_widened_sums(x, weights[v], sums[v])
                                            : to_native_sums(x, weights[v], sums[v]);
}

/* A block's int8 sums, times their multiples. The short sums get these for nothing, as the factors
 * of the instruction that widens them. */
SW_INLINE vec value_of_sums(method way, vec_words sums, const uint32_t *multiples)
{
    vec_bits whole = (vec_bits)sums;

    if (way != INT8_SHORT_SUMS)
        return __builtin_convertvector(whole, vec) * (vec)words_load(multiples);
#ifdef SW_X86
    __asm__("vpmaddwd %1, %0, %0" : "+v"(whole) : "m"(*(const uint32_t(*)[SW_LANES])multiples));
#else
    whole =
        (((vec_bits)(sums << 16) >> 16) + (whole >> 16)) * (vec_bits)(words_load(multiples) >> 16);
#endif
    return __builtin_convertvector(whole, vec);
}

/* A multiple as value_of_sums reads it. */
SW_INLINE uint32_t stored_multiple(method way, uint32_t multiple)
{
    const float value = (float)multiple;
    uint32_t bits;

    memcpy(&bits, &value, sizeof bits);
    return way == INT8_SHORT_SUMS ? multiple << 16 | multiple : bits;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names to declare */
#define EACH_OF_TILE(r, v)                                                                         \
    SW_UNROLLED for (int r = 0; r < QUANTIZED_ROWS; r++)                                           \
        SW_UNROLLED for (int v = 0; v < LINE_VECTORS; v++)
/* NOLINTEND(bugprone-macro-parentheses) */

SW_INLINE void add_block(method way, const uint32_t *rows, const uint32_t *lines,
                         vec totals[QUANTIZED_ROWS][LINE_VECTORS])
{
    const uint32_t *starts = lines + STARTS_LINE * LINE_WORDS;
    const uint32_t *multiples = lines + MULTIPLES_LINE * LINE_WORDS;
    vec_words sums[QUANTIZED_ROWS][LINE_VECTORS];

    EACH_OF_TILE(r, v)
    sums[r][v] = is_int8(way) ? words_load(starts + v * SW_LANES) : (vec_words)totals[r][v];
#if SW_LANES == 8 && defined(SW_X86) /* whole, it crowds the cache of decoded instructions */
#pragma GCC unroll 4
#else
    SW_UNROLLED
#endif
    for (int w = 0; w < BLOCK_WORDS; w++) {
        const vec_words weights[] = {words_load(lines + w * LINE_WORDS),
                                     words_load(lines + w * LINE_WORDS + SW_LANES)};

        SW_UNROLLED
        for (int r = 0; r < QUANTIZED_ROWS; r++)
            add_products(way, rows + r * BLOCK_WORDS + w, weights, sums[r]);
    }
    EACH_OF_TILE(r, v)
    {
        float scale;

        memcpy(&scale, rows + ROW_SCALES + r, sizeof scale);
        totals[r][v] = is_int8(way)
                           ? vec_fma(value_of_sums(way, sums[r][v], multiples + v * SW_LANES),
                                     vec_of(scale), totals[r][v])
                           : (vec)sums[r][v];
    }
}

SW_INLINE void finish_tile(const sw_matmul_tile *tile, vec totals[QUANTIZED_ROWS][LINE_VECTORS],
                           float *y, size_t stride)
{
    const bool accumulates = tile->accumulate, is_gelu = tile->activation == SW_ACTIVATION_GELU;
    const vec scales[] = {vec_load(tile->scales), vec_load((const float *)tile->scales + SW_LANES)};
    const vec biases[] = {vec_load(tile->bias), vec_load(tile->bias + SW_LANES)};

    EACH_OF_TILE(r, v)
    {
        float *result = y + r * stride + v * SW_LANES;
        vec sum = vec_fma(totals[r][v], scales[v], biases[v]);

        if (accumulates)
            sum += vec_load(result);
        vec_store(result, is_gelu ? coarse_gelu(sum) : sum);
    }
    for (size_t r = 0; r < QUANTIZED_ROWS && tile->activation && !is_gelu; r++)
        activate(tile->activation, y + r * stride, LINE_WORDS);
}

SW_INLINE void multiply_quantized(method way, const sw_matmul_tile *tile, float *y, size_t stride)
{
    const uint32_t *rows = tile->rows, *lines = tile->lines;
    const uint32_t *upcoming = tile->upcoming;
    vec totals[QUANTIZED_ROWS][LINE_VECTORS];

    EACH_OF_TILE(r, v)
    {
        totals[r][v] = vec_of(0);
        __builtin_prefetch(y + r * stride + v * SW_LANES, 1);
    }
    for (size_t left = tile->n_blocks; left > 0; left--) {
        SW_UNROLLED
        for (int i = 0; i < 2 * LINE_WORDS; i += 16)
            __builtin_prefetch(upcoming + i, 0, 2);
        add_block(way, rows, lines, totals);
        rows += TILE_BLOCK_WORDS;
        lines += PANEL_BLOCK_LINES * LINE_WORDS;
        upcoming += 2 * LINE_WORDS;
    }
    finish_tile(tile, totals, y, stride);
}

#endif
