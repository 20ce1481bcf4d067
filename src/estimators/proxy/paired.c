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

/* Left-out errors share one fit, so a correction by them varies more than independent ones would.
 * These scale the variance: of a value, which keeps little of its correction, and of a pair. */
static const double INFLATION = 1.04, PAIR_INFLATION = 1.3;

typedef struct {
    const sw_sample *sample;
    size_t channel;
    sw_paired_model model;
    const double *terms; /* the additive game's */
    sw_sums sums;
    double *corrections; /* by player: what the fitted pairs' errors added for the unseen */

    uint8_t *masks; /* [CHUNK_PAIRS][n_players] */
    double *worths; /* [pairs][2]: the model's, for a chunk or for the sample */
} proxy;

static void add_free_stratum(proxy *state, const sw_strata *strata, size_t size)
{
    sw_job *job = state->sample->job;
    const size_t n = strata->n_players, total = (size_t)strata->taken[size];

    for (size_t first = 0; job->status == SHAPWISE_OK && first < total; first += CHUNK_PAIRS) {
        const size_t count = sw_min_size(CHUNK_PAIRS, total - first);

        for (size_t k = 0; k < count; k++)
            sw_strata_member(strata, size, first + k, state->masks + k * n);
        sw_paired_model_score(&state->model, job, state->masks, count, state->worths);
        for (size_t k = 0; k < count && sw_job_poll(job, k); k++)
            sw_sum_remainder(&state->sums, strata, state->terms,
                             state->sample->bases[state->channel].mean, state->masks + k * n,
                             state->worths + 2 * k);
    }
}

/* The model's departure from the additive game: enumerated, or else sampled so densely that
 * its error, which the intervals include, is small. All channels get the same coalitions. */
static void add_model(proxy *state, sw_arena *arena)
{
    const sw_sample *sample = state->sample;
    const size_t n = sample->job->n_players;
    const size_t total = sw_max_size(LEAST_FREE_PAIRS, FREE_PAIRS_PER_PAIR * sample->count);
    const sw_strata strata = sw_strata_open(n, ~sample->strata.seed, false, arena);

    if (!sw_job_check(sample->job, arena))
        return;
    for (size_t k = 0; k < total && sw_job_poll(sample->job, k); k++) {
        const size_t size = sw_strata_neediest(&strata);

        if (size == 0)
            break;
        strata.taken[size]++;
    }
    for (size_t size = 1; size <= n / 2; size++)
        add_free_stratum(state, &strata, size);
}

/* Pairs beyond those of the fit estimate its remaining error without bias, so the error keeps
 * falling with the budget. */
static sw_residuals residuals_of(const proxy *state, size_t pair)
{
    const double *predicted = state->worths + 2 * pair;
    const sw_sample *sample = state->sample;
    const size_t size = sample->sizes[pair];
    const bool fitted = pair + 1 < state->model.count;
    const double *left_out = fitted ? state->model.left_out + 2 * pair : predicted;
    const double own = sw_sample_worth(sample, pair, 0, state->channel),
                 other = sw_sample_worth(sample, pair, 1, state->channel);

    return (sw_residuals){sw_sample_mask(sample, pair),
                          size,
                          sw_strata_share(&sample->strata, size),
                          sw_strata_unseen(&sample->strata, size),
                          {own - predicted[0], other - predicted[1]},
                          {own - left_out[0], other - left_out[1]}};
}

/* `errors` is scratch, [n_players]. */
static void correlate(const proxy *state, const sw_statistic *values, double *errors)
{
    const sw_job *job = state->sample->job;

    sw_job_watch(job, state->channel, values);
    for (size_t pair = 0; pair < state->sample->count; pair++) {
        const sw_residuals own = residuals_of(state, pair);

        sw_correlate_residuals(job, state->channel, &own, errors);
    }
}

/* The indices besides the Shapley value keep their whole corrections, and so their sums agree. */
static void weigh_corrections(const proxy *state)
{
    const sw_paired_model *model = &state->model;
    const sw_sums *sums = &state->sums;
    const sw_corrections made = {.sums = state->corrections,
                                 .relevance = model->transform.log_odds ? model->relevance : NULL,
                                 .fitted_share =
                                     (double)(model->count - 1) / (double)state->sample->count,
                                 .inflation = INFLATION};

    for (const sw_part_sums *part = sums->parts; part < sums->parts + sums->n_parts; part++) {
        if (part->index == &sw_shapley_value)
            sw_weigh_corrections(&made, sums->n_players, part->statistics);
        else
            for (size_t i = 0; i < sw_index_length(part->index, sums->n_players); i++)
                sw_statistic_scale_variance(&part->statistics[i],
                                            1 + (PAIR_INFLATION - 1) * made.fitted_share);
    }
}

/* Whether the additive game leaves nothing of the odd part, as when players interact only in pairs.
 * Its terms are then the Shapley values, which a model could only blur. */
static bool fits_exactly(const sw_least_squares *additive)
{
    double largest_term = 0, largest_residual = 0;

    for (size_t i = 0; i < additive->sample->job->n_players; i++)
        largest_term = fmax(largest_term, fabs(additive->terms[i]));
    for (size_t p = 0; p < additive->sample->count; p++)
        largest_residual = fmax(largest_residual, fabs(additive->odd[p]));
    return largest_residual <= 1e-6 * largest_term;
}

static void analyse(const sw_least_squares *additive, size_t channel, sw_statistic *statistics,
                    sw_arena *arena)
{
    const sw_sample *sample = additive->sample;
    sw_job *job = sample->job;
    proxy state = {.sample = sample,
                   .channel = channel,
                   .terms = additive->terms,
                   .corrections = sw_arena_alloc(arena, job->n_players, sizeof(double)),
                   .sums = sw_sums_open(job, channel, 0, statistics, arena),
                   .masks = sw_arena_alloc(arena, CHUNK_PAIRS, job->n_players),
                   .worths = sw_arena_alloc(arena, sw_max_size(CHUNK_PAIRS, sample->count),
                                            2 * sizeof(double))};

    if (!sw_job_check(job, arena))
        return;
    sw_least_squares_fit(additive, channel);
    if (!sw_job_pairs(job) && fits_exactly(additive)) {
        sw_least_squares_report(additive, channel, statistics + sw_job_offset(job, 0, channel));
        return;
    }
    if (!sw_paired_model_fit(additive, channel, arena, &state.model))
        return;
    add_model(&state, arena);
    sw_paired_model_score(&state.model, job, sample->masks, sample->count, state.worths);
    for (size_t pair = 0; pair < sample->count && sw_job_poll(job, pair); pair++) {
        const sw_residuals residuals = residuals_of(&state, pair);

        sw_add_residuals(&residuals, &state.sums,
                         pair + 1 < state.model.count ? state.corrections : NULL);
    }
    sw_sums_close(&state.sums, state.terms);
    if (channel < job->request->n_targets)
        correlate(&state, state.sums.parts->statistics, additive->scratch);
    if (!job->noisy)
        weigh_corrections(&state);
}

static void run(sw_job *job, sw_arena *arena)
{
    (sw_focused_proxy_suits(job, job->budget) ? sw_focused_proxy_run : sw_sample_run)(job, arena);
}

static const sw_sampler sampler = {.stratified = true, .analyse = analyse};

const sw_estimator sw_proxy_estimator = {.name = "proxy",
                                         .enumerates = true,
                                         .shapley_pairs = true,
                                         .asymmetric_pairs = true,
                                         .least_calls = sw_sample_least_calls,
                                         .run = run,
                                         .sampler = &sampler};
