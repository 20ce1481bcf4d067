/* Failure patterns. At a split, a row's pattern says which players of the path it has failed a
 * test of: bit 1 + place, in as many 32-bit words as it takes. Bit 0 is the side that the row takes
 * at the split itself, so that one pattern serves both of its leaves. */
#ifndef SW_TREES_EXACT_PATTERNS_H
#define SW_TREES_EXACT_PATTERNS_H

#include "trees/exact/plan.h"

/* Rows as keys[n_columns][stride]. The stride is a multiple of SW_MOST_LANES. */
typedef struct {
    int32_t *keys;
    size_t n_rows, stride;
} sw_key_table;

typedef struct {
    size_t count, n_words, stride;
    const uint32_t *words;  /* [n_words][stride], and SW_MOST_LANES more may be read */
    const uint32_t *counts; /* distinct patterns only: the rows that have each */
} sw_patterns;

/* Takes rows through a tree. */
typedef struct {
    const sw_plan *plan;
    const sw_key_table *rows;
    size_t n_words;
    uint32_t *stack;   /* [n_waiting + 1][n_words][stride] */
    uint32_t *current; /* in the stack */
} sw_pattern_walk;

/* Room for finding the distinct patterns of some rows. */
typedef struct {
    size_t stride;
    uint32_t *words, *counts;
    uint32_t *direct; /* by pattern, for short ones; zero between uses */
    uint32_t *hashed; /* for long ones */
} sw_pattern_tally;

static inline size_t sw_pattern_words(size_t n_places)
{
    return n_places / 32 + 1;
}

/* These take their memory from `arena`, for up to `n_rows` rows or the table's stride. */
sw_key_table sw_key_table_make(const sw_plan *plan, size_t n_rows, sw_arena *arena);
sw_pattern_walk sw_pattern_walk_make(const sw_plan *plan, const sw_key_table *rows,
                                     sw_arena *arena);
sw_pattern_tally sw_pattern_tally_make(const sw_plan *plan, size_t stride, sw_arena *arena);

/* About the bytes that a walk and a tally take for each row. */
size_t sw_pattern_row_bytes(const sw_plan *plan);

/* Call `start`, then `leave` for each split of the tree in order. Before that, `at` gives each
 * row's pattern at the split; they hold until `leave`. */
void sw_pattern_walk_start(sw_pattern_walk *walk, const sw_plan_tree *tree);
sw_patterns sw_pattern_walk_at(const sw_pattern_walk *walk, const sw_split *split);
void sw_pattern_walk_leave(sw_pattern_walk *walk, const sw_split *split);

/* The distinct ones among patterns of `n_bits` bits. They hold until the
 * tally's next use. Fills ids[rows->count] with each row's number among them, unless it is NULL. */
sw_patterns sw_patterns_distinct(const sw_pattern_tally *tally, const sw_patterns *rows,
                                 size_t n_bits, uint32_t *ids);

/* Every pattern of `n_bits` bits, in order. There must be room for them in the tally. */
sw_patterns sw_patterns_all(const sw_pattern_tally *tally, size_t n_bits);

#endif
