/* A forest laid out for exact Shapley values: what both kinds of values need of a model and its
 * players, worked out once. */
#ifndef SW_TREES_EXACT_PLAN_H
#define SW_TREES_EXACT_PLAN_H

#include "kernels/trees/trees.h"
#include "tabular/groups.h"
#include "trees/forest/forest.h"

/* A tree's leaves for one score. They are centred and scaled into [-1, 1], which changes no value
 * and lets float32 serve any model. */
typedef struct {
    const float *leaves; /* [n_splits][2], by side; 0 where the child is a split */
    double scale;        /* 0 if all leaves are equal */
} sw_plan_leaves;

typedef struct {
    const sw_split *splits;
    size_t n_splits;
    size_t n_slots;
    const uint32_t *players; /* [n_slots] */
    size_t n_places;         /* the most players on one path */
    size_t score, width;
    const sw_plan_leaves *scores; /* [width] */
} sw_plan_tree;

typedef struct {
    const sw_forest *forest;
    const sw_groups *groups;
    const sw_tree_kernels *kernels;
    const sw_plan_tree *trees; /* [forest->n_trees] */
    size_t n_slots, n_places;  /* the most of any tree */

    /* The most splits on one path whose side 1 is still to be walked. The smaller side goes first,
     * so this grows only as the logarithm of a tree's size. */
    size_t n_waiting;

    const double *means;  /* [n_scores]: each score's mean under the covers, if there are covers */
    const double *scales; /* [n_scores]: the sum of its trees' scales */
} sw_plan;

/* The values wanted of one score. A row's terms are its players and then, if asked for, its pairs
 * of players. No row's numbers depend on the other rows or on the threads. */
typedef struct {
    size_t score;
    bool pairs;
    size_t n_rows;
    const double *cells; /* [n_rows][n_columns] */
    double *totals;      /* [n_rows][terms], zero at first: the sum over trees */
    double *squares;     /* NULL, or the same for the square of each tree's part */
} sw_values_job;

/* The plan borrows `forest` and `groups`, and lives in `arena`. */
shapwise_status sw_plan_make(const sw_forest *forest, const sw_groups *groups,
                             const sw_tree_kernels *kernels, sw_arena *arena, sw_plan *plan,
                             shapwise_error *error);

/* NULL if the tree adds only a constant, or nothing, to that score. */
const sw_plan_leaves *sw_plan_leaves_of(const sw_plan_tree *tree, size_t score);

/* Fills terms[sw_term_count(n_slots, pairs)] with the row's term for each of the tree's. */
void sw_plan_list_terms(const sw_plan *plan, const sw_plan_tree *tree, bool pairs, size_t *terms);

/* Turns cells[n_rows][n_columns] into keys[blocks][n_columns][block]. */
void sw_plan_prepare_blocks(const sw_plan *plan, const double *cells, size_t n_rows, int32_t *keys);

/* Zeroed room for count * size 32-bit items, at the start of a cache line. */
void *sw_alloc_lanes(sw_arena *arena, size_t count, size_t size);

#endif
