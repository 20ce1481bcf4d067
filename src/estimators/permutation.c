/* Monte Carlo over orders (Castro, Gómez and Tejada, "Polynomial Calculation of the Shapley Value
 * Based on Sampling", 2009). */
#include "base/memory.h"
#include "base/random.h"
#include "estimators/estimator.h"
#include "estimators/observations.h"
#include "estimators/walk.h"

enum { CHUNK_COALITIONS = 8192, FIRST_LOOK = 32 };

typedef struct {
    sw_job *job;
    sw_walk walk;
    size_t length; /* the coalitions of one observation */
    sw_observations observations;

    size_t capacity; /* the observations of one chunk */
    size_t *ranks;   /* [capacity][n_players] */
    double *worths;  /* [capacity][length][n_channels] */
    double *values;  /* [n_figures] */
} walker;

/* The calls for the full coalition and, if it is not noisy, the empty one. */
static uint64_t end_calls(const sw_job *job)
{
    return 1 + (job->noisy ? 0 : job->group);
}

static uint64_t walk_calls(const sw_job *job)
{
    return job->group * sw_walk_length(&(sw_walk){.job = job});
}

/* An error needs two observations. */
static uint64_t least_walks(const sw_job *job)
{
    return job->noisy || sw_job_pairs(job) ? 2 : 4;
}

static uint64_t least_calls(const sw_job *job)
{
    return end_calls(job) + least_walks(job) * walk_calls(job);
}

static uint64_t affordable_walks(const sw_job *job)
{
    const uint64_t walks = (job->budget - end_calls(job)) / walk_calls(job);
    const uint64_t samples = job->group == 1 ? job->request->samples : 0;

    return samples ? sw_min_size(walks, sw_max_size(samples, least_walks(job))) : walks;
}

/* A reverse walk cancels all error from pairs of players, but shares its draw. While draws are
 * left that no walk has used, a fresh one is worth more. */
static bool is_antithetic(const sw_job *job)
{
    return !sw_job_pairs(job) &&
           (!job->noisy || sw_observations_cover(affordable_walks(job) / 2, job->game->n_draws));
}

static uint64_t write_step(const void *context, size_t number, uint8_t *mask)
{
    const walker *state = context;
    const size_t observation = number / state->length;

    sw_walk_coalition(&state->walk, state->ranks + observation * state->job->n_players,
                      number % state->length, mask);
    return sw_observations_slot(&state->observations, state->observations.count + observation);
}

static shapwise_status observe_until(walker *state, uint64_t total, shapwise_error *error)
{
    sw_job *job = state->job;
    const size_t n = job->n_players, stride = state->length * job->n_channels;
    shapwise_status status = SHAPWISE_OK;

    while (status == SHAPWISE_OK && state->observations.count < total) {
        const size_t count = sw_min_size(state->capacity, total - state->observations.count);
        sw_random random = {sw_job_seed(job, "orders", state->observations.count)};

        for (size_t k = 0; k < count; k++)
            sw_random_order(&random, n, state->ranks + k * n);
        status = sw_job_score(job, count * state->length, write_step, state, state->worths, error);
        for (size_t k = 0; status == SHAPWISE_OK && k < count; k++) {
            sw_walk_observe(&state->walk, state->ranks + k * n, state->worths + k * stride,
                            state->values);
            sw_observations_add(&state->observations, state->values);
        }
    }
    job->draws = job->noisy ? total * job->group * (1 + state->walk.reversed) : job->game->n_draws;
    return status;
}

static shapwise_status observe_all(walker *state, uint64_t most, sw_figures *figures,
                                   shapwise_error *error)
{
    const bool may_stop = state->job->request->tolerance > 0;
    uint64_t total = may_stop ? sw_min_size(FIRST_LOOK, most) : most;
    shapwise_status status;

    while ((status = observe_until(state, total, error)) == SHAPWISE_OK) {
        sw_observations_report(&state->observations, figures);
        sw_figures_use_bases(state->job, figures);

        const double excess = sw_figures_excess(state->job, figures);

        figures->unfinished = may_stop && excess >= 1;
        if (excess < 1 || total == most)
            break;
        total = sw_min_size(sw_next_look(total, excess), most);
    }
    return status;
}

static shapwise_status run(sw_job *job, sw_figures *figures, shapwise_error *error)
{
    sw_arena arena = {0};
    double *base = sw_arena_alloc(&arena, job->n_channels, sizeof *base);
    const sw_walk walk = {job, is_antithetic(job), base};
    const size_t length = sw_walk_length(&walk);
    const uint64_t most = affordable_walks(job) / (1 + walk.reversed);
    const size_t capacity = sw_min_size(most, sw_max_size(1, CHUNK_COALITIONS / length));
    walker state = {
        .job = job,
        .walk = walk,
        .length = length,
        .observations = sw_observations_open(job->n_figures, most,
                                             job->group == 1 ? job->game->n_draws : 0, &arena),
        .capacity = capacity,
        .ranks = sw_arena_alloc(&arena, capacity, job->n_players * sizeof(size_t)),
        .worths = sw_arena_alloc(&arena, capacity * length, job->n_channels * sizeof(double)),
        .values = sw_arena_alloc(&arena, job->n_figures, sizeof(double))};
    shapwise_status status = arena.failed ? sw_no_memory(error) : SHAPWISE_OK;

    if (status == SHAPWISE_OK && !job->noisy)
        status = sw_job_score_nobody(job, 0, 1, base, error);
    if (status == SHAPWISE_OK)
        status = observe_all(&state, most, figures, error);
    sw_arena_free(&arena);
    return status;
}

const sw_estimator sw_permutation_estimator = {
    .name = "permutation", .shapley_pairs = true, .least_calls = least_calls, .run = run};
