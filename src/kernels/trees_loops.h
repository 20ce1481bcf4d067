/* All tree kernels, for the vector width SW_LANES. */
#ifndef SW_KERNELS_TREES_LOOPS_H
#define SW_KERNELS_TREES_LOOPS_H

#include "kernels/trees_quadrature.h"
#include "kernels/trees_tables.h"

static void collect(float *sums, size_t n_rows, double scale, double *totals, double *squares)
{
    if (n_rows <= SW_LANES) {
        add_scaled(sums, SW_LANES, scale, totals, squares);
        *(floats *)sums = vec_of(0);
        return;
    }
    add_scaled(sums, BLOCK, scale, totals, squares);
    for (size_t v = 0; v < VECTORS; v++)
        ((floats *)sums)[v] = vec_of(0);
}

/* A split, as the numbers that a sweep spreads over its lanes. */
typedef struct {
    size_t first_key;
    uint32_t number, step, missing_left; /* `step` leads from its number to its left child's */
    int32_t threshold;
} swept_split;

static void sweep_splits(const sw_sweep *in, const swept_split *splits, size_t count,
                         uint32_t *nodes)
{
    for (size_t first = 0; first < in->n_rows; first += BLOCK) {
        words at[VECTORS];

        for (size_t v = 0; v < VECTORS; v++)
            at[v] = ((words *)(nodes + first))[v];
        for (const swept_split *split = splits; split < splits + count; split++) {
            const words *keys = (const words *)(in->keys + first + split->first_key);

            for (size_t v = 0; v < VECTORS; v++) {
                const ints right = (ints)(keys[v] + split->missing_left) > split->threshold;

                at[v] += (words)(at[v] == split->number) & (split->step - (words)right);
            }
        }
        for (size_t v = 0; v < VECTORS; v++)
            ((words *)(nodes + first))[v] = at[v];
    }
}

/* Children come after their parent, so one pass over the splits moves a row all the way down. The
 * values are checked against this, so it does not share their test_keys. */
static void sweep(const sw_sweep *tree, uint32_t *leaves)
{
    enum { MOST_SPLITS = 32 };
    const sw_sweep in = *tree;
    swept_split splits[MOST_SPLITS];

    for (size_t row = 0; row < in.n_rows; row++)
        leaves[row] = in.root;
    for (uint32_t number = in.root, end = in.root + in.n_nodes; number < end;) {
        size_t count = 0;

        for (; number < end && count < MOST_SPLITS; number++) {
            const sw_node *node = &in.nodes[number];

            splits[count] = (swept_split){node->column * in.n_rows, number, node->left - number,
                                          node->missing_left, node->threshold};
            count += node->kind != SW_NODE_LEAF;
        }
        sweep_splits(&in, splits, count, leaves);
    }
}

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
        BLOCK, integrate, sum_entries, collect, sweep, mark, find_disjoint, look_up                \
    }

#endif
