/* What a game's reduced precision adds to the variance of the statistics.
 *
 * A few checks show how far the raw scores are off. Laid on each scored coalition in turn,
 * they show how far its worth may be: much where a probability is steep, little where it
 * saturates. Rounded weights err alike in many coalitions, so more calls do not average this away.
 */
#ifndef SW_ESTIMATORS_ROUNDING_H
#define SW_ESTIMATORS_ROUNDING_H

#include "base/stats.h"
#include "core/game.h"
#include "estimators/index.h"

/* Adds to `shifts` how far the next check's error would move a worth. Requires a check.
 * `scratch` is [n_outputs]. */
void sw_rounding_add(const sw_game *game, const double *raw, size_t output, sw_scale scale,
                     double *scratch, sw_moments *shifts);

/* The checks' errors have heavy tails, so they tell no more than so many normal ones. */
enum { SW_ROUNDING_DEGREES = 5 };

/* The shifts' mean square, or 0 if there are none, as it bears on a statistic whose own square is
 * `relative` times the mean of its kind. */
double sw_rounding_square(const sw_moments *shifts, bool of_probability, double relative);

/* The variance of an index's statistics, as a multiple of that. */
double sw_rounding_factor(const sw_index *index, size_t n_players);

#endif
