/* Making a forest, a tree at a time. Readers and tests use it, and it checks all that they give.
 *
 *     const sw_forest_spec spec = {.signature = {.n_columns = 2, .n_outputs = 1}};
 *     const sw_draft_node nodes[] = {
 *         {.left = 1, .right = 2, .column = 0, .threshold = 0.5, .cover = 10},
 *         {.values = (double[]){-1}, .cover = 4},
 *         {.values = (double[]){3}, .cover = 6}};
 *     const sw_draft_tree tree = {.nodes = nodes, .n_nodes = 3, .width = 1};
 *
 *     status = sw_forest_begin(&spec, &builder, error);
 *     if (status == SHAPWISE_OK)
 *         status = sw_forest_add_tree(builder, &tree, error);
 *     status = sw_forest_finish(builder, status, &forest, error);
 */
#ifndef SW_TREES_FOREST_BUILDER_H
#define SW_TREES_FOREST_BUILDER_H

#include "trees/forest/forest.h"

enum { SW_MAX_COLUMNS = 1 << 22, SW_MAX_OUTPUTS = 1 << 16 };

/* Fails with the fault of a model's file, and the remedy. */
#define sw_damaged(error, ...) (sw_describe_damage((error), __VA_ARGS__), SHAPWISE_INVALID)
SW_PRINTF(2) void sw_describe_damage(shapwise_error *error, const char *format, ...);

/* All but the trees. Zero selects a field's default. */
typedef struct {
    const char *library, *iterations, *steps, *note;

    /* Without `columns`, or without their names, they are "x0", "x1", ... and `unnamed`. Without
     * `outputs` they are "0", "1", ... */
    sw_signature signature;
    sw_input_rules input;
    const bool *zero_is_missing; /* NULL, or [n_columns] */
    const double *base;          /* NULL, or [n_scores] */
    size_t n_members;
} sw_forest_spec;

typedef struct {
    const double *values; /* a leaf's [width] values; NULL for a split */
    double cover;         /* the weight of its training rows; NaN if that is unknown */

    int64_t left, right; /* among the tree's nodes */
    int64_t column;
    bool missing_left;
    double threshold; /* a cell goes left if it is at most this */

    const double *members; /* if not NULL, these codes go left and all others right */
    size_t n_members;
} sw_draft_node;

/* The root is first. The other nodes may be in any order; those out of its reach are ignored. */
typedef struct {
    const sw_draft_node *nodes;
    size_t n_nodes;
    size_t score, width; /* as in sw_tree */
} sw_draft_tree;

typedef struct sw_forest_builder sw_forest_builder;

/* Refuses counts out of range, as sw_forest_begin does. Readers ask before they allocate. */
shapwise_status sw_forest_check_counts(size_t n_columns, size_t n_outputs, shapwise_error *error);

/* `spec` must outlive the builder. Until the finish, all but its counts, `two_classes` and `input`
 * may still change. */
shapwise_status sw_forest_begin(const sw_forest_spec *spec, sw_forest_builder **builder,
                                shapwise_error *error);

/* Copies the tree. Refuses a cycle, a shared node, and an index or number out of range. */
shapwise_status sw_forest_add_tree(sw_forest_builder *builder, const sw_draft_tree *tree,
                                   shapwise_error *error);

/* Frees the builder, which may be NULL after a failure. Gives the forest if `status` and the last
 * steps are good. */
shapwise_status sw_forest_finish(sw_forest_builder *builder, shapwise_status status,
                                 sw_forest **forest, shapwise_error *error);

#endif
