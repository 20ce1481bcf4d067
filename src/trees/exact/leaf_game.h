/* What the leaves of one split give a row, against a background.
 *
 * A mix of the row and a background row reaches a leaf if it takes from the row each player that
 * the background row fails (the set R), and from the background row each that the row fails (X).
 * If the two overlap it never does. Otherwise, with p = |R|, q = |X| and the weight
 * W(p, q) = (p-1)! q! / (p+q)!, a player gains the leaf times W(p, q) if in R, and -W(q, p) if in
 * X. A pair gains W(p-1, q) in R, W(q-1, p) in X, and -W(p, q-1) across. */
#ifndef SW_TREES_EXACT_LEAF_GAME_H
#define SW_TREES_EXACT_LEAF_GAME_H

#include "trees/exact/patterns.h"

enum { SW_TABULATED_WEIGHTS = 64 }; /* a power of two */

typedef struct {
    double small[SW_TABULATED_WEIGHTS][SW_TABULATED_WEIGHTS]; /* 0 for p = 0 */
    double log_factorials[];                                  /* for the others */
} sw_shapley_weights;

typedef struct {
    const sw_tree_kernels *kernels;
    const sw_shapley_weights *weights;
    bool pairs;
    uint32_t *found, *row_places, *background_places; /* scratch */

    const sw_split *split;
    double leaves[2];       /* by side, divided by the background's rows */
    sw_patterns background; /* distinct */

    /* The result: [sw_term_count(sw_split_places, pairs)], by place. */
    double *terms;
} sw_leaf_game;

/* Both take their memory from `arena`. */
const sw_shapley_weights *sw_shapley_weights_make(size_t n_places, sw_arena *arena);
sw_leaf_game sw_leaf_game_make(const sw_plan *plan, const sw_shapley_weights *weights,
                               size_t n_background, bool pairs, sw_arena *arena);

/* Fills the terms for one of the rows' patterns. Returns false, leaving them, if all would be 0. */
bool sw_leaf_game_solve(const sw_leaf_game *game, const sw_patterns *rows, size_t number);

#endif
