/* A sample of coalitions, each with its complement, and the loop that grows it until the budget is
 * spent or the goal is met. In a game with draws, each pair has draws of its own. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "estimators/regression/regression.h"

/* A sample is kept whole, so a budget beyond this is spent in rounds, whose results are pooled. */
enum { ROUND_BYTES = 16 << 20 };

enum { PAIRS_PER_BASE_DRAW = 4, FIRST_LOOK_PAIRS_PER_PLAYER = 4, FIRST_LOOK_PAIRS = 32 };

typedef struct {
    sw_job *job;
    const sw_sampler *sampler;
    sw_sample sample;
    size_t capacity;
    sw_random random;
    double *base_batch; /* [base_count(capacity)][n_channels] */

    sw_statistic *latest;  /* this round's statistics */
    sw_statistic *earlier; /* the sum of the earlier rounds', each times its pairs */
    uint64_t earlier_pairs;
} sampling;

/* Interactions rest most on the single players' worths, so those come first. */
static uint64_t leading_singles(const sw_job *job)
{
    return sw_job_pairs(job) ? job->n_players * (job->noisy ? 3 : 1) : 0;
}

/* A regression's error spikes where the pairs about equal the players. */
static uint64_t least_pairs(const sw_job *job)
{
    return leading_singles(job) + sw_max_size(2 * job->n_players, 6);
}

/* How often the empty coalition is scored: once, or for each draw if those are few. */
static uint64_t base_count(const sw_job *job, uint64_t pairs)
{
    if (!job->noisy)
        return 1;
    return sw_min_size(sw_pieces(pairs, PAIRS_PER_BASE_DRAW),
                       job->group == 1 ? job->game->n_draws : UINT64_MAX);
}

static uint64_t round_calls(const sw_job *job, uint64_t pairs)
{
    return job->group * (2 * pairs + base_count(job, pairs));
}

uint64_t sw_sample_least_calls(const sw_job *job)
{
    return 1 + round_calls(job, least_pairs(job));
}

