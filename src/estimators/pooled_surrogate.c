#include "estimators/pooled_surrogate.h"

#include <math.h>

#include "base/memory.h"
#include "base/pool.h"
#include "base/random.h"
#include "estimators/cholesky.h"

/* The fit is cubic. More players mean dearer calls, beside which it may take longer. */
enum { FITTED = 2048, FITTED_PER_PLAYER = 24, MOST_FITTED = 3072 };

/* The orders are walked in so many tasks, whose spread gives their error. */
enum { TASKS = 32 };

/* The part of the relevance that all players share equally. */
static const double SHARED_RELEVANCE = 1.0 / 3;

/* The rest goes by this power of a player's term. */
static const double RELEVANCE_POWER = 1.5;

static const double TERM_RIDGE = 0.1;

/* Regression in which a term fades with the root of the coalition's size. The last is a constant.
 */
static shapwise_status find_terms(const sw_focus *sample, const double *targets, double *terms,
                                  sw_arena *arena, shapwise_error *error)
{
    const size_t n = sample->job->n_players, width = n + 1;
    const sw_work work = sw_job_work(sample->job, 0);
    double *matrix = sw_arena_alloc(arena, width, width * sizeof *matrix);
    double *moments = sw_arena_alloc(arena, width, sizeof *moments);
    double *row = sw_arena_alloc(arena, width, sizeof *row);
    shapwise_status status = SHAPWISE_OK;

    if (arena->failed)
        return sw_no_memory(error);
    for (size_t i = 0; i < width; i++)
        matrix[i * width + i] = TERM_RIDGE;
    row[n] = 1;
    for (size_t k = 0; status == SHAPWISE_OK && k < sample->count; k++) {
        const double faded = 1 / sqrt((double)sample->sizes[k] + 1);

        for (size_t i = 0; i < n; i++)
            row[i] = sample->masks[k * n + i] * faded;
        for (size_t i = 0; i < width; i++) {
            moments[i] += row[i] * targets[k];
            for (size_t j = 0; row[i] != 0 && j <= i; j++)
                matrix[i * width + j] += row[i] * row[j];
        }
        status = sw_job_heed(sample->job, k, error);
    }
    if (status == SHAPWISE_OK)
        status = sw_cholesky_invert(matrix, width, &work, error);
    if (status == SHAPWISE_OK)
        sw_cholesky_solve(matrix, width, moments, terms);
    return status;
}

/* Players who move the game most count most in the angle between coalitions. */
static void turn_into_relevance(double *terms, size_t n)
{
    double mean = 0;

    for (size_t i = 0; i < n; i++) {
        terms[i] = pow(fabs(terms[i]), RELEVANCE_POWER);
        mean += terms[i] / (double)n;
    }
    for (size_t i = 0; i < n; i++)
        terms[i] = (1 - SHARED_RELEVANCE) * (mean > 0 ? terms[i] / mean : 1) + SHARED_RELEVANCE;
}

static sw_warp warp_worths(const sw_focus *sample, size_t channel, double *targets)
{
    const sw_job *job = sample->job;
    const sw_warp how = sw_warp_open(SW_SCALE_PROBABILITY);

    for (size_t k = 0; k < sample->count; k++)
        targets[k] = sw_warp_apply(&how, sample->worths[k * job->n_channels + channel]);
    return how;
}

