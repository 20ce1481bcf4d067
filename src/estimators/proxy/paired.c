/* The proxy on the sample of paired regression. A game is the sum of three:
 *
 * 1. An additive game, from least squares, whose indices are known.
 * 2. A kernel model's departure from that, measured on coalitions that cost no calls: all of them
 * up to 15 players. Its log-odds are tempered by their leave-one-out variance.
 * 3. The model's errors, which only the sample shows. They give each value a correction, and most
 * of its standard error. */
#include <math.h>

#include "base/memory.h"
#include "estimators/proxy/proxy.h"

enum { LEAST_FREE_PAIRS = 1 << 14, FREE_PAIRS_PER_PAIR = 48, CHUNK_PAIRS = 4096 };

typedef struct {
    const sw_sample *sample;
    size_t channel;
    sw_paired_model model;
    double *terms; /* the additive game's */
    sw_sums sums;
    double *corrections; /* by player: what the fitted pairs' errors added for the unseen */

    uint8_t *masks; /* [CHUNK_PAIRS][n_players] */
    double *worths; /* [CHUNK_PAIRS][2] */
} proxy;

static shapwise_status add_free_stratum(proxy *state, const sw_strata *strata, size_t size,
                                        shapwise_error *error)
{
    const size_t n = strata->n_players, total = (size_t)strata->taken[size];
    shapwise_status status = SHAPWISE_OK;

    for (size_t first = 0; status == SHAPWISE_OK && first < total; first += CHUNK_PAIRS) {
        const size_t count = sw_min_size(CHUNK_PAIRS, total - first);

        for (size_t k = 0; k < count; k++)
            sw_strata_member(strata, size, first + k, state->masks + k * n);
        status = sw_paired_model_score(&state->model, state->sample->job, state->masks, count,
                                       state->worths, error);
        for (size_t k = 0; status == SHAPWISE_OK && k < count; k++) {
            sw_sum_remainder(&state->sums, strata, state->terms,
                             state->sample->bases[state->channel], state->masks + k * n,
                             state->worths + 2 * k);
            status = sw_job_poll(state->sample->job, k, error);
        }
    }
    return status;
}

/* The model's departure from the additive game: enumerated, or else sampled so densely that
 * its error, which the intervals include, is small. All channels get the same coalitions. */
static shapwise_status add_model(proxy *state, sw_arena *arena, shapwise_error *error)
{
    const sw_sample *sample = state->sample;
    const size_t n = sample->job->n_players;
    const size_t total = sw_max_size(LEAST_FREE_PAIRS, FREE_PAIRS_PER_PAIR * sample->count);
    const sw_strata strata = sw_strata_open(n, ~sample->strata.seed, false, arena);
    shapwise_status status = arena->failed ? sw_no_memory(error) : SHAPWISE_OK;

    for (size_t k = 0; status == SHAPWISE_OK && k < total; k++) {
        const size_t size = sw_strata_neediest(&strata);

        if (size == 0)
            break;
        strata.taken[size]++;
        status = sw_job_poll(sample->job, k, error);
    }
    for (size_t size = 1; status == SHAPWISE_OK && size <= n / 2; size++)
        status = add_free_stratum(state, &strata, size, error);
    return status;
}

/* Pairs beyond those of the fit estimate its remaining error without bias, so the error keeps
 * falling with the budget. */
static void add_error(proxy *state, size_t pair, const double predicted[2])
{
    const sw_sample *sample = state->sample;
    const size_t size = sample->sizes[pair];
    const bool fitted = pair + 1 < state->model.count;
    const double *left_out = fitted ? state->model.left_out + 2 * pair : predicted;
    const double own = sw_sample_worth(sample, pair, 0, state->channel),
                 other = sw_sample_worth(sample, pair, 1, state->channel);

    sw_add_residuals(&(sw_residuals){sw_sample_mask(sample, pair),
                                     size,
                                     sw_strata_share(&sample->strata, size),
                                     sw_strata_unseen(&sample->strata, size),
                                     {own - predicted[0], other - predicted[1]},
                                     {own - left_out[0], other - left_out[1]}},
                     &state->sums, fitted ? state->corrections : NULL);
}

