/* Sums weighted worths into every index that a job wants of one channel. */
#ifndef SW_ESTIMATORS_TALLY_H
#define SW_ESTIMATORS_TALLY_H

#include "estimators/figures.h"

typedef struct {
    const sw_index *index;
    sw_weights *weights; /* by size */
    sw_figure *figures;

    /* Pairs: sums over all coalitions, and over those that hold `from` or `to`. Until the tally
     * closes, the figures hold the sums over those that hold both. */
    sw_figure all, *from, *to;
} sw_tally_part;

typedef struct {
    size_t n_players, n_parts;
    sw_tally_part parts[SW_MAX_PARTS];
    size_t *members;
} sw_tally;

/* Covers the job's parts from `first_part` on, whose figures must be zero. Check the arena. */
sw_tally sw_tally_open(const sw_job *job, size_t channel, size_t first_part, sw_figure *figures,
                       sw_arena *arena);

/* Adds a coalition and its complement. Each of their `worths` is already divided by the number of
 * coalitions of its size that share the mean. `errors`, scaled alike, go into the variances, and
 * may be NULL. `mask` may be NULL for the empty coalition. */
void sw_tally_add(sw_tally *tally, const uint8_t *mask, const double worths[2],
                  const double errors[2]);

/* Completes the figures, and adds those of an additive game with these `terms`, if not NULL. */
void sw_tally_close(sw_tally *tally, const double *terms);

#endif