shapwise_status sw_pooled_surrogate_fit(const sw_focus *sample, size_t channel, sw_arena *arena,
                                        sw_pooled_surrogate *surrogate, shapwise_error *error)
{
    const size_t n = sample->job->n_players;
    const size_t most = sw_min_size(sw_max_size(FITTED, FITTED_PER_PLAYER * n), MOST_FITTED);
    const size_t count = sw_min_size(sample->count, most);
    const sw_work work = sw_job_work(sample->job, 0);
    double *targets = sw_arena_alloc(arena, sample->count, sizeof *targets), variance = 0;

    surrogate->relevance = sw_arena_alloc(arena, n + 1, sizeof(double));
    if (arena->failed)
        return sw_no_memory(error);
    surrogate->warp = warp_worths(sample, channel, targets);

    shapwise_status status = find_terms(sample, targets, surrogate->relevance, arena, error);

    if (status != SHAPWISE_OK)
        return status;
    turn_into_relevance(surrogate->relevance, n);
    status = sw_pooled_ridge_fit(sample->masks, targets, count, n, surrogate->relevance, &work,
                                 arena, &surrogate->model, error);
    if (status != SHAPWISE_OK)
        return status;
    for (size_t k = 0; k < count; k++)
        variance += pow(surrogate->model.left_out[k] - targets[k], 2) / (double)count;
    sw_warp_temper(&surrogate->warp, variance);
    surrogate->point = sw_pooled_point_open(&surrogate->model, arena);
    return arena->failed ? sw_no_memory(error) : SHAPWISE_OK;
}

double sw_pooled_surrogate_predict(sw_pooled_surrogate *surrogate, const uint8_t *mask)
{
    sw_pooled_point_set(&surrogate->point, mask);
    return sw_pooled_point_predict(&surrogate->point);
}

typedef struct {
    const sw_pooled_surrogate *surrogate;
    const sw_job *job;
    size_t n_rounds; /* in each task: an order and its reverse */
    double nobody, everybody;
    double *sums; /* [TASKS][n_players] */
} walking;

/* The ends are given, so that the steps add up whatever the rounding on the way. */
static void walk(const walking *state, const size_t *order, bool reversed, sw_pooled_point *point,
                 double *sums)
{
    const size_t n = state->job->n_players;
    double before = state->nobody;

    sw_pooled_point_clear(point);
    for (size_t step = 0; step < n; step++) {
        const size_t player = order[reversed ? n - 1 - step : step];

        sw_pooled_point_flip(point, player);

        const double after =
            step + 1 < n ? sw_warp_undo(&state->surrogate->warp, sw_pooled_point_predict(point))
                         : state->everybody;

        sums[player] += after - before;
        before = after;
    }
}

static shapwise_status walk_some(void *context, size_t task, size_t lane, shapwise_error *error)
{
    const walking *state = context;
    const size_t n = state->job->n_players;
    sw_random random = {sw_job_seed(state->job, "free orders", task)};
    sw_arena arena = {0};
    sw_pooled_point point = sw_pooled_point_open(&state->surrogate->model, &arena);
    size_t *order = sw_arena_alloc(&arena, n, sizeof *order);
    const shapwise_status status = arena.failed ? sw_no_memory(error) : SHAPWISE_OK;

    (void)lane;
    for (size_t round = 0; status == SHAPWISE_OK && round < state->n_rounds; round++) {
        sw_random_order(&random, n, order);
        walk(state, order, false, &point, state->sums + task * n);
        walk(state, order, true, &point, state->sums + task * n);
    }
    sw_arena_free(&arena);
    return status;
}

shapwise_status sw_pooled_surrogate_values(const sw_pooled_surrogate *surrogate, const sw_job *job,
                                           const double ends[2], size_t n_orders, sw_figure *values,
                                           shapwise_error *error)
{
    const size_t n = job->n_players;
    const sw_work work = sw_job_work(job, 0);
    walking state = {surrogate, job,     sw_pieces(n_orders, 2 * (size_t)TASKS),
                     ends[0],   ends[1], sw_calloc(TASKS, n * sizeof(double))};
    const shapwise_status status = state.sums
                                       ? sw_pool_run_light(&work, TASKS, walk_some, &state, error)
                                       : sw_no_memory(error);

    for (size_t i = 0; status == SHAPWISE_OK && i < n; i++) {
        sw_moments means = {0};

        for (size_t task = 0; task < TASKS; task++)
            sw_moments_add(&means, state.sums[task * n + i] / (double)(2 * state.n_rounds));

        const double variance = pow(sw_moments_se(&means), 2);

        values[i] = (sw_figure){means.mean, variance, 3 * variance * variance / TASKS};
    }
    sw_free(state.sums);
    return status;
}
