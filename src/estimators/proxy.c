/* The kernel proxy. A game is the sum of three: an additive one, whose indices are known; a
 * surrogate's departure from it, which many free calls measure; and the surrogate's errors, which
 * only the sample shows. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "estimators/estimator.h"
#include "estimators/focused_proxy.h"
#include "estimators/garrote.h"
#include "estimators/regression.h"
#include "estimators/surrogate.h"
#include "estimators/tally.h"

enum { LEAST_FREE_PAIRS = 1 << 14, FREE_PAIRS_PER_PAIR = 48, CHUNK_PAIRS = 4096 };

typedef struct {
    const sw_sample *sample;
    size_t channel;
    sw_surrogate surrogate;
    double *terms; /* the additive game's */
    sw_tally tally;
    double *corrections; /* by player: what the fitted pairs' errors added for the unseen */

    uint8_t *masks; /* [CHUNK_PAIRS][n_players] */
    double *worths; /* [CHUNK_PAIRS][2] */
} proxy;

static void add_scaled(proxy *state, const uint8_t *mask, double weight, const double worths[2],
                       double doubt, const double errors[2])
{
    sw_tally_add(&state->tally, mask, (const double[2]){weight * worths[0], weight * worths[1]},
                 (const double[2]){doubt * errors[0], doubt * errors[1]});
}

static shapwise_status add_free_stratum(proxy *state, const sw_strata *strata, size_t size,
                                        shapwise_error *error)
{
    const size_t n = strata->n_players, total = (size_t)strata->taken[size];
    const double share = sw_strata_share(strata, size);
    const double doubt = share * sqrt(sw_strata_unseen(strata, size));
    shapwise_status status = SHAPWISE_OK;

    for (size_t first = 0; status == SHAPWISE_OK && first < total; first += CHUNK_PAIRS) {
        const size_t count = sw_min_size(CHUNK_PAIRS, total - first);

        for (size_t k = 0; k < count; k++)
            sw_strata_member(strata, size, first + k, state->masks + k * n);
        status = sw_surrogate_score(&state->surrogate, state->sample->job, state->masks, count,
                                    state->worths, error);
        for (size_t k = 0; status == SHAPWISE_OK && k < count; k++) {
            double *rest = state->worths + 2 * k;

            sw_subtract_additive(state->terms, state->sample->bases[state->channel],
                                 state->masks + k * n, n, rest);
            add_scaled(state, state->masks + k * n, share, rest, doubt, rest);
            status = sw_job_heed(state->sample->job, k, error);
        }
    }
    return status;
}

/* The surrogate's departure from the additive game: enumerated, or else sampled so densely that
 * its error, which the intervals include, is small. All channels get the same coalitions. */
static shapwise_status add_surrogate(proxy *state, sw_arena *arena, shapwise_error *error)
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
        status = sw_job_heed(sample->job, k, error);
    }
    for (size_t size = 1; status == SHAPWISE_OK && size <= n / 2; size++)
        status = add_free_stratum(state, &strata, size, error);
    return status;
}

/* Adds a pair's weighted errors to each player's Shapley value. */
static void add_correction(const proxy *state, size_t pair, double weight, const double errors[2])
{
    const size_t n = state->sample->job->n_players;
    const sw_weights by_presence = sw_shapley_value.weights(n, state->sample->sizes[pair]);
    const uint8_t *mask = sw_sample_mask(state->sample, pair);

    for (size_t i = 0; i < n; i++)
        state->corrections[i] +=
            by_presence.at[mask[i]][mask[i]] * weight * (errors[0] - errors[1]);
}

/* A scored coalition's error counts in full for itself. For the unseen ones of its size stands its
 * error when left out of the fit, which also gives the intervals. */
static void add_error(proxy *state, size_t pair, const double predicted[2])
{
    const sw_sample *sample = state->sample;
    const double share = sw_strata_share(&sample->strata, sample->sizes[pair]);
    const double unseen = sw_strata_unseen(&sample->strata, sample->sizes[pair]);
    const bool fitted = pair < state->surrogate.n_fitted;
    const double *blind = fitted ? state->surrogate.left_out + 2 * pair : predicted;
    double estimates[2], errors[2];

    for (size_t side = 0; side < 2; side++) {
        const double worth = sw_sample_worth(sample, pair, side, state->channel);

        errors[side] = worth - blind[side];
        estimates[side] = (1 - unseen) * (worth - predicted[side]) + unseen * errors[side];
    }
    add_scaled(state, sw_sample_mask(sample, pair), share, estimates, share * sqrt(unseen), errors);
    if (fitted)
        add_correction(state, pair, share * unseen, errors);
}

