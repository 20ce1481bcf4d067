/* How the errors of a row's strongest values go together, and what that says of their order. */
#ifndef SW_CORE_CORRELATIONS_H
#define SW_CORE_CORRELATIONS_H

#include "core/value.h"

/* Ranks are asked of the first few, and a record should not grow with the square of its features.
 */
enum { SW_MOST_CORRELATED = 8 };

/* `{0}` knows none. */
typedef struct {
    size_t count, features[SW_MOST_CORRELATED];
    double between[SW_MOST_CORRELATED][SW_MOST_CORRELATED]; /* below the diagonal */
} sw_correlations;

/* NaN if it is not known. */
double sw_correlation(const sw_correlations *known, size_t feature, size_t other);

/* As a record's `interval_details`, which are NULL if none is known. Check the arena. */
const shapwise_value *sw_correlations_build(const sw_correlations *known, sw_arena *arena);

/* Knows none, unless the details hold them whole. */
sw_correlations sw_correlations_read(const shapwise_value *interval_details);

/* A value, and its interval's half-width. */
typedef struct {
    double value, reach;
} sw_noisy;

/* The half-width of a lead's interval over the lead, so their order is firm below 1. The lead is
 * that of the larger or, if `by_size`, the larger in size. An unknown correlation counts as the
 * worst. Exact ties are firm. */
double sw_order_doubt(sw_noisy a, sw_noisy b, double correlation, bool by_size);

#endif