/* The most pairs, up to `limit`, that the rest of the budget buys. */
static size_t affordable_pairs(const sw_job *job, size_t limit)
{
    size_t low = 0, high = limit;

    while (low < high) {
        const size_t middle = high - (high - low) / 2;

        if (round_calls(job, middle) <= job->budget - job->calls)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

static double distinct_pairs(const sampling *state)
{
    return state->sample.strata.repeats ? INFINITY : exp2((double)state->job->n_players - 1) - 1;
}

/* The smaller of s and n - s, for s drawn in proportion to 1/s + 1/(n - s). */
static size_t kernel_size(sw_random *random, size_t n)
{
    for (;;) {
        const size_t size = 1 + sw_random_below(random, n - 1);

        if (sw_random_uniform(random) * (double)size < 1)
            return sw_min_size(size, n - size);
    }
}

static void add_pair(sampling *state)
{
    sw_sample *sample = &state->sample;
    const size_t n = state->job->n_players;
    uint8_t *mask = sample->masks + sample->count * n;
    size_t size;

    if (state->sampler->stratified) {
        size =
            sample->count < leading_singles(state->job) ? 1 : sw_strata_neediest(&sample->strata);
        sw_strata_member(&sample->strata, size, (uint64_t)sample->strata.taken[size]++, mask);
    } else {
        size = kernel_size(&state->random, n);
        sw_random_subset(&state->random, n, size, mask);
    }
    sample->sizes[sample->count++] = size;
}

static bool grow_bases(sampling *state)
{
    sw_job *job = state->job;
    const size_t wanted = base_count(job, state->sample.count),
                 had = (size_t)state->sample.bases[0].count;

    /* Where they go through all draws, they start at the start of an order. */
    const uint64_t start = wanted == job->game->n_draws ? 0 : state->earlier_pairs;

    if (!sw_job_score_list(job, (sw_mask_list){.first_slot = start + had}, wanted - had,
                           state->base_batch))
        return false;
    for (size_t c = 0; c < job->n_channels; c++)
        for (size_t i = 0; i < wanted - had; i++)
            sw_moments_add(&state->sample.bases[c], state->base_batch[i * job->n_channels + c]);
    return true;
}

static bool grow(sampling *state, size_t pairs)
{
    sw_sample *sample = &state->sample;
    sw_job *job = state->job;
    const size_t had = sample->count;
    const sw_mask_list fresh = {sw_sample_mask(sample, had), true, state->earlier_pairs + had};

    while (sample->count < pairs)
        add_pair(state);
    job->draws = job->noisy ? (state->earlier_pairs + pairs) * job->group : job->game->n_draws;
    return sw_job_score_list(job, fresh, 2 * (pairs - had),
                             sample->worths + 2 * had * job->n_channels) &&
           grow_bases(state);
}

/* Each statistic holds the base with a weight of its own, and so a part of its error. */
static void add_base(const sampling *state, size_t channel)
{
    const sw_job *job = state->job;
    const sw_moments *base = &state->sample.bases[channel];
    const double unseen = job->group == 1 ? 1 - base->count / (double)job->game->n_draws : 1;

    state->latest[channel].value = base->mean;
    if (!job->noisy)
        return;

    const double variance = unseen * pow(sw_moments_se(base), 2);
    const sw_statistic noise = {0, variance, 3 * variance * variance / (base->count - 1)};

    for (size_t p = 0; p < job->n_parts; p++) {
        const sw_index *index = job->parts[p].index;
        const size_t offset = sw_job_offset(job, p, channel);
        const double weight = index->weights(job->n_players, 0).at[0][0];

        for (size_t i = 0; offset != SIZE_MAX && i < sw_index_length(index, job->n_players); i++)
            sw_statistic_add(&state->latest[offset + i], weight, &noise);
    }
}

/* Analyses this round's sample, and pools the result with the earlier rounds'. */
static bool analyse(const sampling *state)
{
    sw_job *job = state->job;
    const double pairs = (double)state->sample.count, total = pairs + (double)state->earlier_pairs;
    sw_least_squares fit = {.sample = &state->sample};
    sw_arena shared = {0}, own = {0};

    memset(state->latest, 0, job->n_statistics * sizeof *state->latest);
    if (!state->sampler->unfitted)
        sw_least_squares_open(&fit, &shared);
    for (size_t c = 0; job->status == SHAPWISE_OK && c < job->n_channels; c++) {
        state->sampler->analyse(&fit, c, state->latest, &own);
        add_base(state, c);
        sw_arena_free(&own);
    }
    sw_arena_free(&shared);
    for (size_t i = 0; i < job->n_statistics; i++) {
        job->statistics[i] = (sw_statistic){0};
        sw_statistic_add(&job->statistics[i], 1 / total, &state->earlier[i]);
        sw_statistic_add(&job->statistics[i], pairs / total, &state->latest[i]);
    }
    sw_job_use_bases(job);
    job->degrees = total - (double)job->n_players + 1;
    job->exact = pairs == distinct_pairs(state);
    return job->status == SHAPWISE_OK;
}

static void start_round(sampling *state)
{
    sw_sample *sample = &state->sample;
    const sw_job *job = state->job;

    for (size_t i = 0; i < job->n_statistics; i++)
        sw_statistic_add(&state->earlier[i], (double)sample->count, &state->latest[i]);
    state->earlier_pairs += sample->count;
    sample->count = 0;
    sample->strata.seed = sw_job_seed(job, "strata", state->earlier_pairs);
    state->random = (sw_random){sample->strata.seed};
    memset(sample->strata.taken, 0, (job->n_players / 2 + 1) * sizeof *sample->strata.taken);
    memset(state->sample.bases, 0, job->n_channels * sizeof *state->sample.bases);
}

static void run_rounds(sampling *state)
{
    sw_job *job = state->job;
    const bool by_rule = !sw_may_stop(job->request) && state->sampler->stopping_rule;
    const bool may_stop = by_rule || sw_may_stop(job->request);
    const size_t first_look =
        leading_singles(job) +
        sw_max_size(FIRST_LOOK_PAIRS, FIRST_LOOK_PAIRS_PER_PLAYER * job->n_players);
    size_t most = state->capacity, pairs = may_stop ? sw_min_size(first_look, most) : most;

    start_round(state);
    while (grow(state, pairs) && analyse(state)) {
        const double excess = (by_rule ? state->sampler->stopping_rule : sw_job_excess)(job);

        job->unfinished = may_stop && excess >= 1 && !job->exact;
        if (excess < 1 || job->exact)
            return;
        if (pairs < most) {
            pairs = sw_min_size(sw_next_look(pairs, excess), most);
            continue;
        }
        pairs = most = affordable_pairs(job, state->capacity);
        if (pairs < least_pairs(job))
            return;
        start_round(state);
    }
}

void sw_sample_run(sw_job *job, sw_arena *arena)
{
    const size_t n = job->n_players, worths_size = job->n_channels * sizeof(double);
    const size_t fitting = ROUND_BYTES / (n + sizeof(size_t) + 2 * worths_size);
    sampling state = {.job = job, .sampler = job->estimator->sampler, .sample.job = job};
    sw_sample *sample = &state.sample;

    sample->strata = sw_strata_open(n, 0, job->noisy || !state.sampler->stratified, arena);
    state.capacity = affordable_pairs(job, sw_max_size(fitting, 4 * least_pairs(job)));
    state.capacity = (size_t)fmin((double)state.capacity, distinct_pairs(&state));
    sample->masks = sw_arena_alloc(arena, state.capacity, n);
    sample->sizes = sw_arena_alloc(arena, state.capacity, sizeof *sample->sizes);
    sample->worths = sw_arena_alloc(arena, state.capacity, 2 * worths_size);
    sample->bases = sw_arena_alloc(arena, job->n_channels, sizeof *sample->bases);
    state.base_batch = sw_arena_alloc(arena, base_count(job, state.capacity), worths_size);
    state.latest = sw_arena_alloc(arena, job->n_statistics, sizeof *state.latest);
    state.earlier = sw_arena_alloc(arena, job->n_statistics, sizeof *state.earlier);
    if (sw_job_check(job, arena))
        run_rounds(&state);
}
