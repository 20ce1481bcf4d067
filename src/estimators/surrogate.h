/* A smooth model of one channel of a sampled game, cheap enough to score many thousand times. */
#ifndef SW_ESTIMATORS_SURROGATE_H
#define SW_ESTIMATORS_SURROGATE_H

#include "estimators/kernel_ridge.h"
#include "estimators/least_squares.h"
#include "estimators/warp.h"

typedef struct {
    sw_kernel_ridge model;
    sw_warp warp;
    double *relevance; /* [n_players], adding up to 1 */
    size_t n_fitted;   /* the sample's first pairs; it has not seen the others */
    double *left_out;  /* [n_fitted][2]: the worths that a fit without the pair predicts */
} sw_surrogate;

shapwise_status sw_surrogate_fit(const sw_least_squares *additive, size_t channel, sw_arena *arena,
                                 sw_surrogate *surrogate, shapwise_error *error);

/* Writes worths[count][2], for each of masks[count][n_players] and its complement. */
shapwise_status sw_surrogate_score(const sw_surrogate *surrogate, const sw_job *job,
                                   const uint8_t *masks, size_t count, double *worths,
                                   shapwise_error *error);

#endif
