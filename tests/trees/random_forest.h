/* Seeded random forests, and their Shapley values by brute force from the definitions. */
#ifndef TESTS_TREES_RANDOM_FOREST_H
#define TESTS_TREES_RANDOM_FOREST_H

#include "base/random.h"
#include "tabular/groups.h"
#include "trees/forest/builder.h"

/* Columns 0 and 1 are categories, of 5 and 70 codes. Paths repeat columns, and some covers are 0.
 * Zero selects a field's default. */
typedef struct {
    uint64_t seed;
    size_t n_columns, n_trees, depth;
    size_t n_outputs;   /* 1 by default */
    bool vector_leaves; /* otherwise trees take turns at the outputs */
    bool bagged, two_classes, no_covers;
    sw_link link;
} test_forest_shape;

typedef struct {
    sw_arena arena;
    sw_forest_spec spec;
    sw_draft_tree *trees;
    size_t n_trees;
} test_drafts;

shapwise_status test_forest_build(const sw_forest_spec *spec, const sw_draft_tree *trees,
                                  size_t n_trees, sw_forest **forest, shapwise_error *error);

/* Free the drafts' arena afterwards. */
test_drafts test_drafts_make(const test_forest_shape *shape);
sw_forest *test_drafts_build(const test_drafts *drafts);

/* Cells on and between the thresholds, with missing ones and unseen codes. */
double *test_cells(uint64_t seed, size_t n_rows, size_t n_columns, sw_arena *arena);

typedef struct {
    const sw_draft_tree *trees;
    size_t n_trees, score;
    const sw_groups *groups;
    const double *background; /* NULL for path-dependent values */
    size_t n_background;
} test_tree_game;

/* Fills terms[players, then pairs], and returns the worth of the empty coalition. */
double test_brute_force(const test_tree_game *game, const double *row, double *terms);

#endif
