/* The hot loops of exact tree values. Rows go in vector lanes, and no lane affects another. */
#ifndef SW_KERNELS_TREES_TREES_H
#define SW_KERNELS_TREES_TREES_H

#include "kernels/isa.h"

typedef enum { SW_NODE_LEAF = 0, SW_NODE_NUMBER = 1, SW_NODE_SET = 2 } sw_node_kind;

/* A node of a forest, as prediction reads it. */
typedef struct {
    union {
        int32_t threshold; /* a number split: see sw_goes_right */
        uint32_t set;      /* a set split: where its words start in `sets` */
        uint32_t value;    /* a leaf: where its values start in `values` */
    };
    uint32_t column;       /* 0 for a leaf */
    uint32_t left;         /* in `nodes`; the right child is the next. A leaf points to itself */
    uint16_t kind;         /* sw_node_kind */
    uint16_t missing_left; /* 0 or 1 */
} sw_node;

/* The 32-bit lanes of the widest vector, which is also a cache line. */
enum { SW_MOST_LANES = 16 };

typedef enum { SW_TEST_NUMBER, SW_TEST_SMALL_SET, SW_TEST_SET } sw_test_kind;

/* A tree is its splits in depth-first order. A split's children are on side 0, which is walked
 * first, and side 1. A lone leaf is always on side 1. */
typedef struct {
    uint32_t column;
    union {
        int32_t threshold; /* right if key + missing_left, wrapping, is above it */
        uint32_t members;  /* a small set: right if the key's bit is set */
        uint32_t set;      /* the same, in the words from here on */
    };
    uint8_t kind, missing_left;
    uint8_t right_side; /* the side of the right child */
    uint8_t n_inner;    /* how many children are splits */

    uint8_t side;            /* the side of its parent that it is on */
    uint8_t earlier_side;    /* the side of `earlier` that it is on */
    uint32_t level;          /* 1 for the root */
    uint32_t earlier;        /* the level of the last split above on the same player, or 0 */
    uint32_t closes;         /* how many splits above have this one as their last descendant */
    uint32_t slot;           /* its player, among those of the tree */
    uint32_t place, n_above; /* its player among those of its path; how many were met above it */

    float shares[2]; /* of its cover, by side */
    float passing;   /* the product of the shares of its player's edges above it */
} sw_split;

/* The players on the path to the split's children. */
static inline size_t sw_split_places(const sw_split *split)
{
    return split->n_above + !split->earlier;
}

/* A split's failure patterns, if it has a leaf: its side in bit 0, and then a bit for each place.
 */
static inline uint32_t sw_split_patterns(const sw_split *split)
{
    return (uint32_t)(split->n_inner < 2) << (split->n_above + 1);
}

/* One look-up serves a `span` of splits: a split alone, or all of its subtree. An entry's bits are
 * whether the first split goes right, the failures above it, and whether each other goes right. */
static inline uint32_t sw_span_entries(const sw_split *first, size_t span)
{
    return (uint32_t)(span > 0) << (first->n_above + span);
}

/* A tree's sums are one for each slot and then, if asked for, one for each pair of slots. */
static inline size_t sw_pair_term(size_t n_slots, size_t one, size_t other)
{
    const size_t high = one > other ? one : other;

    return n_slots + high * (high - 1) / 2 + (one + other - high);
}

static inline size_t sw_term_count(size_t n_slots, bool pairs)
{
    return pairs ? n_slots * (n_slots + 1) / 2 : n_slots;
}

/* One tree and one block of rows, for `integrate`. */
typedef struct {
    const sw_split *splits;
    size_t n_splits, n_slots;
    const uint32_t *sets;
    const float *leaves; /* [n_splits][2], by side */

    /* For each split and quadrature point t of weight w, with z its `passing` and
     * u = t + (1 - t) z: the two factors t / u and w z / u^2. */
    size_t n_points;
    const float *points, *factors;

    size_t n_rows;       /* at most `block` */
    const int32_t *keys; /* [n_columns][block], all valid */
    bool pairs;
    float *sums; /* [terms][block], added to */

    float *frames;         /* scratch: [depth + 1][sw_frame_rows][block] */
    const sw_split **path; /* scratch: [2 * (depth + 1)] */
} sw_integral;

static inline size_t sw_frame_rows(size_t n_points)
{
    return 1 + 3 * n_points + n_points / SW_MOST_LANES + 1;
}

/* Notes in one bit of each row's word whether it takes a side of a split. */
typedef struct {
    const sw_split *split;
    const uint32_t *sets;
    const int32_t *keys; /* its column's */
    size_t n_rows;       /* a multiple of SW_MOST_LANES */
    unsigned side;
    uint32_t bit;
    uint32_t kept; /* the bits to keep of the old word */
} sw_marking;

/* Up to 255 thresholds of one key, ascending. A row's rank is INT8_MIN plus how many of them its
 * key plus `missing_left`, wrapping, is above. */
typedef struct {
    uint32_t column, missing_left;
    size_t count;
    const int32_t *thresholds;
} sw_rank_line;

/* A row goes right if its rank in the line is above this one. */
typedef struct {
    uint32_t line;
    int8_t rank;
} sw_rank_test;

/* A row is known by the leftmost leaf that it can still reach. */
typedef struct {
    sw_rank_test test;
    uint8_t first, n_left; /* the split's first leaf, and how many are on its left side */
} sw_sweep_step;

/* The rows of a table's block, in the kernels' blocks. */
enum { SW_TABLE_BLOCKS = 4 };

