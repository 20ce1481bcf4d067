/* One tree's values against a background, for many rows.
 *
 * Rows of one failure pattern get the same from a leaf. So each split that has a leaf gets a table
 * of its patterns' terms, and a row costs one look-up there: the work grows with the rows plus the
 * background's, not with their product. The table lists every pattern where those are few (the
 * dense form), and otherwise the ones that occur (the sparse form). Its entries are the same. */
#ifndef SW_TREES_EXACT_BACKGROUND_TREE_H
#define SW_TREES_EXACT_BACKGROUND_TREE_H

#include "trees/exact/background.h"

/* A tree's terms are cut into lines of SW_MOST_LANES. A split touches only some of them. */
typedef struct {
    sw_background_reader reader;
    sw_pattern_walk walk;
    sw_pattern_tally tally;
    sw_leaf_game game;
    uint32_t *ids;    /* [rows]: each row's entry in the table */
    uint32_t *slots;  /* by place, on the current path */
    size_t *offsets;  /* for each term of the split: where it is in the table, for entry 0 */
    uint32_t *lines;  /* the lines that the split touches */
    uint32_t *orders; /* by line: its number among those plus 1, or 0 */
    size_t n_lines;
    float *table; /* [n_lines][entries][SW_MOST_LANES] */
} sw_background_lane;

static inline size_t sw_line_count(size_t n_slots, bool pairs)
{
    return (sw_term_count(n_slots, pairs) + SW_MOST_LANES - 1) / SW_MOST_LANES;
}

/* One thread's memory for explaining `rows`, whose keys may change later. */
sw_background_lane sw_background_lane_make(const sw_background *background,
                                           const sw_key_table *rows, bool pairs, sw_arena *arena);

/* Fills sums[lines][n_rows][SW_MOST_LANES] with the tree's terms, before its leaves' scale. Stops
 * early if the pool's job has been stopped. */
void sw_background_lane_sum(sw_background_lane *lane, size_t number, const sw_plan_leaves *leaves,
                            float *sums);

#endif
