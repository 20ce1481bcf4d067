/* A background, as the exact method needs it: at each split that has a leaf, its rows' distinct
 * failure patterns. A tree's patterns are kept if they fit its share of a fixed amount of memory,
 * and otherwise found again for each batch of rows. The numbers are the same either way. */
#ifndef SW_TREES_EXACT_BACKGROUND_H
#define SW_TREES_EXACT_BACKGROUND_H

#include "trees/exact/leaf_game.h"
#include "trees/exact/tables.h"

enum { SW_KEPT_PATTERN_BYTES = 160 << 20 };

typedef struct {
    sw_arena arena;
    const sw_plan *plan;
    sw_key_table rows;
    const double *means; /* [n_scores]: each score's mean over the rows */
    const sw_shapley_weights *weights;
    uint32_t **kept; /* [n_trees]: NULL, or each split's count, words and counts in turn */
    bool all_kept;
    sw_tables tables;
} sw_background;

/* Gives the background's patterns for one tree after another. Each thread needs its own. */
typedef struct {
    const sw_background *background;
    const uint32_t *kept;
    sw_pattern_walk walk;
    sw_pattern_tally tally;
} sw_background_reader;

/* Keeps at most `kept_bytes` of patterns, and `table_bytes` of tables. The result borrows `plan`,
 * but not `cells`. */
shapwise_status sw_background_create(const sw_plan *plan, const double *cells, size_t n_rows,
                                     size_t kept_bytes, size_t table_bytes, const sw_work *work,
                                     sw_background **background, shapwise_error *error);
void sw_background_free(sw_background *background);

/* `work`, with no more threads than can have a reader within bounded memory. */
sw_work sw_background_work(const sw_background *background, const sw_work *work);
sw_background_reader sw_background_reader_make(const sw_background *background, sw_arena *arena);

/* Call `start`, then `next` for each split of the tree in order. The patterns hold until the next
 * call; a split without a leaf has none. */
void sw_background_reader_start(sw_background_reader *reader, size_t tree);
sw_patterns sw_background_reader_next(sw_background_reader *reader, const sw_split *split);

#endif
