/* Unbiased paired KernelSHAP (Covert and Lee, "Improving KernelSHAP", 2021). With the exact normal
 * matrix, the values are a plain mean over the pairs. */
#include <math.h>

#include "estimators/estimator.h"
#include "estimators/sample.h"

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

static void analyse_channel(const sw_sample *sample, size_t channel, sw_figure *figures)
{
    const size_t n = sample->job->n_players;
    const double count = (double)sample->count, scale = 1 / sqrt(count * (count - 1));
    double harmonic = 0;

    for (size_t size = 1; size < n; size++)
        harmonic += 1 / (double)size;
    for (size_t p = 0; p < sample->count; p++)
        for (size_t i = 0; i < n; i++)
            figures[i].value += observation(sample, channel, p, i, harmonic) / count;
    for (size_t p = 0; p < sample->count; p++)
        for (size_t i = 0; i < n; i++)
            sw_figure_add_error(&figures[i], scale * (observation(sample, channel, p, i, harmonic) -
                                                      figures[i].value));
    for (size_t i = 0; i < n; i++)
        figures[i].value +=
            (sample->job->predictions[channel] - sample->bases[channel]) / (double)n;
}

static shapwise_status analyse(const sw_sample *sample, sw_figure *figures, shapwise_error *error)
{
    (void)error;
    for (size_t c = 0; c < sample->job->n_channels; c++)
        analyse_channel(sample, c, figures + sw_job_offset(sample->job, 0, c));
    return SHAPWISE_OK;
}

static double stopping_rule(const sw_job *job, const sw_figures *figures)
{
    double excess = 0;

    for (size_t c = 0; c < job->n_channels; c++) {
        const sw_figure *values = figures->items + sw_job_offset(job, 0, c);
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

static shapwise_status run(sw_job *job, sw_figures *figures, shapwise_error *error)
{
    static const sw_sampler sampler = {.analyse = analyse, .stopping_rule = stopping_rule};

    return sw_sample_run(job, &sampler, figures, error);
}

const sw_estimator sw_unbiased_kernel_estimator = {.name = "unbiased-kernel",
                                                   .stops_itself = true,
                                                   .least_calls = sw_sample_least_calls,
                                                   .run = run};
