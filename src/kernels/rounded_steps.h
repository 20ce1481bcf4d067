/* The four ways to multiply words of rounded numbers, for each vector width. Where the file's
 * flags lack an instruction, plain vector arithmetic does the same. */
#ifndef SW_KERNELS_ROUNDED_STEPS_H
#define SW_KERNELS_ROUNDED_STEPS_H

#include "kernels/dense/quantized.h"
#include "kernels/vector.h"

#if (SW_LANES == 16 && defined(__AVX512BW__)) || (SW_LANES == 8 && defined(__AVX2__))
#define SW_X86_STEPS 1
#else
#define SW_X86_STEPS 0
#endif

enum { PANEL_VECTORS = 2, PANEL_WIDTH = PANEL_VECTORS * SW_LANES };

typedef enum {
    INT8_SHORT_SUMS, /* each half of a lane sums the products of two bytes, modulo 2^16 */
    INT8_LONG_SUMS,  /* each lane sums the products of four bytes (VNNI) */
    BF16_WIDENED,    /* as two f32 multiply-adds */
    BF16_NATIVE
} method;

typedef uint32_t vec_words __attribute__((vector_size(sizeof(vec))));
typedef uint16_t vec_halves __attribute__((vector_size(sizeof(vec))));
typedef int16_t vec_shorts __attribute__((vector_size(sizeof(vec))));

SW_INLINE bool is_int8(method way)
{
    return way == INT8_SHORT_SUMS || way == INT8_LONG_SUMS;
}

SW_INLINE vec_words words_load(const uint32_t *from)
{
    vec_words loaded;

    memcpy(&loaded, from, sizeof loaded);
    return loaded;
}

SW_INLINE void words_store(uint32_t *to, vec_words value)
{
    memcpy(to, &value, sizeof value);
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
#if SW_X86_STEPS && SW_LANES == 16
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(x), "v"(weights));
#else
    for (int bit = 0; bit < 32; bit += 8)
        sums += (x >> bit & 0xFF) * (vec_words)((vec_bits)(weights << (24 - bit)) >> 24);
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
#if SW_X86_STEPS && SW_LANES == 16
    __asm__("vdpbf16ps %2, %1, %0" : "+v"(sums) : "v"(x), "v"(weights));
    return sums;
#else
    return to_widened_sums(x, weights, sums);
#endif
}

/* Adds the products of one word of a row with one line of a panel. In int8, the row's bytes are
 * unsigned and the weights' are signed. */
SW_INLINE void add_products(method way, const uint32_t *word,
                            const vec_words weights[PANEL_VECTORS], vec_words sums[PANEL_VECTORS])
{
#if SW_X86_STEPS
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
    for (int v = 0; v < PANEL_VECTORS; v++)
        sums[v] = way == INT8_SHORT_SUMS  ? to_short_sums(x, weights[v], sums[v])
                  : way == INT8_LONG_SUMS ? to_long_sums(x, weights[v], sums[v])
                  : way == BF16_WIDENED   ? to_widened_sums(x, weights[v], sums[v])
                                          : to_native_sums(x, weights[v], sums[v]);
}

/* A block's int8 sums, times their multiples. The short sums get these for nothing, as the factors
 * of the instruction that widens them. */
SW_INLINE vec value_of_sums(method way, vec_words sums, const uint32_t *multiples)
{
    vec_bits whole = (vec_bits)sums;

    if (way == INT8_LONG_SUMS)
        return __builtin_convertvector(whole, vec) * (vec)words_load(multiples);
#if SW_X86_STEPS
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
    return way == INT8_LONG_SUMS ? bits : multiple << 16 | multiple;
}

#endif