static shapwise_status add_errors(proxy *state, shapwise_error *error)
{
    const sw_sample *sample = state->sample;
    shapwise_status status = SHAPWISE_OK;

    for (size_t first = 0; status == SHAPWISE_OK && first < sample->count; first += CHUNK_PAIRS) {
        const size_t count = sw_min_size(CHUNK_PAIRS, sample->count - first);

        status = sw_surrogate_score(&state->surrogate, sample->job, sw_sample_mask(sample, first),
                                    count, state->worths, error);
        for (size_t k = 0; status == SHAPWISE_OK && k < count; k++) {
            add_error(state, first + k, state->worths + 2 * k);
            status = sw_job_heed(sample->job, k, error);
        }
    }
    return status;
}

static double fitted_share(const proxy *state)
{
    return (double)state->surrogate.n_fitted / (double)state->sample->count;
}

/* The indices besides the Shapley value keep their whole corrections, and so their sums agree. */
static void allow_for_shared_fit(const proxy *state)
{
    for (size_t p = 0; p < state->tally.n_parts; p++) {
        const sw_tally_part *part = &state->tally.parts[p];

        if (part->index == &sw_shapley_value)
            continue;
        for (size_t i = 0; i < sw_index_length(part->index, state->tally.n_players); i++)
            sw_figure_scale_variance(&part->figures[i],
                                     1 + SW_SHARED_FIT_VARIANCE * fitted_share(state));
    }
}

/* The tally spreads the errors evenly over the players, but where worths saturate, a fit errs most
 * along those who matter. The power is fitted to recorded games, so that large and small values are
 * covered alike. */
static void apportion_errors(const proxy *state, sw_figure *values)
{
    const size_t n = state->sample->job->n_players;
    const double power = state->surrogate.warp.log_odds ? fitted_share(state) / 4 : 0;

    for (size_t i = 0; i < n; i++)
        sw_figure_scale_variance(&values[i], pow((double)n * state->surrogate.relevance[i], power));
}

/* Whether the additive game leaves nothing of the odd part, as when players interact only in pairs.
 * Its terms are then the Shapley values, which a surrogate could only blur. */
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
                                       sw_figure *figures, sw_arena *arena, shapwise_error *error)
{
    const sw_job *job = additive->sample->job;
    const size_t offset = sw_job_offset(job, 0, channel);
    proxy state = {.sample = additive->sample,
                   .channel = channel,
                   .terms = sw_arena_alloc(arena, job->n_players, sizeof(double)),
                   .corrections = sw_arena_alloc(arena, job->n_players, sizeof(double)),
                   .tally = sw_tally_open(job, channel, 0, figures, arena),
                   .masks = sw_arena_alloc(arena, CHUNK_PAIRS, job->n_players),
                   .worths = sw_arena_alloc(arena, CHUNK_PAIRS, 2 * sizeof(double))};
    shapwise_status status;

    if (arena->failed)
        return sw_no_memory(error);
    sw_least_squares_solve(additive, sw_least_squares_load(additive, channel), state.terms);
    if (!sw_job_pairs(job) && fits_exactly(additive, state.terms))
        return sw_least_squares_report(additive, state.terms, figures + offset, error);
    if ((status = sw_surrogate_fit(additive, channel, arena, &state.surrogate, error)) ||
        (status = add_surrogate(&state, arena, error)) || (status = add_errors(&state, error)))
        return status;
    sw_tally_close(&state.tally, state.terms);
    if (!job->noisy)
        allow_for_shared_fit(&state);
    if (offset != SIZE_MAX && !job->noisy) {
        sw_garrote(figures + offset, state.corrections, job->n_players, fitted_share(&state));
        apportion_errors(&state, figures + offset);
    }
    return SHAPWISE_OK;
}

static shapwise_status analyse(const sw_sample *sample, sw_figure *figures, shapwise_error *error)
{
    sw_arena shared = {0};
    sw_least_squares additive;
    shapwise_status status = sw_least_squares_open(sample, &shared, &additive, error);

    for (size_t c = 0; status == SHAPWISE_OK && c < sample->job->n_channels; c++) {
        sw_arena arena = {0};

        status = analyse_channel(&additive, c, figures, &arena, error);
        sw_arena_free(&arena);
    }
    sw_arena_free(&shared);
    return status;
}

static shapwise_status run(sw_job *job, sw_figures *figures, shapwise_error *error)
{
    static const sw_sampler sampler = {.stratified = true, .analyse = analyse};

    if (sw_focused_proxy_suits(job, job->budget))
        return sw_focused_proxy_run(job, figures, error);
    return sw_sample_run(job, &sampler, figures, error);
}

const sw_estimator sw_proxy_estimator = {.name = "proxy",
                                         .enumerates = true,
                                         .shapley_pairs = true,
                                         .asymmetric_pairs = true,
                                         .least_calls = sw_sample_least_calls,
                                         .run = run};
