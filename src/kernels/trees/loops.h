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

/* A vector of bytes holds a block of rows. */
typedef int8_t vec_ranks SW_VECTOR __attribute__((aligned(1), may_alias));
typedef uint8_t vec_bytes SW_VECTOR __attribute__((aligned(1), may_alias));

_Static_assert(sizeof(vec_bytes) == BLOCK, "a byte for each row");

enum { TABLE_BLOCK = SW_TABLE_BLOCKS * BLOCK };

SW_INLINE void narrow(const vec_bits_u *words, int8_t *bytes)
{
    int32_t lanes[BLOCK];

    memcpy(lanes, words, sizeof lanes);
    for (size_t row = 0; row < BLOCK; row++)
        bytes[row] = (int8_t)lanes[row];
}

static void rank(const sw_rank_line *given, const int32_t *keys, size_t n_rows, int8_t *ranks)
{
    const sw_rank_line in = *given;

    for (size_t first = 0; first < n_rows; first += BLOCK) {
        vec_bits_u own[VECTORS], counts[VECTORS];

        for (size_t v = 0; v < VECTORS; v++) {
            own[v] = (vec_bits_u)(((const vec_words_u *)(keys + first))[v] + in.missing_left);
            counts[v] = (vec_bits_u){0} + INT8_MIN;
        }
        for (size_t i = 0; i < in.count; i++)
            for (size_t v = 0; v < VECTORS; v++)
                counts[v] -= own[v] > in.thresholds[i];
        narrow(counts, ranks + first);
    }
}

/* Fills right[width] with the masks of the rows from `first` on that go right at split `i`. */
SW_INLINE void test_rows(const sw_table_sum *in, size_t i, size_t first, size_t width,
                         vec_bytes *right)
{
    const sw_split *split = &in->splits[i];
    const sw_rank_test test = in->tests[i];

    if (__builtin_expect(split->kind == SW_TEST_NUMBER, 1)) {
        const vec_ranks *ranks = (const vec_ranks *)(in->ranks + test.line * in->stride + first);

        for (size_t v = 0; v < width; v++)
            right[v] = (vec_bytes)(ranks[v] > test.rank);
        return;
    }

    int8_t masks[TABLE_BLOCK];

    for (size_t row = 0; row < width * BLOCK; row += BLOCK) {
        vec_bits_u wide[VECTORS];

        test_keys(split, in->sets, in->keys + split->column * in->stride + first + row, VECTORS,
                  wide);
        narrow(wide, masks + row);
    }
    for (size_t v = 0; v < width; v++)
        right[v] = ((const vec_bytes *)masks)[v];
}

/* Adds a split's failure to each side. Side 0 is walked next, and side 1 may have to wait. */
SW_INLINE void pass_down(const sw_split *split, unsigned shift, const vec_bytes *right,
                         size_t width, vec_bytes *here, vec_bytes *waiting)
{
    const uint8_t failure = (uint8_t)(2U << split->place >> shift);
    const uint8_t if_left = split->right_side ? 0 : failure;

    for (size_t v = 0; v < width; v++) {
        const vec_bytes on_side_0 = (right[v] & failure) ^ if_left;

        if (waiting)
            waiting[v] = here[v] | (on_side_0 ^ failure);
        here[v] |= on_side_0;
    }
}

/* The low byte of the entries' numbers sets them, and the high byte adds to them. */
SW_INLINE void put_numbers(const vec_bytes *found, size_t width, unsigned shift, uint16_t start,
                           uint16_t *restrict numbers)
{
    uint8_t bytes[TABLE_BLOCK];

    for (size_t v = 0; v < width; v++)
        ((vec_bytes *)bytes)[v] = found[v];
    for (size_t row = 0; row < width * BLOCK; row++)
        numbers[row] = (uint16_t)((shift ? numbers[row] : start) + (bytes[row] << shift));
}

/* Lists the numbers of the rows' entries, for each look-up, and returns their end. It finds the
 * eight bits of each entry's number from `shift` on; `here` has the failures above the split. */
SW_INLINE const uint16_t *find_entries(const sw_table_sum *in, size_t first, size_t width,
                                       unsigned shift)
{
    vec_bytes *waiting = (vec_bytes *)in->frames;
    vec_bytes here[SW_TABLE_BLOCKS] = {{0}}, right[SW_TABLE_BLOCKS], found[SW_TABLE_BLOCKS];
    uint16_t *numbers = in->numbers;
    uint32_t start = 0;

    for (size_t i = 0; i < in->n_splits;) {
        const sw_split *split = &in->splits[i];
        const size_t span = in->spans[i];

        test_rows(in, i++, first, width, right);
        if (span == 0) {
            pass_down(split, shift, right, width, here, waiting += SW_TABLE_BLOCKS);
            continue;
        }
        for (size_t v = 0; v < width; v++)
            found[v] = here[v] | (right[v] & (uint8_t)(1U >> shift));
        if (span == 1 && split->n_inner > 0) {
            pass_down(split, shift, right, width, here, NULL);
        } else {
            for (size_t k = 1; k < span; k++) {
                test_rows(in, i++, first, width, right);
                for (size_t v = 0; v < width; v++)
                    found[v] |= right[v] & (uint8_t)(1U << (split->n_above + k) >> shift);
            }
            for (size_t v = 0; v < width; v++)
                here[v] = waiting[v];
            waiting -= i < in->n_splits ? SW_TABLE_BLOCKS : 0;
        }
        put_numbers(found, width, shift, (uint16_t)start, numbers);
        numbers += TABLE_BLOCK;
        start += sw_span_entries(split, span);
    }
    return numbers;
}

