/* Paired regression on a sample without replacement, by size: after Leverage SHAP (Musco and
 * Witter, "Provably Accurate Shapley Value Estimation via Leverage Score Sampling", 2024). */
#include "estimators/regression.h"

#include <math.h>

#include "estimators/estimator.h"
#include "estimators/least_squares.h"
#include "estimators/tally.h"

void sw_subtract_additive(const double *terms, double base, const uint8_t *mask, size_t n_players,
                          double worths[2])
{
    double inside = 0, all = 0;

    for (size_t i = 0; i < n_players; i++) {
        inside += mask[i] * terms[i];
        all += terms[i];
    }
    worths[0] -= base + inside;
    worths[1] -= base + all - inside;
}

/* The other indices are the fitted additive game's, plus the sample's estimate of the rest. */
static shapwise_status add_other_indices(const sw_sample *sample, size_t channel,
                                         const double *terms, sw_tally *tally,
                                         shapwise_error *error)
{
    shapwise_status status = SHAPWISE_OK;

    for (size_t p = 0; status == SHAPWISE_OK && p < sample->count; p++) {
        const uint8_t *mask = sw_sample_mask(sample, p);
        const double share = sw_strata_share(&sample->strata, sample->sizes[p]);
        const double doubt = share * sqrt(sw_strata_unseen(&sample->strata, sample->sizes[p]));
        double rest[2] = {sw_sample_worth(sample, p, 0, channel),
                          sw_sample_worth(sample, p, 1, channel)};

        sw_subtract_additive(terms, sample->bases[channel], mask, tally->n_players, rest);
        sw_tally_add(tally, mask, (const double[2]){share * rest[0], share * rest[1]},
                     (const double[2]){doubt * rest[0], doubt * rest[1]});
        status = sw_job_heed(sample->job, p, error);
    }
    sw_tally_close(tally, terms);
    return status;
}

static shapwise_status analyse_channel(const sw_least_squares *fit, size_t channel,
                                       sw_figure *figures, sw_arena *arena, shapwise_error *error)
{
    const sw_job *job = fit->sample->job;
    const size_t offset = sw_job_offset(job, 0, channel);
    double *terms = sw_arena_alloc(arena, job->n_players, sizeof *terms);
    sw_tally others = sw_tally_open(job, channel, 1, figures, arena);
    shapwise_status status = SHAPWISE_OK;

    if (arena->failed)
        return sw_no_memory(error);
    sw_least_squares_solve(fit, sw_least_squares_load(fit, channel), terms);
    if (offset != SIZE_MAX)
        status = sw_least_squares_report(fit, terms, figures + offset, error);
    if (status == SHAPWISE_OK && others.n_parts > 0)
        status = add_other_indices(fit->sample, channel, terms, &others, error);
    return status;
}

shapwise_status sw_regression_analyse(const sw_sample *sample, sw_figure *figures,
                                      shapwise_error *error)
{
    sw_arena arena = {0};
    sw_least_squares fit;
    shapwise_status status = sw_least_squares_open(sample, &arena, &fit, error);

    for (size_t c = 0; status == SHAPWISE_OK && c < sample->job->n_channels; c++)
        status = analyse_channel(&fit, c, figures, &arena, error);
    sw_arena_free(&arena);
    return status;
}

static shapwise_status run(sw_job *job, sw_figures *figures, shapwise_error *error)
{
    static const sw_sampler sampler = {.stratified = true, .analyse = sw_regression_analyse};

    return sw_sample_run(job, &sampler, figures, error);
}

const sw_estimator sw_regression_estimator = {.name = "regression",
                                              .enumerates = true,
                                              .shapley_pairs = true,
                                              .asymmetric_pairs = true,
                                              .least_calls = sw_sample_least_calls,
                                              .run = run};
