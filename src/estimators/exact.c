/* Enumeration: every coalition, with every draw. */
#include <math.h>
#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "estimators/estimator.h"
#include "estimators/tally.h"

enum { CHUNK_PAIRS = 4096 };

/* Pair p is the coalition whose members are the bits of p, and its complement. */
typedef struct {
    size_t n_players;
    uint64_t first_pair;
} chunk;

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

static uint64_t write_coalition(const void *context, size_t number, uint8_t *mask)
{
    const chunk *pairs = context;
    const uint64_t pair = pairs->first_pair + number / 2, bits = number % 2 ? ~pair : pair;

    for (size_t i = 0; i < pairs->n_players; i++)
        mask[i] = bits >> i & 1;
    return 0;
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

static void clear_nulls(const null_test *test, const sw_tally *tally)
{
    const size_t n = tally->n_players;

    for (size_t i = 0; i < n; i++) {
        for (size_t p = 0; !(test->active >> i & 1) && !test->balances[i] && p < tally->n_parts;
             p++) {
            const sw_tally_part *part = &tally->parts[p];

            if (part->index == &sw_shapley_value)
                part->figures[i].value = 0;
            for (size_t j = 0; part->index == &sw_shapley_interaction && j < n; j++)
                part->figures[i * n + j].value = part->figures[j * n + i].value = 0;
        }
    }
}

typedef struct {
    null_test *nulls; /* by channel */
    const sw_figure *bases;
    sw_tally *tallies; /* by channel */
    double *shares;    /* by size: one over the number of coalitions */
    double *worths;    /* [CHUNK_PAIRS][2][n_channels] */
    uint8_t *mask;
} enumeration;

static enumeration open_enumeration(const sw_job *job, size_t n_pairs, sw_figures *figures,
                                    sw_arena *arena)
{
    const size_t n = job->n_players;
    const enumeration state = {
        .nulls = sw_arena_alloc(arena, job->n_channels, sizeof(null_test)),
        .bases = figures->items,
        .tallies = sw_arena_alloc(arena, job->n_channels, sizeof(sw_tally)),
        .shares = sw_arena_alloc(arena, n + 1, sizeof(double)),
        .worths = sw_arena_alloc(arena, 2 * n_pairs, job->n_channels * sizeof(double)),
        .mask = sw_arena_alloc(arena, n, 1)};

    for (size_t c = 0; !arena->failed && c < job->n_channels; c++)
        state.tallies[c] = sw_tally_open(job, c, 0, figures->items, arena);
    for (size_t size = 0; !arena->failed && size <= n; size++)
        state.shares[size] = 1 / sw_binomial(n, size);
    return state;
}

/* No index changes when a constant leaves the game, and without the prediction less cancels. */
static void add_chunk(const sw_job *job, const enumeration *state, const chunk *pairs, size_t count)
{
    for (size_t p = 0; p < count; p++) {
        const double share = state->shares[__builtin_popcountll(pairs->first_pair + p)];
        const double *own = state->worths + 2 * p * job->n_channels, *other = own + job->n_channels;

        write_coalition(pairs, 2 * p, state->mask);
        for (size_t c = 0; c < job->n_channels; c++) {
            const double worths[2] = {share * (own[c] - job->predictions[c]),
                                      share * (other[c] - job->predictions[c])};

            sw_tally_add(&state->tallies[c], state->mask, worths, NULL);
            test_nulls(&state->nulls[c], job->n_players, pairs->first_pair + p, own[c],
                       state->bases[c].value);
            test_nulls(&state->nulls[c], job->n_players, ~(pairs->first_pair + p), other[c],
                       state->bases[c].value);
        }
    }
}

static shapwise_status enumerate(sw_job *job, const enumeration *state, uint64_t n_pairs,
                                 sw_figures *figures, shapwise_error *error)
{
    chunk pairs = {.n_players = job->n_players};
    shapwise_status status = sw_job_score_nobody(job, 0, 1, state->worths, error);

    for (size_t c = 0; status == SHAPWISE_OK && c < job->n_channels; c++) {
        figures->items[c].value = state->worths[c];
        sw_tally_add(&state->tallies[c], NULL,
                     (const double[2]){state->worths[c] - job->predictions[c], 0}, NULL);
        test_nulls(&state->nulls[c], job->n_players, 0, state->worths[c], state->worths[c]);
        test_nulls(&state->nulls[c], job->n_players, UINT64_MAX, job->predictions[c],
                   state->worths[c]);
    }
    for (pairs.first_pair = 1; status == SHAPWISE_OK && pairs.first_pair < n_pairs;
         pairs.first_pair += CHUNK_PAIRS) {
        const size_t count = sw_min_size(CHUNK_PAIRS, n_pairs - pairs.first_pair);

        status = sw_job_score(job, 2 * count, write_coalition, &pairs, state->worths, error);
        if (status == SHAPWISE_OK)
            add_chunk(job, state, &pairs, count);
    }
    for (size_t c = 0; c < job->n_channels; c++) {
        sw_tally_close(&state->tallies[c], NULL);
        clear_nulls(&state->nulls[c], &state->tallies[c]);
    }
    return status;
}

static shapwise_status run(sw_job *job, sw_figures *figures, shapwise_error *error)
{
    figures->exact = true;
    figures->degrees = INFINITY;
    if (job->n_players == 0) {
        for (size_t c = 0; c < job->n_channels; c++)
            figures->items[c].value = job->predictions[c];
        return SHAPWISE_OK;
    }
    job->draws = job->game->n_draws;
    job->group = job->draws ? job->draws : 1;
    job->noisy = false;

    const uint64_t n_pairs = (uint64_t)1 << (job->n_players - 1);
    sw_arena arena = {0};
    const enumeration state =
        open_enumeration(job, sw_min_size(n_pairs, CHUNK_PAIRS), figures, &arena);
    const shapwise_status status =
        arena.failed ? sw_no_memory(error) : enumerate(job, &state, n_pairs, figures, error);

    sw_arena_free(&arena);
    return status;
}

const sw_estimator sw_exact_estimator = {.name = "exact",
                                         .enumerates = true,
                                         .shapley_pairs = true,
                                         .asymmetric_pairs = true,
                                         .least_calls = least_calls,
                                         .run = run};
