/* Enumeration: the definition itself, over every coalition with every draw. Pair p is the coalition
 * whose members are the bits of p, and its complement. */
#include <math.h>
#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "estimators/estimator.h"

enum { CHUNK_PAIRS = 4096 };

static uint64_t least_calls(const sw_job *job)
{
    const uint64_t draws = job->game->n_draws ? job->game->n_draws : 1;
    uint64_t calls;

    if (job->n_players >= 63 ||
        __builtin_mul_overflow(((uint64_t)1 << job->n_players) - 1, draws, &calls) ||
        calls == UINT64_MAX)
        return UINT64_MAX;
    return calls + 1;
}

/* A null player changes no worth, but sums in floating point would leave it about 1e-17. To know it
 * without keeping the worths, each v(S + i) is hashed with S and added, and each v(S) taken away.
 */
typedef struct {
    uint64_t active; /* a bit for each player who is known to change a worth, and needs no hashes */
    uint64_t balances[64];
} null_test;

static void test_nulls(null_test *test, size_t n, uint64_t coalition, double worth, double base)
{
    const uint64_t all = ((uint64_t)1 << n) - 1;
    uint64_t bits;

    coalition &= all;
    if (worth != base && (coalition & (coalition - 1)) == 0)
        test->active |= coalition;
    memcpy(&bits, &(double){worth + 0.0}, sizeof bits); /* -0 becomes 0 */
    for (uint64_t open = all & ~test->active; open; open &= open - 1) {
        const uint64_t player = open & -open, hash = sw_mix(sw_mix(coalition & ~player) ^ bits);

        test->balances[__builtin_ctzll(open)] += coalition & player ? hash : -hash;
    }
}

static void clear_nulls(const null_test *test, const sw_sums *sums)
{
    const size_t n = sums->n_players;

    for (size_t i = 0; i < n; i++) {
        for (size_t p = 0; !(test->active >> i & 1) && !test->balances[i] && p < sums->n_parts;
             p++) {
            const sw_part_sums *part = &sums->parts[p];

            if (part->index == &sw_shapley_value)
                part->statistics[i].value = 0;
            for (size_t j = 0; part->index == &sw_shapley_interaction && j < n; j++)
                part->statistics[i * n + j].value = part->statistics[j * n + i].value = 0;
        }
    }
}

typedef struct {
    sw_job *job;
    sw_sums *sums;    /* by channel */
    null_test *nulls; /* by channel */
    double *shares;   /* by size: one over the number of coalitions */
    uint8_t *masks;   /* [CHUNK_PAIRS][n_players] */
    double *worths;   /* [CHUNK_PAIRS][2][n_channels] */
} enumeration;

/* No index changes when a constant leaves the game, and without the prediction less cancels. */
static void add_pair(const enumeration *state, uint64_t pair, const uint8_t *mask,
                     const double *own, const double *other)
{
    const sw_job *job = state->job;
    const double share = state->shares[__builtin_popcountll(pair)];

    for (size_t c = 0; c < job->n_channels; c++) {
        const double worths[2] = {own[c] - job->predictions[c], other[c] - job->predictions[c]};

        sw_sums_add(&state->sums[c], mask, share, worths, 0, worths);
        test_nulls(&state->nulls[c], job->n_players, pair, own[c], job->statistics[c].value);
        test_nulls(&state->nulls[c], job->n_players, ~pair, other[c], job->statistics[c].value);
    }
}

static void enumerate(const enumeration *state, uint64_t n_pairs)
{
    sw_job *job = state->job;
    const size_t n = job->n_players, width = job->n_channels;

    if (!sw_job_score_list(job, (sw_mask_list){0}, 1, state->worths))
        return;
    for (size_t c = 0; c < width; c++)
        job->statistics[c].value = state->worths[c];
    add_pair(state, 0, state->masks, state->worths, job->predictions);
    for (uint64_t first = 1; first < n_pairs; first += CHUNK_PAIRS) {
        const size_t count = sw_min_size(CHUNK_PAIRS, n_pairs - first);

        for (size_t p = 0; p < count; p++)
            for (size_t i = 0; i < n; i++)
                state->masks[p * n + i] = (first + p) >> i & 1;
        if (!sw_job_score_list(job, (sw_mask_list){state->masks, .paired = true}, 2 * count,
                               state->worths))
            return;
        for (size_t p = 0; p < count; p++)
            add_pair(state, first + p, state->masks + p * n, state->worths + 2 * p * width,
                     state->worths + (2 * p + 1) * width);
    }
    for (size_t c = 0; c < width; c++) {
        sw_sums_close(&state->sums[c], NULL);
        clear_nulls(&state->nulls[c], &state->sums[c]);
    }
}

static void run(sw_job *job, sw_arena *arena)
{
    job->exact = true;
    job->degrees = INFINITY;
    if (job->n_players == 0) {
        for (size_t c = 0; c < job->n_channels; c++)
            job->statistics[c].value = job->predictions[c];
        return;
    }
    job->draws = job->game->n_draws;
    job->group = job->draws ? job->draws : 1;
    job->noisy = false;

    const size_t n = job->n_players;
    const uint64_t n_pairs = (uint64_t)1 << (n - 1), chunk = sw_min_size(n_pairs, CHUNK_PAIRS);
    const enumeration state = {
        .job = job,
        .sums = sw_arena_alloc(arena, job->n_channels, sizeof(sw_sums)),
        .nulls = sw_arena_alloc(arena, job->n_channels, sizeof(null_test)),
        .shares = sw_arena_alloc(arena, n + 1, sizeof(double)),
        .masks = sw_arena_alloc(arena, chunk, n),
        .worths = sw_arena_alloc(arena, 2 * chunk, job->n_channels * sizeof(double))};

    for (size_t c = 0; !arena->failed && c < job->n_channels; c++)
        state.sums[c] = sw_sums_open(job, c, 0, job->statistics, arena);
    for (size_t size = 0; !arena->failed && size <= n; size++)
        state.shares[size] = 1 / sw_binomial(n, size);
    if (sw_job_check(job, arena))
        enumerate(&state, n_pairs);
}

const sw_estimator sw_exact_estimator = {.name = "exact",
                                         .enumerates = true,
                                         .shapley_pairs = true,
                                         .asymmetric_pairs = true,
                                         .least_calls = least_calls,
                                         .run = run};
