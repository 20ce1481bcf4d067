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
void sw_regression_analyse(const sw_least_squares *fit, size_t channel, sw_statistic *statistics,
                           sw_arena *arena)
{
    const sw_sample *sample = fit->sample;
    sw_job *job = sample->job;
    const size_t offset = sw_job_offset(job, 0, channel);
    sw_sums others = sw_sums_open(job, channel, 1, statistics, arena);

    if (!sw_job_check(job, arena))
        return;
    sw_least_squares_fit(fit, channel);
    if (offset != SIZE_MAX)
        sw_least_squares_report(fit, channel, statistics + offset);
    for (size_t p = 0; others.n_parts > 0 && p < sample->count && sw_job_poll(job, p); p++) {
        const double worths[2] = {sw_sample_worth(sample, p, 0, channel),
                                  sw_sample_worth(sample, p, 1, channel)};

        sw_sum_remainder(&others, &sample->strata, fit->terms, sample->bases[channel].mean,
                         sw_sample_mask(sample, p), worths);
    }
    sw_sums_close(&others, fit->terms);
}

static const sw_sampler sampler = {.stratified = true, .analyse = sw_regression_analyse};

const sw_estimator sw_regression_estimator = {.name = "regression",
                                              .enumerates = true,
                                              .shapley_pairs = true,
                                              .asymmetric_pairs = true,
                                              .least_calls = sw_sample_least_calls,
                                              .run = sw_sample_run,
                                              .sampler = &sampler};
