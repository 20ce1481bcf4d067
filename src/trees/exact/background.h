/* A background, as the exact method needs it: at each split that has a leaf, its rows' distinct
 * failure patterns. A tree's patterns are kept if they fit its share of a fixed amount of memory,
 * and otherwise found again for each batch of rows. The numbers are the same either way. */
#ifndef SW_TREES_EXACT_BACKGROUND_H
#define SW_TREES_EXACT_BACKGROUND_H

#include "trees/exact/values.h"

/* ---- patterns.c ----
 *
 * At a split, a row's failure pattern says which players of the path it has failed a
 * test of: bit 1 + place, in as many 32-bit words as it takes. Bit 0 is the side that the row takes
 * at the split itself, so that one pattern serves both of its leaves. */

/* Rows as keys[n_columns][stride]. The stride is a multiple of SW_MOST_LANES. */
typedef struct {
    int32_t *keys;
    size_t n_rows, stride;
} sw_key_table;

typedef struct {
    size_t count, n_words, stride;
    const uint32_t *words;  /* [n_words][stride], and SW_MOST_LANES more may be read */
    const uint32_t *counts; /* distinct patterns only: the rows that have each, or their weight */
} sw_patterns;

/* Takes rows through a tree, and finds their distinct patterns. */
typedef struct {
    const sw_forest_plan *plan;
    const sw_key_table *rows;
    size_t n_words;
    uint32_t *stack;   /* [n_waiting + 1][n_words][stride] */
    uint32_t *current; /* in the stack */

    uint32_t *words, *counts; /* of the distinct patterns */
    size_t stride;            /* of those words */
    uint32_t *direct;         /* by pattern, for short ones; zero between uses */
    uint32_t *hashed;         /* for long ones */
} sw_pattern_walk;

static inline size_t sw_pattern_words(size_t n_places)
{
    return n_places / 32 + 1;
}

/* These take their memory from `arena`, for up to `n_rows` rows or the table's stride. */
sw_key_table sw_key_table_make(const sw_forest_plan *plan, size_t n_rows, sw_arena *arena);
sw_pattern_walk sw_pattern_walk_make(const sw_forest_plan *plan, const sw_key_table *rows,
                                     sw_arena *arena);

/* About the bytes that a walk takes for each row. */
size_t sw_pattern_row_bytes(const sw_forest_plan *plan);

/* Call `start`, then `leave` for each split of the tree in order. Before that, `at` gives each
 * row's pattern at the split; they hold until `leave`. */
void sw_pattern_walk_start(sw_pattern_walk *walk, const sw_tree_plan *tree);
sw_patterns sw_pattern_walk_at(const sw_pattern_walk *walk, const sw_split *split);
void sw_pattern_walk_leave(sw_pattern_walk *walk, const sw_split *split);

/* The distinct ones among the rows' patterns at the split. They hold until the next such call.
 * Fills ids[n_rows] with each row's number among them, unless it is NULL. */
sw_patterns sw_patterns_distinct(const sw_pattern_walk *walk, const sw_split *split, uint32_t *ids);

/* Every pattern of `n_bits` bits, in order. There must be at least as many rows. */
sw_patterns sw_patterns_all(const sw_pattern_walk *walk, size_t n_bits);

/* ---- leaf_game.c and background.c ---- */

enum { SW_TABULATED_WEIGHTS = 64 }; /* a power of two */

typedef struct {
    double small[SW_TABULATED_WEIGHTS][SW_TABULATED_WEIGHTS]; /* 0 for p = 0 */
    double log_factorials[];                                  /* for the others */
} sw_shapley_weights;

/* What the leaves of one split give a row: see leaf_game.c. */
typedef struct {
    const sw_tree_kernels *kernels;
    const sw_shapley_weights *weights;
    bool pairs;
    uint32_t *found, *row_places, *background_places; /* scratch */

    const sw_split *split;
    double leaves[2];       /* by side, times the background's share */
    sw_patterns background; /* distinct */

    /* The result: [sw_term_count(sw_split_places, pairs)], by place. */
    double *terms;
} sw_leaf_game;

typedef struct {
    sw_tree_values base;
    sw_key_table rows;
    const double *row_weights; /* NULL, or in the unit of the patterns' counts */
    double share;              /* of the background, that a count of 1 stands for */
    const sw_shapley_weights *weights;
    uint32_t **kept; /* [n_trees]: NULL, or each split's count, words and counts in turn */
    bool all_kept;
} sw_background;

/* Gives the background's patterns for one tree after another. Each thread needs its own. */
typedef struct {
    const sw_background *background;
    const uint32_t *kept;
    sw_pattern_walk walk;
    uint32_t *ids; /* scratch, for weighted rows */
    double *sums;
} sw_background_reader;

/* Both take their memory from `arena`. */
const sw_shapley_weights *sw_shapley_weights_make(size_t n_places, sw_arena *arena);
sw_leaf_game sw_leaf_game_make(const sw_background *background, bool pairs, sw_arena *arena);

/* Fills the terms for one of the rows' patterns. Returns false, leaving them, if all would be 0. */
bool sw_leaf_game_solve(const sw_leaf_game *game, const sw_patterns *rows, size_t number);

/* `work`, with no more threads than can have a reader within bounded memory. */
sw_work sw_background_work(const sw_background *background, const sw_work *work);
sw_background_reader sw_background_reader_make(const sw_background *background, sw_arena *arena);

/* Call `start`, then `next` for each split of the tree in order. The patterns hold until the next
 * call; a split without a leaf has none. */
void sw_background_reader_start(sw_background_reader *reader, size_t tree);
sw_patterns sw_background_reader_next(sw_background_reader *reader, const sw_split *split);

/* The `walk` of its values. */
shapwise_status sw_background_walk(const sw_tree_values *base, const sw_values_job *job,
                                   const sw_work *work, shapwise_error *error);

#endif