SW_INLINE const uint16_t *find_whole_entries(const sw_table_sum *in, size_t first, size_t width)
{
    const uint16_t *end = find_entries(in, first, width, 0);

    return in->two_bytes ? find_entries(in, first, width, 8) : end;
}

/* Loads limit this loop, so one fetches the numbers of up to four rows. */
SW_INLINE void add_entries_of(const sw_table_sum *in, const uint16_t *numbers, size_t n_rows,
                              bool first, vec *sums)
{
    uint64_t four = 0;

    SW_UNROLLED
    for (size_t row = 0; row < n_rows; row++, four >>= 16) {
        if (row % 4 == 0)
            memcpy(&four, numbers + row, (n_rows < 4 ? n_rows : 4) * sizeof *numbers);

        const vec_u *entry = (const vec_u *)in->entries + (four & UINT16_MAX) * LINE_VECTORS;

        for (size_t v = 0; v < LINE_VECTORS; v++, sums++)
            *sums = first ? (vec)entry[v] : *sums + (vec)entry[v];
    }
}

SW_INLINE void add_rows(const sw_table_sum *in, const uint16_t *end, size_t first, size_t n_rows)
{
    const size_t at = first * SW_MOST_LANES;
    const uint16_t *numbers = in->numbers + first % TABLE_BLOCK;
    vec_u *partials = (vec_u *)(in->partials + at);
    vec sums[SUMMED_ROWS * LINE_VECTORS];

    add_entries_of(in, numbers, n_rows, true, sums);
    while ((numbers += TABLE_BLOCK) < end)
        add_entries_of(in, numbers, n_rows, false, sums);
    for (size_t i = 0; i < n_rows * LINE_VECTORS; i++)
        partials[i] =
            vec_fma(sums[i], vec_of(in->weight), in->opens ? vec_of(0) : (vec)partials[i]);
    if (in->closes)
        add_scaled(in->partials + at, n_rows * SW_MOST_LANES, in->scale, in->totals + at,
                   in->squares ? in->squares + at : NULL);
}

static void sum_entries(const sw_table_sum *sum)
{
    const sw_table_sum in = *sum;
    const size_t pace = in.n_ahead * SUMMED_ROWS / in.n_rows + 1;
    size_t n_fetched = 0;

    for (size_t row = 0; row < in.n_rows;) {
        const size_t last = in.n_rows - row < TABLE_BLOCK ? in.n_rows : row + TABLE_BLOCK;
        const uint16_t *end = last - row <= BLOCK ? find_whole_entries(&in, row, 1)
                                                  : find_whole_entries(&in, row, SW_TABLE_BLOCKS);

        for (; row + SUMMED_ROWS <= last; row += SUMMED_ROWS) {
            for (size_t i = 0; i < pace && n_fetched < in.n_ahead; i++)
                __builtin_prefetch(in.ahead + n_fetched++ * SW_MOST_LANES, 0, 2);
            add_rows(&in, end, row, SUMMED_ROWS);
        }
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

SW_INLINE void sweep_blocks(const sw_sweep_step *steps, size_t n_steps, const int8_t *ranks,
                            size_t stride, size_t width, uint8_t *leaves)
{
    vec_bytes at[VECTORS] = {{0}};

    for (const sw_sweep_step *step = steps; step < steps + n_steps; step++) {
        const vec_ranks *own = (const vec_ranks *)(ranks + step->test.line * stride);

        for (size_t v = 0; v < width; v++)
            at[v] += (vec_bytes)(at[v] == step->first) &
                     ((vec_bytes)(own[v] > step->test.rank) & step->n_left);
    }
    for (size_t v = 0; v < width; v++)
        ((vec_bytes *)leaves)[v] = at[v];
}

/* The values are checked against this, so it shares none of their code. */
static void sweep(const sw_sweep_step *steps, size_t n_steps, const int8_t *ranks, size_t n_rows,
                  uint8_t *leaves)
{
    size_t row = 0;

    for (; row + VECTORS * BLOCK <= n_rows; row += VECTORS * BLOCK)
        sweep_blocks(steps, n_steps, ranks + row, n_rows, VECTORS, leaves + row);
    for (; row < n_rows; row += BLOCK)
        sweep_blocks(steps, n_steps, ranks + row, n_rows, 1, leaves + row);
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
        BLOCK, integrate, sum_entries, collect, rank, sweep, sweep_levels, mark, find_disjoint,    \
            look_up, add_entries, add_words, find_turns, add_turns                                 \
    }

#endif