static shapwise_status add_errors(proxy *state, shapwise_error *error)
{
    const sw_sample *sample = state->sample;
    shapwise_status status = SHAPWISE_OK;

    for (size_t first = 0; status == SHAPWISE_OK && first < sample->count; first += CHUNK_PAIRS) {
        const size_t count = sw_min_size(CHUNK_PAIRS, sample->count - first);

        status = sw_paired_model_score(&state->model, sample->job, sw_sample_mask(sample, first),
                                       count, state->worths, error);
        for (size_t k = 0; status == SHAPWISE_OK && k < count; k++) {
            add_error(state, first + k, state->worths + 2 * k);
            status = sw_job_poll(sample->job, k, error);
        }
    }
    return status;
}

/* Whether the additive game leaves nothing of the odd part, as when players interact only in pairs.
 * Its terms are then the Shapley values, which a model could only blur. */
static bool fits_exactly(const sw_least_squares *additive, const double *terms)
{
    double largest_term = 0, largest_residual = 0;

    for (size_t i = 0; i < additive->sample->job->n_players; i++)
        largest_term = fmax(largest_term, fabs(terms[i]));
    for (size_t p = 0; p < additive->sample->count; p++)
        largest_residual = fmax(largest_residual, fabs(additive->odd[p]));
    return largest_residual <= 1e-6 * largest_term;
}

static shapwise_status analyse_channel(const sw_least_squares *additive, size_t channel,
                                       sw_statistic *statistics, sw_arena *arena,
                                       shapwise_error *error)
{
    const sw_job *job = additive->sample->job;
    const size_t offset = sw_job_offset(job, 0, channel);
    proxy state = {.sample = additive->sample,
                   .channel = channel,
                   .terms = sw_arena_alloc(arena, job->n_players, sizeof(double)),
                   .corrections = sw_arena_alloc(arena, job->n_players, sizeof(double)),
                   .sums = sw_sums_open(job, channel, 0, statistics, arena),
                   .masks = sw_arena_alloc(arena, CHUNK_PAIRS, job->n_players),
                   .worths = sw_arena_alloc(arena, CHUNK_PAIRS, 2 * sizeof(double))};
    shapwise_status status;

    if (arena->failed)
        return sw_no_memory(error);
    sw_least_squares_solve(additive, sw_least_squares_load(additive, channel), state.terms);
    if (!sw_job_pairs(job) && fits_exactly(additive, state.terms))
        return sw_least_squares_report(additive, state.terms, statistics + offset, error);
    if ((status = sw_paired_model_fit(additive, channel, arena, &state.model, error)) ||
        (status = add_model(&state, arena, error)) || (status = add_errors(&state, error)))
        return status;
    sw_sums_close(&state.sums, state.terms);
    if (!job->noisy)
        sw_shrink_corrections(&state.sums, state.corrections,
                              state.model.transform.log_odds ? state.model.relevance : NULL,
                              (double)(state.model.count - 1) / (double)state.sample->count);
    return SHAPWISE_OK;
}

static shapwise_status analyse(const sw_sample *sample, sw_statistic *statistics, sw_arena *shared,
                               shapwise_error *error)
{
    sw_least_squares additive;
    shapwise_status status = sw_least_squares_open(sample, shared, &additive, error);

    for (size_t c = 0; status == SHAPWISE_OK && c < sample->job->n_channels; c++) {
        sw_arena arena = {0};

        status = analyse_channel(&additive, c, statistics, &arena, error);
        sw_arena_free(&arena);
    }

    return status;
}

static shapwise_status run(sw_job *job, sw_arena *arena, shapwise_error *error)
{
    static const sw_sampler sampler = {.stratified = true, .analyse = analyse};

    if (sw_focused_proxy_suits(job, job->budget))
        return sw_focused_proxy_run(job, arena, error);
    return sw_sample_run(job, &sampler, arena, error);
}

const sw_estimator sw_proxy_estimator = {.name = "proxy",
                                         .enumerates = true,
                                         .shapley_pairs = true,
                                         .asymmetric_pairs = true,
                                         .least_calls = sw_sample_least_calls,
                                         .run = run};
