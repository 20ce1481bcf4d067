/* A model of one channel of a focused sample, and that model's own Shapley values. */
#ifndef SW_ESTIMATORS_POOLED_SURROGATE_H
#define SW_ESTIMATORS_POOLED_SURROGATE_H

#include "estimators/figures.h"
#include "estimators/focus.h"
#include "estimators/pooled_ridge.h"
#include "estimators/warp.h"

typedef struct {
    sw_pooled_ridge model; /* of the sample's first members */
    sw_pooled_point point; /* for predictions */
    sw_warp warp;
    double *relevance; /* [n_players], with a mean of 1 */
} sw_pooled_surrogate;

/* Requires probabilities. The surrogate must not move afterwards. */
shapwise_status sw_pooled_surrogate_fit(const sw_focus *sample, size_t channel, sw_arena *arena,
                                        sw_pooled_surrogate *surrogate, shapwise_error *error);

/* What it models for a coalition: see sw_warp_undo. */
double sw_pooled_surrogate_predict(sw_pooled_surrogate *surrogate, const uint8_t *mask);

/* Fills values[n_players] from random orders that cost no calls, with the errors of those.
 * `ends` holds the true worths of none and of all, which stand in for the model's. */
shapwise_status sw_pooled_surrogate_values(const sw_pooled_surrogate *surrogate, const sw_job *job,
                                           const double ends[2], size_t n_orders, sw_figure *values,
                                           shapwise_error *error);

#endif
