/* The additive game nearest to a sample under the Shapley kernel, among those that add up. Only
 * the odd part of a game, (v(S) - v(complement)) / 2, matters to it. */
#include <math.h>
#include <string.h>

#include "estimators/regression/cholesky.h"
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
static shapwise_status form_normal_matrix(const sw_least_squares *fit, double *matrix,
                                          shapwise_error *error)
{
    const size_t n = fit->sample->job->n_players;
    shapwise_status status = SHAPWISE_OK;

    for (size_t p = 0; status == SHAPWISE_OK && p < fit->sample->count; p++) {
        const uint8_t *mask = sw_sample_mask(fit->sample, p);

        for (size_t i = 0; i < n; i++)
            fit->scratch[i] = mask[i];
        for (size_t i = 0; i < n; i++)
            if (mask[i])
                add_scaled(matrix + i * n, fit->weights[p], fit->scratch, n);
        status = sw_job_poll(fit->sample->job, p, error);
    }
    for (size_t i = 0; i < n; i++)
        centre(matrix + i * n, n, 1);
    for (size_t i = 0; i < n; i++)
        centre(matrix + i, n, n);
    return status;
}

static shapwise_status invert(sw_least_squares *fit, double *matrix, shapwise_error *error)
{
    const size_t n = fit->sample->job->n_players;
    const sw_work work = sw_job_work(fit->sample->job, 0);
    double typical = 0;

    for (size_t i = 0; i < n; i++)
        typical += matrix[i * n + i] / (double)n;
    fit->ridge = RIDGE * typical;

    /* The constraint settles the direction of all ones, which centring left empty. */
    for (size_t i = 0; i < n * n; i++)
        matrix[i] += typical / (double)n + (i % (n + 1) == 0 ? fit->ridge : 0);

    shapwise_status status = sw_cholesky_invert(matrix, n, &work, error);

    for (size_t i = 0; status == SHAPWISE_OK && i < n; i++) {
        for (size_t j = 0; j < n; j++)
            fit->inverse[i * n + j] = sw_cholesky_inverse_at(matrix, n, i, j);
        centre(fit->inverse + i * n, n, 1);
        status = sw_job_poll(fit->sample->job, i, error);
    }
    return status;
}

shapwise_status sw_least_squares_open(const sw_sample *sample, sw_arena *arena,
                                      sw_least_squares *fit, shapwise_error *error)
{
    const size_t n = sample->job->n_players;
    double *matrix = sw_arena_alloc(arena, n, n * sizeof(double));

    *fit = (sw_least_squares){.sample = sample,
                              .weights = sw_arena_alloc(arena, sample->count, sizeof(double)),
                              .inverse = sw_arena_alloc(arena, n, n * sizeof(double)),
                              .odd = sw_arena_alloc(arena, sample->count, sizeof(double)),
                              .scratch = sw_arena_alloc(arena, n, sizeof(double))};
    if (arena->failed)
        return sw_no_memory(error);
    for (size_t p = 0; p < sample->count; p++) {
        const size_t size = sample->sizes[p];

        fit->weights[p] = sample->stratified
                              ? sw_strata_share(&sample->strata, size) / (double)(size * (n - size))
                              : 1;
    }

    const shapwise_status status = form_normal_matrix(fit, matrix, error);

    return status != SHAPWISE_OK ? status : invert(fit, matrix, error);
}

double sw_least_squares_load(const sw_least_squares *fit, size_t channel)
{
    const sw_sample *sample = fit->sample;

    for (size_t p = 0; p < sample->count; p++)
        fit->odd[p] =
            (sw_sample_worth(sample, p, 0, channel) - sw_sample_worth(sample, p, 1, channel)) / 2;
    return sample->job->predictions[channel] - sample->bases[channel];
}

/* Takes an additive game's odd part out of `odd`, and adds the game to `terms`. */
static void subtract_terms(const sw_least_squares *fit, const double *step, double *terms)
{
    const size_t n = fit->sample->job->n_players;

    for (size_t p = 0; p < fit->sample->count; p++) {
        const uint8_t *mask = sw_sample_mask(fit->sample, p);

        for (size_t i = 0; i < n; i++)
            fit->odd[p] -= (mask[i] - 0.5) * step[i];
    }
    add_scaled(terms, 1, step, n);
}

void sw_least_squares_solve(const sw_least_squares *fit, double total, double *terms)
{
    const size_t n = fit->sample->job->n_players;
    double *moments = terms, *step = fit->scratch;

    memset(moments, 0, n * sizeof *moments);
    for (size_t p = 0; p < fit->sample->count; p++) {
        const uint8_t *mask = sw_sample_mask(fit->sample, p);
        const double equal_split = total * ((double)fit->sample->sizes[p] / (double)n - 0.5);

        for (size_t i = 0; i < n; i++)
            moments[i] += mask[i] * fit->weights[p] * (fit->odd[p] - equal_split);
    }
    centre(moments, n, 1);
    memset(step, 0, n * sizeof *step);
    for (size_t i = 0; i < n; i++)
        add_scaled(step, moments[i], fit->inverse + i * n, n);
    centre(step, n, 1);
    for (size_t i = 0; i < n; i++)
        step[i] += total / (double)n;
    memset(terms, 0, n * sizeof *terms);
    subtract_terms(fit, step, terms);
}

/* How far the terms would move without this pair: HC3 (MacKinnon and White, 1985). */
static void add_pair_error(const sw_least_squares *fit, size_t pair, sw_statistic *statistics)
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
}

/* Where only the ridge decides, the terms could differ as much as they do elsewhere. */
static void add_undetermined(const sw_least_squares *fit, const double *terms,
                             sw_statistic *statistics)
{
    const size_t n = fit->sample->job->n_players;
    double square = 0;

    for (size_t i = 0; i < n; i++)
        square += terms[i] * terms[i] / (double)n;
    for (size_t i = 0; i < n; i++) {
        const double open = fit->ridge * fit->inverse[i * n + i];

        if (open > 1e-6)
            sw_statistic_add_error(&statistics[i], sqrt(open * square));
    }
}

shapwise_status sw_least_squares_report(const sw_least_squares *fit, const double *terms,
                                        sw_statistic *statistics, shapwise_error *error)
{
    shapwise_status status = SHAPWISE_OK;

    for (size_t i = 0; i < fit->sample->job->n_players; i++)
        statistics[i] = (sw_statistic){.value = terms[i]};
    for (size_t p = 0; status == SHAPWISE_OK && p < fit->sample->count; p++) {
        add_pair_error(fit, p, statistics);
        status = sw_job_poll(fit->sample->job, p, error);
    }
    add_undetermined(fit, terms, statistics);
    return status;
}
