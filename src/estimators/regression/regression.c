/* Paired regression, after Leverage SHAP (Musco and Witter, "Provably Accurate Shapley Value
 * Estimation via Leverage Score Sampling", 2024).
 *
 * Coalitions are drawn by size, without replacement, each with its complement; a size whose share
 * covers it is enumerated. Least squares under the Shapley kernel gives the values, and HC3 their
 * errors. It is exact if players interact only in pairs. The paper spreads the calls evenly over
 * the sizes; sw_strata_open says why we do not. */
#include "estimators/regression/regression.h"

void sw_sum_remainder(sw_sums *sums, const sw_strata *strata, const double *terms, double base,
                      const uint8_t *mask, const double worths[2])
{
    double inside = 0, all = 0;
    size_t size = 0;

    for (size_t i = 0; i < sums->n_players; i++) {
        size += mask[i];
        inside += mask[i] * terms[i];
        all += terms[i];
    }

    const double rest[2] = {worths[0] - (base + inside), worths[1] - (base + all - inside)};

    sw_sums_add(sums, mask, sw_strata_share(strata, size), rest, sw_strata_unseen(strata, size),
                rest);
}

/* The other indices are the fitted additive game's, plus the sample's estimate of the rest. */
static shapwise_status analyse_channel(const sw_least_squares *fit, size_t channel,
                                       sw_statistic *statistics, sw_arena *arena,
                                       shapwise_error *error)
{
    const sw_sample *sample = fit->sample;
    const sw_job *job = sample->job;
    const size_t offset = sw_job_offset(job, 0, channel);
    double *terms = sw_arena_alloc(arena, job->n_players, sizeof *terms);
    sw_sums others = sw_sums_open(job, channel, 1, statistics, arena);
    shapwise_status status = SHAPWISE_OK;

    if (arena->failed)
        return sw_no_memory(error);
    sw_least_squares_solve(fit, sw_least_squares_load(fit, channel), terms);
    if (offset != SIZE_MAX)
        status = sw_least_squares_report(fit, terms, statistics + offset, error);
    for (size_t p = 0; status == SHAPWISE_OK && others.n_parts > 0 && p < sample->count; p++) {
        const double worths[2] = {sw_sample_worth(sample, p, 0, channel),
                                  sw_sample_worth(sample, p, 1, channel)};

        sw_sum_remainder(&others, &sample->strata, terms, sample->bases[channel],
                         sw_sample_mask(sample, p), worths);
        status = sw_job_poll(job, p, error);
    }
    sw_sums_close(&others, terms);
    return status;
}

shapwise_status sw_regression_analyse(const sw_sample *sample, sw_statistic *statistics,
                                      sw_arena *arena, shapwise_error *error)
{
    sw_least_squares fit;
    shapwise_status status = sw_least_squares_open(sample, arena, &fit, error);

    for (size_t c = 0; status == SHAPWISE_OK && c < sample->job->n_channels; c++)
        status = analyse_channel(&fit, c, statistics, arena, error);
    return status;
}

static shapwise_status run(sw_job *job, sw_arena *arena, shapwise_error *error)
{
    static const sw_sampler sampler = {.stratified = true, .analyse = sw_regression_analyse};

    return sw_sample_run(job, &sampler, arena, error);
}

const sw_estimator sw_regression_estimator = {.name = "regression",
                                              .enumerates = true,
                                              .shapley_pairs = true,
                                              .asymmetric_pairs = true,
                                              .least_calls = sw_sample_least_calls,
                                              .run = run};
