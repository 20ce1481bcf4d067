/* A linear term beside a forest's trees. A linear model is this term, and a lone leaf for its
 * intercept.
 *
 * Against a background, a column's value is its weight times the cell's distance from the
 * background's mean, and no pair interacts. */
#ifndef SW_TREES_FOREST_LINEAR_H
#define SW_TREES_FOREST_LINEAR_H

#include "base/memory.h"
#include "core/signature.h"

typedef struct {
    size_t count;           /* 0 for trees alone */
    const int32_t *columns; /* [count] */
    const double *weights;  /* [n_scores][count] */
} sw_linear_term;

/* Checks a reader's term, and copies it into `arena`. Its columns that have a weight, and their
 * sources, stop being `unused`. */
shapwise_status sw_linear_copy(const sw_linear_term *given, size_t n_scores, sw_column *columns,
                               size_t n_columns, sw_arena *arena, sw_linear_term *copy,
                               shapwise_error *error);

/* What the term adds to one row's score. Not finite if one of its cells is not. */
double sw_linear_score(const sw_linear_term *linear, size_t score, const double *cells);

/* The size of that sum's terms, to which its rounding is proportional. */
double sw_linear_reach(const sw_linear_term *linear, size_t score, const double *cells,
                       const double *means);

/* Why a row has no score, in `arena`; or NULL. */
const char *sw_linear_fault(const sw_linear_term *linear, const sw_signature *signature,
                            const double *cells, sw_arena *arena);

/* Gives means[count] of the background's cells[n_rows][n_columns], in `arena`. `weights` is NULL,
 * or [n_rows] on any scale. */
shapwise_status sw_linear_means(const sw_linear_term *linear, const sw_signature *signature,
                                const double *cells, const double *weights, size_t n_rows,
                                sw_arena *arena, const double **means, shapwise_error *error);

/* Adds each column's value to values[player[column]]. */
void sw_linear_add_values(const sw_linear_term *linear, size_t score, const double *cells,
                          const double *means, const uint32_t *player, double *values);

#endif
