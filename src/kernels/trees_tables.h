/* A tree's values from its table, for every vector width. The rows' entries are found with rows in
 * the lanes, and added with players in the lanes. */
#ifndef SW_KERNELS_TREES_TABLES_H
#define SW_KERNELS_TREES_TABLES_H

#include "kernels/trees_lanes.h"

/* The rows whose sums fill eight vector registers, and the bytes of an entry. */
enum { SUMMED_ROWS = 8 / LINE_VECTORS, ENTRY_BYTES = SW_MOST_LANES * sizeof(float) };

typedef words word_line[VECTORS];

/* Lists a block's byte offsets in the table, for each split that has a leaf, and returns their end.
 * A level's frame holds the failure patterns on each side of its split, times ENTRY_BYTES. */
SW_INLINE const uint32_t *find_entries(const sw_table_sum *in, const int32_t *keys, size_t width)
{
    word_line(*frames)[2] = (word_line(*)[2])in->frames;
    word_line *offsets = (word_line *)in->offsets;
    uint32_t start = 0;

    for (size_t v = 0; v < width; v++)
        frames[0][0][v] = (words){0};
    for (const sw_split *at = in->splits; at < in->splits + in->n_splits; at++) {
        const sw_split split = *at;
        const words *above = frames[split.level - 1][split.side];
        const uint32_t flip = (uint32_t)split.right_side - 1;
        const uint32_t failure = (uint32_t)ENTRY_BYTES << (split.place + 1);
        ints right[VECTORS];
        word_line here, second;

        test_keys(&split, in->sets, keys + (size_t)split.column * BLOCK, width, right);
        for (size_t v = 0; v < width; v++) {
            here[v] = above[v];
            second[v] = (words)right[v] ^ flip;
        }

        /* For one vector, needless stores cost less than a branch that is met once. */
        for (size_t v = 0; (width == 1 || split.n_inner > 0) && v < width; v++)
            frames[split.level][0][v] = here[v] | (second[v] & failure);
        for (size_t v = 0; (width == 1 || split.n_inner == 2) && v < width; v++)
            frames[split.level][1][v] = here[v] | (~second[v] & failure);
        for (size_t v = 0; (width == 1 || split.n_inner < 2) && v < width; v++)
            (*offsets)[v] = (here[v] | (second[v] & ENTRY_BYTES)) + start;
        offsets += split.n_inner < 2;
        start += sw_split_patterns(&split) * ENTRY_BYTES;
    }
    return (const uint32_t *)offsets;
}

/* Fills lines[n_rows][SW_MOST_LANES] for the block's rows from `first` on. */
SW_INLINE void sum_rows(const sw_table_sum *in, const uint32_t *end, size_t first, size_t n_rows,
                        float *lines)
{
    const char *entries = (const char *)in->entries;
    floats sums[SUMMED_ROWS * LINE_VECTORS];

    for (size_t i = 0; i < n_rows * LINE_VECTORS; i++)
        sums[i] = vec_of(0);
    for (const uint32_t *offsets = in->offsets; offsets < end; offsets += BLOCK)
        for (size_t row = 0; row < n_rows; row++)
            for (size_t v = 0; v < LINE_VECTORS; v++)
                sums[row * LINE_VECTORS + v] +=
                    ((const floats *)(entries + offsets[first + row]))[v];
    for (size_t i = 0; i < n_rows * LINE_VECTORS; i++)
        ((floats *)lines)[i] = sums[i];
}

SW_INLINE void add_rows(const sw_table_sum *in, const uint32_t *end, size_t row, size_t n_rows)
{
    _Alignas(ENTRY_BYTES) float lines[SUMMED_ROWS * SW_MOST_LANES];
    const size_t at = row * SW_MOST_LANES;

    sum_rows(in, end, row % BLOCK, n_rows, lines);
    add_scaled(lines, n_rows * SW_MOST_LANES, in->scale, in->totals + at,
               in->squares ? in->squares + at : NULL);
}

static void sum_entries(const sw_table_sum *sum)
{
    const sw_table_sum in = *sum;

    for (size_t row = 0; row < in.n_rows;) {
        const size_t last = in.n_rows - row < BLOCK ? in.n_rows : row + BLOCK;
        const int32_t *keys = in.keys + row * in.n_columns;
        const uint32_t *end =
            last - row <= SW_LANES ? find_entries(&in, keys, 1) : find_entries(&in, keys, VECTORS);

        /* The next block's keys arrive while this one's entries are added. */
        for (size_t i = 0; last < in.n_rows && i < BLOCK * in.n_columns; i += SW_MOST_LANES)
            __builtin_prefetch(keys + BLOCK * in.n_columns + i);
        for (; row + SUMMED_ROWS <= last; row += SUMMED_ROWS)
            add_rows(&in, end, row, SUMMED_ROWS);
        for (; row < last; row++)
            add_rows(&in, end, row, 1);
    }
}

#endif
