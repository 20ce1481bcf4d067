/* A sample of coalitions, each with its complement, and the loop that grows it until the budget is
 * spent or the tolerance is met. In a game with draws, each pair has draws of its own. */
#ifndef SW_ESTIMATORS_SAMPLE_H
#define SW_ESTIMATORS_SAMPLE_H

#include "estimators/figures.h"
#include "estimators/strata.h"

typedef struct {
    const sw_job *job;
    bool stratified; /* otherwise the pairs are independent, with sizes as the Shapley kernel's */
    sw_strata strata;

    size_t count;
    uint8_t *masks; /* [count][n_players]: each pair's smaller coalition */
    size_t *sizes;  /* [count] */
    double *worths; /* [count][2][n_channels]: that coalition's, then its complement's */
    double *bases;  /* [n_channels]: the empty coalition's worth */
} sw_sample;

typedef struct {
    bool stratified;

    /* Fills the figures of the job's parts, which are zero, as if the bases were exact. */
    shapwise_status (*analyse)(const sw_sample *sample, sw_figure *figures, shapwise_error *error);

    /* NULL, or what takes the place of sw_figures_excess when no tolerance is given. */
    double (*stopping_rule)(const sw_job *job, const sw_figures *figures);
} sw_sampler;

static inline const uint8_t *sw_sample_mask(const sw_sample *sample, size_t pair)
{
    return sample->masks + pair * sample->job->n_players;
}

/* `side` is 0 for the smaller coalition, and 1 for its complement. */
static inline double sw_sample_worth(const sw_sample *sample, size_t pair, size_t side,
                                     size_t channel)
{
    return sample->worths[(2 * pair + side) * sample->job->n_channels + channel];
}

uint64_t sw_sample_least_calls(const sw_job *job);

/* Requires at least three players, or two in a game with draws. */
shapwise_status sw_sample_run(sw_job *job, const sw_sampler *sampler, sw_figures *figures,
                              shapwise_error *error);

#endif
