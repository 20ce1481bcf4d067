/* The additive game nearest to a sample under the Shapley kernel, among those that add up. Only
 * the odd part of a game, (v(S) - v(complement)) / 2, matters to it. */
#include <math.h>
#include <string.h>

#include "estimators/regression/regression.h"

/* Relative to the mean eigenvalue. It acts only where a small sample never parts two players. */
static const double RIDGE = 1e-11;

static void centre(double *vector, size_t n, size_t stride)
{
    double mean = 0;

    for (size_t i = 0; i < n; i++)
        mean += vector[i * stride] / (double)n;
    for (size_t i = 0; i < n; i++)
        vector[i * stride] -= mean;
}

static void add_scaled(double *restrict sum, double factor, const double *restrict vector, size_t n)
{
    for (size_t i = 0; i < n; i++)
        sum[i] += factor * vector[i];
}

/* The weighted sum of x x', x being a mask less its mean. */
static void form_normal_matrix(const sw_least_squares *fit, double *matrix)
{
    const size_t n = fit->sample->job->n_players;

    for (size_t p = 0; p < fit->sample->count && sw_job_poll(fit->sample->job, p); p++) {
        const uint8_t *mask = sw_sample_mask(fit->sample, p);

        for (size_t i = 0; i < n; i++)
            fit->scratch[i] = mask[i];
        for (size_t i = 0; i < n; i++)
            if (mask[i])
                add_scaled(matrix + i * n, fit->weights[p], fit->scratch, n);
    }
    for (size_t i = 0; i < n; i++)
        centre(matrix + i * n, n, 1);
    for (size_t i = 0; i < n; i++)
        centre(matrix + i, n, n);
}

static void invert(sw_least_squares *fit, double *matrix)
{
    const size_t n = fit->sample->job->n_players;
    double typical = 0;

    for (size_t i = 0; i < n; i++)
        typical += matrix[i * n + i] / (double)n;
    fit->ridge = RIDGE * typical;

    /* The constraint settles the direction of all ones, which centring left empty. */
    for (size_t i = 0; i < n * n; i++)
        matrix[i] += typical / (double)n + (i % (n + 1) == 0 ? fit->ridge : 0);

    sw_cholesky_invert(fit->sample->job, matrix, n);
    for (size_t i = 0; i < n && sw_job_poll(fit->sample->job, i); i++) {
        for (size_t j = 0; j < n; j++)
            fit->inverse[i * n + j] = sw_cholesky_inverse_at(matrix, n, i, j);
        centre(fit->inverse + i * n, n, 1);
    }
}

void sw_least_squares_open(sw_least_squares *fit, sw_arena *arena)
{
    const sw_sample *sample = fit->sample;
    const size_t n = sample->job->n_players;
    double *matrix = sw_arena_alloc(arena, n, n * sizeof(double));

    fit->weights = sw_arena_alloc(arena, sample->count, sizeof(double));
    fit->inverse = sw_arena_alloc(arena, n, n * sizeof(double));
    fit->odd = sw_arena_alloc(arena, sample->count, sizeof(double));
    fit->terms = sw_arena_alloc(arena, n, sizeof(double));
    fit->scratch = sw_arena_alloc(arena, n, sizeof(double));
    if (!sw_job_check(sample->job, arena))
        return;
    for (size_t p = 0; p < sample->count; p++) {
        const size_t size = sample->sizes[p];

        fit->weights[p] = sample->job->estimator->sampler->stratified
                              ? sw_strata_share(&sample->strata, size) / (double)(size * (n - size))
                              : 1;
    }
    form_normal_matrix(fit, matrix);
    invert(fit, matrix);
}

void sw_least_squares_fit(const sw_least_squares *fit, size_t channel)
{
    const sw_sample *sample = fit->sample;

    for (size_t p = 0; p < sample->count; p++)
        fit->odd[p] =
            (sw_sample_worth(sample, p, 0, channel) - sw_sample_worth(sample, p, 1, channel)) / 2;
    sw_least_squares_solve(fit, sample->job->predictions[channel] - sample->bases[channel].mean,
                           fit->terms);
}

void sw_least_squares_solve(const sw_least_squares *fit, double total, double *terms)
{
    const size_t n = fit->sample->job->n_players;
    double *moments = fit->scratch;

    memset(moments, 0, n * sizeof *moments);
    for (size_t p = 0; p < fit->sample->count; p++) {
        const uint8_t *mask = sw_sample_mask(fit->sample, p);
        const double equal_split = total * ((double)fit->sample->sizes[p] / (double)n - 0.5);

        for (size_t i = 0; i < n; i++)
            moments[i] += mask[i] * fit->weights[p] * (fit->odd[p] - equal_split);
    }
    centre(moments, n, 1);
    memset(terms, 0, n * sizeof *terms);
    for (size_t i = 0; i < n; i++)
        add_scaled(terms, moments[i], fit->inverse + i * n, n);
    centre(terms, n, 1);
    for (size_t i = 0; i < n; i++)
        terms[i] += total / (double)n;
    for (size_t p = 0; p < fit->sample->count; p++)
        for (size_t i = 0; i < n; i++)
            fit->odd[p] -= (fit->sample->masks[p * n + i] - 0.5) * terms[i];
}

/* How far the terms would move without this pair: HC3 (MacKinnon and White, 1985). */
static void add_pair_error(const sw_least_squares *fit, size_t channel, size_t pair,
                           sw_statistic *statistics)
{
    const sw_sample *sample = fit->sample;
    const size_t n = sample->job->n_players;
    const uint8_t *mask = sw_sample_mask(sample, pair);
    double *pull = fit->scratch, leverage = 0;

    memset(pull, 0, n * sizeof *pull);
    for (size_t i = 0; i < n; i++)
        if (mask[i])
            add_scaled(pull, fit->weights[pair], fit->inverse + i * n, n);
    for (size_t i = 0; i < n; i++)
        leverage += mask[i] * pull[i];

    const double unseen = sw_strata_unseen(&sample->strata, sample->sizes[pair]);
    const double residual = sqrt(unseen) * fit->odd[pair] / fmax(1 - unseen * leverage, 1e-3);

    for (size_t i = 0; i < n; i++)
        sw_statistic_add_error(&statistics[i], pull[i] * residual);
    sw_job_add_errors(sample->job, channel, pull, residual);
}

/* Where only the ridge decides, the terms could differ as much as they do elsewhere. */
static void add_undetermined(const sw_least_squares *fit, sw_statistic *statistics)
{
    const size_t n = fit->sample->job->n_players;
    double square = 0;

    for (size_t i = 0; i < n; i++)
        square += fit->terms[i] * fit->terms[i] / (double)n;
    for (size_t i = 0; i < n; i++) {
        const double open = fit->ridge * fit->inverse[i * n + i];

        if (open > 1e-6)
            sw_statistic_add_error(&statistics[i], sqrt(open * square));
    }
}

void sw_least_squares_report(const sw_least_squares *fit, size_t channel, sw_statistic *statistics)
{
    for (size_t i = 0; i < fit->sample->job->n_players; i++)
        statistics[i] = (sw_statistic){.value = fit->terms[i]};
    sw_job_watch(fit->sample->job, channel, statistics);
    for (size_t p = 0; p < fit->sample->count && sw_job_poll(fit->sample->job, p); p++)
        add_pair_error(fit, channel, p, statistics);
    add_undetermined(fit, statistics);
}
