/* One observation of a game along an order of its players, all with one draw.
 *
 * A walk adds the players one by one, which gives each a gain. The reverse walk may follow. For the
 * Shapley interaction index, each coalition on the way is also scored with each player flipped. */
#ifndef SW_ESTIMATORS_WALK_H
#define SW_ESTIMATORS_WALK_H

#include "estimators/job.h"

typedef struct {
    const sw_job *job;
    bool reversed;      /* also walk back; never with pairs */
    const double *base; /* [n_channels]: the empty coalition's worth, unless it is noisy */
} sw_walk;

/* How many coalitions an observation scores. Requires a player. */
size_t sw_walk_length(const sw_walk *walk);

/* Writes one of them. `ranks` holds each player's place in the order. */
void sw_walk_coalition(const sw_walk *walk, const size_t *ranks, size_t number, uint8_t *mask);

/* From their worths[length][n_channels], writes a value for each of the job's figures. */
void sw_walk_observe(const sw_walk *walk, const size_t *ranks, const double *worths,
                     double *values);

#endif
