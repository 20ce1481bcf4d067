/* The tree kernels that look values up or predict, for every vector width. */
#ifndef SW_KERNELS_TREES_LOOPS_H
#define SW_KERNELS_TREES_LOOPS_H

#include "kernels/trees/quadrature.h"
#include "kernels/trees/turns.h"

SW_INLINE void add_scaled(const float *restrict sums, size_t count, double scale,
                          double *restrict totals, double *restrict squares)
{
    for (size_t i = 0; i < count; i++)
        totals[i] += scale * sums[i];
    for (size_t i = 0; squares && i < count; i++)
        squares[i] += (scale * sums[i]) * (scale * sums[i]);
}

/* From a tree's table, the rows' entries are found with rows in the lanes, and added with players
 * in the lanes. These are the rows whose sums fill eight registers, and the bytes of an entry. */
enum { SUMMED_ROWS = 8 / LINE_VECTORS, ENTRY_BYTES = SW_MOST_LANES * sizeof(float) };

typedef vec_words_u word_line[VECTORS];

/* Lists a block's byte offsets in the table, for each split that has a leaf, and returns their end.
 * A level's frame holds the failure patterns on each side of its split, times ENTRY_BYTES. */
SW_INLINE const uint32_t *find_entries(const sw_table_sum *in, const int32_t *keys, size_t width)
{
    word_line(*frames)[2] = (word_line(*)[2])in->frames;
    word_line *offsets = (word_line *)in->offsets;
    uint32_t start = 0;

    for (size_t v = 0; v < width; v++)
        frames[0][0][v] = (vec_words_u){0};
    for (const sw_split *at = in->splits; at < in->splits + in->n_splits; at++) {
        const sw_split split = *at;
        const vec_words_u *above = frames[split.level - 1][split.side];
        const uint32_t flip = (uint32_t)split.right_side - 1;
        const uint32_t failure = (uint32_t)ENTRY_BYTES << (split.place + 1);
        vec_bits_u right[VECTORS];
        word_line here, second;

        test_keys(&split, in->sets, keys + (size_t)split.column * BLOCK, width, right);
        for (size_t v = 0; v < width; v++) {
            here[v] = above[v];
            second[v] = (vec_words_u)right[v] ^ flip;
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
    vec_u sums[SUMMED_ROWS * LINE_VECTORS];

    for (size_t i = 0; i < n_rows * LINE_VECTORS; i++)
        sums[i] = vec_of(0);
    for (const uint32_t *offsets = in->offsets; offsets < end; offsets += BLOCK)
        for (size_t row = 0; row < n_rows; row++)
            for (size_t v = 0; v < LINE_VECTORS; v++)
                sums[row * LINE_VECTORS + v] +=
                    ((const vec_u *)(entries + offsets[first + row]))[v];
    for (size_t i = 0; i < n_rows * LINE_VECTORS; i++)
        ((vec_u *)lines)[i] = sums[i];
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

static void collect(float *sums, size_t n_rows, double scale, double *totals, double *squares)
{
    if (n_rows <= SW_LANES) {
        add_scaled(sums, SW_LANES, scale, totals, squares);
        *(vec_u *)sums = vec_of(0);
        return;
    }
    add_scaled(sums, BLOCK, scale, totals, squares);
    for (size_t v = 0; v < VECTORS; v++)
        ((vec_u *)sums)[v] = vec_of(0);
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
        vec_words_u at[VECTORS];

        for (size_t v = 0; v < VECTORS; v++)
            at[v] = ((vec_words_u *)(nodes + first))[v];
        for (const swept_split *split = splits; split < splits + count; split++) {
            const vec_words_u *keys = (const vec_words_u *)(in->keys + first + split->first_key);

            for (size_t v = 0; v < VECTORS; v++) {
                const vec_bits_u right =
                    (vec_bits_u)(keys[v] + split->missing_left) > split->threshold;

                at[v] += (vec_words_u)(at[v] == split->number) & (split->step - (vec_words_u)right);
            }
        }
        for (size_t v = 0; v < VECTORS; v++)
            ((vec_words_u *)(nodes + first))[v] = at[v];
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

static void sweep_levels(const sw_sweep *tree, uint32_t *leaves)
{
    const sw_sweep in = *tree;

    for (size_t first = 0; first < in.n_rows; first += BLOCK) {
        vec_words_u at[VECTORS] = {{0}};

        for (uint32_t start = 0; start < in.n_nodes / 2; start = 2 * start + 1) {
            const sw_node node = in.nodes[in.root + start];
            const vec_words_u *keys =
                (const vec_words_u *)(in.keys + node.column * in.n_rows + first);

            for (size_t v = 0; v < VECTORS; v++)
                at[v] += at[v] -
                         (vec_words_u)((vec_bits_u)(keys[v] + node.missing_left) > node.threshold);
        }
        for (size_t v = 0; v < VECTORS; v++)
            ((vec_words_u *)(leaves + first))[v] = at[v] + (in.root + in.n_nodes / 2);
    }
}

static void mark(const sw_marking *marking, const uint32_t *in, uint32_t *out)
{
    const sw_marking own = *marking; /* copies, which no store can change */
    const sw_split split = *marking->split;
    const uint32_t if_left = split.right_side == own.side ? 0 : own.bit;

    for (size_t row = 0; row < own.n_rows; row += SW_MOST_LANES) {
        vec_bits_u right[LINE_VECTORS];

        test_keys(&split, own.sets, own.keys + row, LINE_VECTORS, right);
        for (size_t v = 0; v < LINE_VECTORS; v++)
            ((vec_words_u *)(out + row))[v] = (((const vec_words_u *)(in + row))[v] & own.kept) |
                                              (((vec_words_u)right[v] & own.bit) ^ if_left);
    }
}

static size_t find_disjoint(const uint32_t *list, size_t count, uint32_t bits, uint32_t *found)
{
    size_t n_found = 0;

    for (size_t first = 0; first < count; first += 64) {
        const size_t n_words = count - first < 64 ? count - first : 64;
        uint64_t hits = 0;

        for (size_t i = 0; i < n_words; i += SW_LANES)
            hits |= (uint64_t)vec_mask_bits((*(const vec_words_u *)(list + first + i) & bits) == 0)
                    << i;
        for (hits &= UINT64_MAX >> (64 - n_words); hits; hits &= hits - 1)
            found[n_found++] = (uint32_t)first + (uint32_t)__builtin_ctzll(hits);
    }
    return n_found;
}

static void look_up(const float *table, const uint32_t *ids, size_t n_rows, float *sums)
{
    for (size_t row = 0; row < n_rows; row++) {
        const vec_u *entry = (const vec_u *)table + (size_t)ids[row] * LINE_VECTORS;

        for (size_t v = 0; v < LINE_VECTORS; v++)
            ((vec_u *)sums)[row * LINE_VECTORS + v] += entry[v];
    }
}

static void add_entries(const float *restrict entries, size_t n_entries,
                        const uint32_t *restrict ids, size_t n_rows, double scale,
                        double *restrict totals)
{
#if defined(SW_X86) && SW_LANES == 16
    /* Four registers hold the entries of a tree of depth 6, which is CatBoost's default. */
    if (n_entries <= 4 * (size_t)SW_LANES) {
        vec held[4];

        for (size_t v = 0; v < 4; v++)
            held[v] = v * SW_LANES < n_entries
                          ? vec_load_some(entries + v * SW_LANES, n_entries - v * SW_LANES, 0)
                          : vec_of(0);
        for (size_t row = 0; row < n_rows; row += SW_LANES) {
            const vec_words at = words_load(ids + row);
            const vec found =
                vec_choose(at < 2 * SW_LANES, _mm512_permutex2var_ps(held[0], (__m512i)at, held[1]),
                           _mm512_permutex2var_ps(held[2], (__m512i)at, held[3]));
            const __m512d low = _mm512_cvtps_pd(_mm512_castps512_ps256(found));
            const __m512d high = _mm512_cvtps_pd(_mm512_extractf32x8_ps(found, 1));

            _mm512_storeu_pd(totals + row, _mm512_loadu_pd(totals + row) + scale * low);
            _mm512_storeu_pd(totals + row + 8, _mm512_loadu_pd(totals + row + 8) + scale * high);
        }
        return;
    }
#else
    (void)n_entries;
#endif
    for (size_t row = 0; row < n_rows; row++)
        totals[row] += scale * entries[ids[row]];
}

static void add_words(const int32_t *restrict keys, size_t n_rows, const sw_node *test,
                      uint64_t factor, uint64_t *restrict sums)
{
    if (!test) {
        for (size_t row = 0; row < n_rows; row++)
            sums[row] += factor * (uint64_t)(int64_t)keys[row];
        return;
    }

    const uint32_t missing_left = test->missing_left;
    const int32_t threshold = test->threshold;

    for (size_t row = 0; row < n_rows; row++)
        sums[row] +=
            factor & -(uint64_t)((int32_t)((uint32_t)keys[row] + missing_left) > threshold);
}

#define TREE_KERNELS                                                                               \
    {                                                                                              \
        BLOCK, integrate, sum_entries, collect, sweep, sweep_levels, mark, find_disjoint, look_up, \
            add_entries, add_words, find_turns, add_turns                                          \
    }

#endif
