/* How a stored pipeline computes a forest's derived columns from their sources.
 *
 * A row has numbered slots: first its source cells, and then the result of each operation in turn.
 * The manual lists the operations. They repeat NumPy's and SciPy's arithmetic step by step, since a
 * threshold can tell any rounding apart. */
#ifndef SW_TREES_FOREST_RECIPE_H
#define SW_TREES_FOREST_RECIPE_H

#include "base/memory.h"
#include "core/signature.h"

typedef struct {
    int32_t kind;
    int32_t input, other; /* earlier slots; most kinds do not read `other` */
    int32_t count;        /* of its numbers, which follow those of the operation before it */
} sw_operation;

typedef struct {
    size_t n_results; /* 0 without a recipe; else the last so many columns are the derived ones */
    size_t n_operations, n_numbers;
    const int32_t *results; /* [n_results]: each one's slot */
    const sw_operation *operations;
    const double *numbers;
} sw_recipe;

/* Checks a reader's recipe, and copies it into `arena`. Each result must come from its own column's
 * source alone. */
shapwise_status sw_recipe_copy(const sw_recipe *given, const sw_signature *signature,
                               sw_arena *arena, sw_recipe *copy, shapwise_error *error);

/* Fills cells[n_sources + n_results] from sources[n_sources], using slots[n_sources +
 * n_operations]. Returns a source whose cell the pipeline refuses, or else SIZE_MAX. */
size_t sw_recipe_apply(const sw_recipe *recipe, size_t n_sources, const double *sources,
                       double *slots, double *cells);

#endif
