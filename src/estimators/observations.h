/* The mean of observations that each have one draw, and its error.
 *
 * Few draws are used evenly. Then the differences between them cancel, in part or whole, and what
 * remains is the spread of one draw's observations. So some draws get their second observation
 * early, to measure it: two-stage sampling (Cochran, "Sampling Techniques", chapter 10). */
#ifndef SW_ESTIMATORS_OBSERVATIONS_H
#define SW_ESTIMATORS_OBSERVATIONS_H

#include "base/stats.h"
#include "estimators/figures.h"

/* The sums of the first four powers of the values' distance from the first value. */
typedef struct {
    double origin, sums[4];
} sw_powers;

typedef struct {
    size_t width;
    uint64_t count;
    uint64_t n_draws;    /* 0 if observations count as independent */
    sw_powers *powers;   /* [width], if they do */
    sw_moments *by_draw; /* otherwise [slot][width] */
} sw_observations;

/* `most` is the most observations that will come. `n_draws` is the game's. Check the arena. */
sw_observations sw_observations_open(size_t width, uint64_t most, uint64_t n_draws,
                                     sw_arena *arena);

/* Whether so many observations use every draw, and repeat enough of them for a steady error. */
bool sw_observations_cover(uint64_t count, uint64_t n_draws);

/* The slot, as sw_job_score takes it, that observation `number` must use. */
uint64_t sw_observations_slot(const sw_observations *observations, uint64_t number);

/* Adds the next observation: values[width]. */
void sw_observations_add(sw_observations *observations, const double *values);

/* Writes `width` figures, and their degrees of freedom. Requires two observations. */
void sw_observations_report(const sw_observations *observations, sw_figures *figures);

#endif