/* One tree's table (trees/exact/tables.c) and some rows, for `sum_entries`. */
typedef struct {
    const sw_split *splits;
    size_t n_splits;
    const sw_rank_test *tests; /* by split, for those of numbers */
    const uint32_t *sets;
    const uint8_t *spans; /* of the look-up that starts at each split, or 0 */
    bool two_bytes;       /* some look-up has over 256 entries */
    const float *entries; /* [at most UINT16_MAX][SW_MOST_LANES] */

    /* The next table, which arrives in the cache while this one is read. */
    const float *ahead;
    size_t n_ahead;

    /* A run of trees sums `weight` times its entries in the partials, and its last tree adds those,
     * times `scale`, to the totals. */
    bool opens, closes;
    float weight;
    double scale;
    float *partials; /* [n_rows][SW_MOST_LANES] */

    size_t n_rows, stride;
    const int32_t *keys;      /* [n_columns][stride], all valid */
    const int8_t *ranks;      /* [n_lines][stride] */
    double *totals, *squares; /* [n_rows][SW_MOST_LANES], added to as by `collect` */

    uint8_t *frames;   /* scratch: [depth + 1][a table's block] */
    uint16_t *numbers; /* scratch: [n_splits + 1][the same] */
} sw_table_sum;

/* One symmetric tree and some rows, for `sweep_levels`. */
typedef struct {
    const sw_node *nodes; /* the forest's */
    uint32_t root, n_nodes;
    size_t n_rows;       /* a multiple of `block` */
    const int32_t *keys; /* [n_columns][n_rows] */
} sw_sweep;

enum { SW_WALK_GROUP = 64, SW_WALKS = 5 * SW_WALK_GROUP, SW_MOST_WALKED_DEPTH = 64 };

/* One tree and SW_WALKS walks to one row, for `add_turns`. turns.h has the terms. */
typedef struct {
    const sw_node *nodes; /* the forest's */
    const double *values;
    size_t root, width;
    const uint32_t *tests; /* by node: its test's number */
    const uint8_t *right;  /* by test: whether the row goes right */
    const uint8_t *turns;  /* [tests][SW_WALKS] */

    /* Added to: what each step does to the tree's scores, at [walk * walk_size + step * n_scores].
     * Step 0, and the one after the last, get rubbish. */
    double *changes;
    size_t n_scores, walk_size;

    uint8_t *frames; /* [depth + 1][2][SW_WALKS]: the walks' first steps and ends; then scratch */
} sw_turning;

typedef struct {
    size_t block; /* the rows of a block: a multiple of SW_MOST_LANES */

    /* Adds a tree's path-dependent values to the sums. */
    void (*integrate)(const sw_integral *integral);

    /* Adds each row's entries in a tree's table to its totals. */
    void (*sum_entries)(const sw_table_sum *sum);

    /* Adds scale * sums[n_rows] to `totals`, and its square to `squares` unless that is NULL.
     * Clears the sums. It may go on to the end of the block. */
    void (*collect)(float *sums, size_t n_rows, double scale, double *totals, double *squares);

    /* Fills ranks[n_rows] from the line's keys. Here and in `sweep`, rows come in whole blocks. */
    void (*rank)(const sw_rank_line *line, const int32_t *keys, size_t n_rows, int8_t *ranks);

    /* Fills leaves[n_rows] with each row's leaf, counted from the left, given ranks[][n_rows]. It
     * tries every split on every row, parents first, so it suits small trees. */
    void (*sweep)(const sw_sweep_step *steps, size_t n_steps, const int8_t *ranks, size_t n_rows,
                  uint8_t *leaves);

    /* Fills leaves[n_rows] with each row's node in a tree that has one test for each level. */
    void (*sweep_levels)(const sw_sweep *sweep, uint32_t *leaves);

    /* `in` and `out` may be the same. */
    void (*mark)(const sw_marking *marking, const uint32_t *in, uint32_t *out);

    /* Lists the words that share no bit with `bits`, and returns how many. It reads up to
     * SW_MOST_LANES words past `count`. */
    size_t (*find_disjoint)(const uint32_t *words, size_t count, uint32_t bits, uint32_t *found);

    /* sums[row] += table[ids[row]], where each entry is SW_MOST_LANES numbers. */
    void (*look_up)(const float *table, const uint32_t *ids, size_t n_rows, float *sums);

    /* totals[row] += scale * entries[ids[row]]. `n_rows` is a multiple of SW_MOST_LANES. */
    void (*add_entries)(const float *entries, size_t n_entries, const uint32_t *ids, size_t n_rows,
                        double scale, double *totals);

    /* sums[row] += factor * the row's key or, given a test of a number, whether it goes right. */
    void (*add_words)(const int32_t *keys, size_t n_rows, const sw_node *test, uint64_t factor,
                      uint64_t *sums);

    /* Fills turns[SW_WALKS] for one test, from the background rows' keys, the steps that take its
     * player, and whether the row goes right. */
    void (*find_turns)(const sw_node *test, const uint32_t *sets, const int32_t *keys,
                       const uint8_t *steps, bool right, uint8_t *turns);
    void (*add_turns)(const sw_turning *turning);
} sw_tree_kernels;

/* `isa` must run here. */
const sw_tree_kernels *sw_tree_kernels_for(sw_isa isa);

extern const sw_tree_kernels sw_tree_kernels_avx2, sw_tree_kernels_avx512;

#endif
