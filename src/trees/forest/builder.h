/* Making a forest from drafts of its trees. Readers use it, and it checks all that they give. */
#ifndef SW_TREES_FOREST_BUILDER_H
#define SW_TREES_FOREST_BUILDER_H

#include "trees/forest/forest.h"

enum { SW_MAX_COLUMNS = 1 << 22, SW_MAX_OUTPUTS = 1 << 16 };

/* Fails with the fault of a model's file, and the remedy. */
#define sw_damaged(error, ...) (sw_describe_damage((error), __VA_ARGS__), SHAPWISE_INVALID)
SW_PRINTF(2) void sw_describe_damage(shapwise_error *error, const char *format, ...);

typedef struct {
    const double *values; /* a leaf's [width] values; NULL for a split */
    double cover;         /* the weight of its training rows; NaN if that is unknown */

    int64_t left, right; /* among the tree's nodes */
    int64_t column;
    bool missing_left;
    double threshold; /* a cell goes left if it is at most this */

    const double *codes; /* if not NULL, these go left and all others right */
    size_t n_codes;
} sw_draft_node;

/* The root is first. The other nodes may be in any order; those out of its reach are ignored. */
typedef struct {
    sw_draft_node *nodes;
    size_t n_nodes;
    size_t score, width; /* as in sw_tree */
} sw_draft_tree;

/* Drafts tree `number`; each is asked for once, in order. `arena` is freed after the tree. */
typedef shapwise_status (*sw_draft_fn)(void *context, size_t number, sw_arena *arena,
                                       sw_draft_tree *tree, shapwise_error *error);

/* What a reader knows of a model. Zero selects a field's default. */
typedef struct {
    const char *library, *iterations, *steps, *note;

    /* Without `columns`, or without their names, they are "x0", "x1", ... and `unnamed`. Without
     * `outputs` they are "0", "1", ... */
    sw_signature signature;
    sw_input_rules input;
    const bool *zero_is_missing; /* NULL, or [n_columns]; read after the last tree */
    const double *base;          /* NULL, or [n_scores] */
    sw_linear_term linear;
    sw_recipe recipe;
    sw_statistics statistics; /* a draft tests them as the columns after the signature's own */

    /* Names of further columns: none, or for each score one that it adds times `offset_weight`.
     * That is 0 if the model takes no offsets. */
    size_t n_offsets;
    const char *const *offsets;
    double offset_weight;

    size_t n_members, n_trees;
    sw_draft_fn draft;
    void *context;
} sw_forest_spec;

/* Refuses counts out of range, as sw_forest_build does. Readers ask before they allocate. */
shapwise_status sw_forest_check_counts(size_t n_columns, size_t n_outputs, shapwise_error *error);

/* Copies all that it is given. Refuses a cycle, a shared node, and a number out of range. */
shapwise_status sw_forest_build(const sw_forest_spec *spec, sw_forest **forest,
                                shapwise_error *error);

/* Sorts `numbers`, and returns how many are left without repeats. */
size_t sw_sort_distinct(double *numbers, size_t count);

/* From keys.c: the `threshold` of a number split in a forest of `single` cells. */
int32_t sw_single_threshold(double threshold, bool missing_left);

/* Finds each column's levels, and gives all other splits their tests. Until then, such a node's
 * `set` is a place in `pending`, which holds a count and then that many numbers: one threshold, or
 * the members of a set. */
shapwise_status sw_forest_assign_keys(sw_forest *forest, const double *pending,
                                      shapwise_error *error);

/* ranks.c: the last step of building, which sets the forest's `ranks`. */
shapwise_status sw_forest_assign_ranks(sw_forest *forest, shapwise_error *error);

#endif
