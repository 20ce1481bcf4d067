/* All tree kernels, for the vector width SW_LANES. */
#ifndef SW_KERNELS_TREES_LOOPS_H
#define SW_KERNELS_TREES_LOOPS_H

#include "kernels/trees_quadrature.h"

enum { LINE_VECTORS = SW_MOST_LANES / SW_LANES };

static void mark(const sw_marking *marking, const uint32_t *in, uint32_t *out)
{
    const sw_marking own = *marking; /* copies, which no store can change */
    const sw_split split = *marking->split;
    const uint32_t if_left = split.right_side == own.side ? 0 : own.bit;

    for (size_t row = 0; row < own.n_rows; row += SW_MOST_LANES) {
        ints right[LINE_VECTORS];

        test_keys(&split, own.sets, own.keys + row, LINE_VECTORS, right);
        for (size_t v = 0; v < LINE_VECTORS; v++)
            ((words *)(out + row))[v] = (((const words *)(in + row))[v] & own.kept) |
                                        (((words)right[v] & own.bit) ^ if_left);
    }
}

static size_t find_disjoint(const uint32_t *list, size_t count, uint32_t bits, uint32_t *found)
{
    size_t n_found = 0;

    for (size_t first = 0; first < count; first += 64) {
        const size_t n_words = count - first < 64 ? count - first : 64;
        uint64_t hits = 0;

        for (size_t i = 0; i < n_words; i += SW_LANES)
            hits |= (uint64_t)mask_bits((*(const words *)(list + first + i) & bits) == 0) << i;
        for (hits &= UINT64_MAX >> (64 - n_words); hits; hits &= hits - 1)
            found[n_found++] = (uint32_t)first + (uint32_t)__builtin_ctzll(hits);
    }
    return n_found;
}

static void look_up(const float *table, const uint32_t *ids, size_t n_rows, float *sums)
{
    for (size_t row = 0; row < n_rows; row++) {
        const floats *entry = (const floats *)table + (size_t)ids[row] * LINE_VECTORS;

        for (size_t v = 0; v < LINE_VECTORS; v++)
            ((floats *)sums)[row * LINE_VECTORS + v] += entry[v];
    }
}

#define TREE_KERNELS                                                                               \
    {                                                                                              \
        BLOCK, integrate, collect, mark, find_disjoint, look_up                                    \
    }

#endif
