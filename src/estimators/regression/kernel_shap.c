/* Paired KernelSHAP in both forms of Covert and Lee, "Improving KernelSHAP", 2021. Sizes are drawn
 * by the Shapley kernel, with replacement. The original takes its normal matrix from the sample,
 * and is slightly biased. With the exact matrix, the values are a plain mean over the pairs. */
#include <math.h>

#include "estimators/regression/regression.h"

static const sw_sampler original = {.analyse = sw_regression_analyse};

const sw_estimator sw_kernel_estimator = {.name = "kernel",
                                          .least_calls = sw_sample_least_calls,
                                          .run = sw_sample_run,
                                          .sampler = &original};

/* The paper stops once every standard error is below this part of the values' range. */
static const double RULE = 0.01;

/* What one pair says of a player's value, less an equal share of the total. */
static double observation(const sw_sample *sample, size_t channel, size_t pair, size_t player,
                          double harmonic)
{
    const double present = (double)sample->sizes[pair] / (double)sample->job->n_players;

    return harmonic * (sw_sample_mask(sample, pair)[player] - present) *
           (sw_sample_worth(sample, pair, 0, channel) - sw_sample_worth(sample, pair, 1, channel));
}

static void analyse(const sw_least_squares *fit, size_t channel, sw_statistic *all, sw_arena *arena)
{
    const sw_sample *sample = fit->sample;
    sw_statistic *statistics = all + sw_job_offset(sample->job, 0, channel);
    const size_t n = sample->job->n_players;
    const double count = (double)sample->count, scale = 1 / sqrt(count * (count - 1));
    double harmonic = 0;

    (void)arena;
    for (size_t size = 1; size < n; size++)
        harmonic += 1 / (double)size;
    for (size_t p = 0; p < sample->count; p++)
        for (size_t i = 0; i < n; i++)
            statistics[i].value += observation(sample, channel, p, i, harmonic) / count;
    for (size_t p = 0; p < sample->count; p++)
        for (size_t i = 0; i < n; i++)
            sw_statistic_add_error(
                &statistics[i],
                scale * (observation(sample, channel, p, i, harmonic) - statistics[i].value));
    for (size_t i = 0; i < n; i++)
        statistics[i].value +=
            (sample->job->predictions[channel] - sample->bases[channel].mean) / (double)n;
}

static double stopping_rule(const sw_job *job)
{
    double excess = 0;

    for (size_t c = 0; c < job->n_channels; c++) {
        const sw_statistic *values = job->statistics + sw_job_offset(job, 0, c);
        double lowest = INFINITY, highest = -INFINITY, variance = 0;

        for (size_t i = 0; i < job->n_players; i++) {
            lowest = fmin(lowest, values[i].value);
            highest = fmax(highest, values[i].value);
            variance = fmax(variance, values[i].variance);
        }
        if (variance > 0)
            excess = fmax(excess, sqrt(variance) / (RULE * (highest - lowest)));
    }
    return excess;
}

static const sw_sampler unbiased = {
    .unfitted = true, .analyse = analyse, .stopping_rule = stopping_rule};

const sw_estimator sw_unbiased_kernel_estimator = {.name = "unbiased-kernel",
                                                   .least_calls = sw_sample_least_calls,
                                                   .run = sw_sample_run,
                                                   .sampler = &unbiased};
