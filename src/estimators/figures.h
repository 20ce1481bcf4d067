/* Estimates with their variances, and the intervals that follow from them. */
#ifndef SW_ESTIMATORS_FIGURES_H
#define SW_ESTIMATORS_FIGURES_H

#include "estimators/job.h"

/* The variance is a sum of squared terms, and `fourth` is the sum of their fourth powers. It tells
 * how few terms the variance rests on, and so sets the interval's degrees of freedom. */
typedef struct {
    double value, variance, fourth;
} sw_figure;

typedef struct {
    sw_figure *items; /* [n_figures], laid out as the job says */
    double degrees;   /* the most degrees of freedom that any variance has */
    bool exact, unfinished;
} sw_figures;

static inline void sw_figure_add_error(sw_figure *figure, double term)
{
    figure->variance += term * term;
    figure->fourth += term * term * term * term;
}

static inline void sw_figure_scale_variance(sw_figure *figure, double factor)
{
    figure->variance *= factor;
    figure->fourth *= factor * factor;
}

/* Adds `weight` times an independent estimate. */
void sw_figure_add(sw_figure *sum, double weight, const sw_figure *figure);

/* Replaces each estimated base by the request's exact one, if it has them. */
void sw_figures_use_bases(const sw_job *job, sw_figures *figures);

/* The widest half-width over the request's tolerance: sampling may stop once it is below 1.
 * Infinite if there is no tolerance. */
double sw_figures_excess(const sw_job *job, const sw_figures *figures);

/* Whether the game's rounding adds more to the variances than its sampling does. */
bool sw_figures_mostly_rounding(const sw_job *job, const sw_figures *figures);

/* How many observations to have at the next look, given the excess that `count` of them leave. */
uint64_t sw_next_look(uint64_t count, double excess);

/* `count` figures from `first` on, or those at `first` plus each of `places`, if not NULL. */
sw_series sw_figures_series(const sw_job *job, const sw_figures *figures, size_t first,
                            size_t count, const size_t *places, sw_arena *arena);

#endif
