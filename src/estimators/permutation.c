/* Monte Carlo over orders (Castro, Gómez and Tejada, "Polynomial Calculation of the Shapley Value
 * Based on Sampling", 2009).
 *
 * One observation is a walk that adds the players one by one, all with one draw, which gives each a
 * gain. The reverse walk may follow. For the Shapley interaction index, each coalition on the way
 * is also scored with each player flipped. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "estimators/estimator.h"

/* ---- One walk ---- */

typedef struct {
    const sw_job *job;
    bool reversed;      /* also walk back; never with pairs */
    const double *base; /* [n_channels]: the empty coalition's worth, unless it is noisy */
} walk_plan;

/* The coalitions are, in this order: the empty one, if it is noisy; the order's first 1 .. n - 1
 * players; then either their complements or, for each rank, the n - 1 prefixes that flipping that
 * player takes off the walk. */

static size_t forward_length(const walk_plan *walk)
{
    return walk->job->noisy + walk->job->n_players - 1;
}

/* How many coalitions an observation scores. Requires a player. */
static size_t walk_length(const walk_plan *walk)
{
    const size_t n = walk->job->n_players;

    return forward_length(walk) + (n - 1) * (sw_job_pairs(walk->job) ? n : walk->reversed);
}

/* Writes one of them. `ranks` holds each player's place in the order. */
static void walk_coalition(const walk_plan *walk, const size_t *ranks, size_t number, uint8_t *mask)
{
    const size_t n = walk->job->n_players, further = number - forward_length(walk);
    const bool forward = number < forward_length(walk), complement = !forward && walk->reversed;
    size_t size = forward ? number + !walk->job->noisy : further + 1, flipped = SIZE_MAX;

    if (!forward && !complement) {
        flipped = further / (n - 1);
        size = further % (n - 1) + (further % (n - 1) >= flipped ? 2 : 0);
    }
    for (size_t i = 0; i < n; i++)
        mask[i] = (ranks[i] < size) ^ complement ^ (ranks[i] == flipped);
}

typedef struct {
    const walk_plan *walk;
    const double *worths;
    size_t channel;
} view;

static double worth_at(const view *seen, size_t number)
{
    return seen->worths[number * seen->walk->job->n_channels + seen->channel];
}

static double prefix_worth(const view *seen, size_t size)
{
    const sw_job *job = seen->walk->job;

    if (size == job->n_players)
        return job->predictions[seen->channel];
    return size == 0 && !job->noisy ? seen->walk->base[seen->channel]
                                    : worth_at(seen, size - !job->noisy);
}

static double complement_worth(const view *seen, size_t size)
{
    const size_t n = seen->walk->job->n_players;

    return size == 0 || size == n ? prefix_worth(seen, n - size)
                                  : worth_at(seen, forward_length(seen->walk) + size - 1);
}

/* What the player of this rank adds to the others among the order's first `size`. */
static inline double gain(const view *seen, size_t rank, size_t size)
{
    const size_t first = forward_length(seen->walk) + rank * (seen->walk->job->n_players - 1);

    if (size < rank)
        return worth_at(seen, first + size) - prefix_worth(seen, size);
    if (size > rank + 1)
        return prefix_worth(seen, size) - worth_at(seen, first + size - 2);
    return prefix_worth(seen, rank + 1) - prefix_worth(seen, rank);
}

static void observe_players(const view *seen, const size_t *ranks, double *values)
{
    for (size_t i = 0; i < seen->walk->job->n_players; i++) {
        values[i] = gain(seen, ranks[i], ranks[i]);
        if (seen->walk->reversed)
            values[i] = (values[i] + complement_worth(seen, ranks[i]) -
                         complement_worth(seen, ranks[i] + 1)) /
                        2;
    }
}

/* The others who precede one player of a pair come with just the weights that the index asks for.
 */
static void observe_pairs(const view *seen, const size_t *ranks, double *values)
{
    const size_t n = seen->walk->job->n_players;

    for (size_t i = 0; i < n; i++) {
        for (size_t j = i + 1; j < n; j++) {
            const size_t a = ranks[i], b = ranks[j];

            values[i * n + j] = values[j * n + i] = (gain(seen, a, b + 1) - gain(seen, a, b) +
                                                     gain(seen, b, a + 1) - gain(seen, b, a)) /
                                                    2;
        }
    }
}

/* From worths[length][n_channels], writes a value for each of the job's statistics.
 * A walk serves the asymmetric index's parts only for a lone player, whose gain is all there is. */
static void observe_walk(const walk_plan *walk, const size_t *ranks, const double *worths,
                         double *values)
{
    const sw_job *job = walk->job;

    for (size_t c = 0; c < job->n_channels; c++) {
        const view seen = {walk, worths, c};

        values[c] = prefix_worth(&seen, 0);
        for (size_t p = 0; p < job->n_parts; p++) {
            const size_t offset = sw_job_offset(job, p, c);

            if (offset != SIZE_MAX && job->parts[p].index->of_pairs)
                observe_pairs(&seen, ranks, values + offset);
            else if (offset != SIZE_MAX && job->parts[p].index->attributes)
                observe_players(&seen, ranks, values + offset);
        }
    }
}

/* ---- The mean of the observations, and its error ----
 *
 * Few draws are used evenly. Then the differences between them cancel, in part or whole, and what
 * remains is the spread of one draw's observations. So some draws get their second observation
 * early, to measure it: two-stage sampling (Cochran, "Sampling Techniques", chapter 10). */

/* The sums of the first four powers of the values' distance from the first value. */
typedef struct {
    double origin, sums[4];
} power_sums;

typedef struct {
    size_t width;
    uint64_t count;
    uint64_t n_draws;    /* 0 if observations count as independent */
    power_sums *powers;  /* [width], if they do */
    sw_moments *by_draw; /* otherwise [slot][width] */
} observation_set;

enum {
    /* Using less than one in so many draws, ignoring that they are finite widens an interval by
     * under 7%. */
    NEGLIGIBLE_PART = 8,

    /* In the first pass, the last draw of each run of so many comes twice. */
    RUN = 3,

    /* Once every draw is used, the error rests on the repeats alone, which may be skewed. */
    FEWEST_REPEATS = 16,

    /* Beyond this, draws are still used evenly, but the intervals take no credit for it. */
    MOST_MOMENTS = 1 << 22
};

/* `most` is the most observations that will come. Check the arena. */
static observation_set open_observations(size_t width, uint64_t most, uint64_t n_draws,
                                         sw_arena *arena)
{
    observation_set observations = {.width = width};

    /* With fewer observations, none might be a second one. */
    if (n_draws > 1 && most > n_draws / NEGLIGIBLE_PART && most > sw_min_size(n_draws, RUN) &&
        sw_min_size(most, n_draws) <= MOST_MOMENTS / width) {
        observations.n_draws = n_draws;
        observations.by_draw =
            sw_arena_alloc(arena, sw_min_size(most, n_draws), width * sizeof(sw_moments));
    } else {
        observations.powers = sw_arena_alloc(arena, width, sizeof(power_sums));
    }
    return observations;
}

static uint64_t draws_reached(uint64_t count)
{
    return count - count / (RUN + 1);
}

/* Whether so many observations use every draw, and repeat enough of them for a steady error. */
static bool covers_draws(uint64_t count, uint64_t n_draws)
{
    return count >= FEWEST_REPEATS && count - FEWEST_REPEATS >= n_draws &&
           draws_reached(count) >= n_draws;
}

/* The slot that observation `number` must use.
 * The second pass skips the draws that came twice in the first. Later passes are plain. */
static uint64_t slot_of(const observation_set *observations, uint64_t number)
{
    const uint64_t n_draws = observations->n_draws, first_pass = n_draws + n_draws / RUN;

    if (n_draws == 0)
        return number;
    if (number < first_pass)
        return number / (RUN + 1) * RUN + sw_min_size(number % (RUN + 1), RUN - 1);
    if (number < 2 * n_draws)
        return (number - first_pass) / (RUN - 1) * RUN + (number - first_pass) % (RUN - 1);
    return number % n_draws;
}

static void add_powers(power_sums *powers, bool first, double value)
{
    if (first)
        powers->origin = value;

    const double step = value - powers->origin;

    powers->sums[0] += step;
    powers->sums[1] += step * step;
    powers->sums[2] += step * step * step;
    powers->sums[3] += step * step * step * step;
}

static void add_observation(observation_set *observations, const double *values)
{
    const uint64_t slot = slot_of(observations, observations->count);

    for (size_t i = 0; i < observations->width; i++) {
        if (observations->n_draws)
            sw_moments_add(&observations->by_draw[slot * observations->width + i], values[i]);
        else
            add_powers(&observations->powers[i], observations->count == 0, values[i]);
    }
    observations->count++;
}

static sw_statistic mean_of(const power_sums *powers, double count)
{
    const double *sums = powers->sums, mean = sums[0] / count, scale = 1 / (count * (count - 1));
    const double squares = sums[1] - mean * sums[0];
    const double fourths =
        sums[3] - mean * (4 * sums[2] - mean * (6 * sums[1] - 3 * mean * sums[0]));

    return (sw_statistic){powers->origin + mean, scale * squares, scale * scale * fourths};
}

/* The error that a draw's mean has on average. Draws seen once borrow the spread of the others. */
static sw_statistic error_within(const sw_moments *draws, size_t used, size_t stride)
{
    double repeated = 0;
    sw_statistic within = {0};

    for (size_t d = 0; d < used; d++)
        repeated += draws[d * stride].count > 1;
    for (size_t d = 0; d < used; d++) {
        const sw_moments *draw = &draws[d * stride];

        if (draw->count < 2)
            continue;

        const double weight =
            (1 / draw->count + ((double)used - repeated) / repeated) / (double)used;
        const double term = weight * draw->squares / (draw->count - 1);

        within.variance += term;
        within.fourth += term * term * 3 / (draw->count + 1);
    }
    return within;
}

static sw_statistic two_stage_mean(const observation_set *observations, size_t statistic,
                                   size_t used)
{
    const sw_moments *draws = observations->by_draw + statistic;
    const double covered = (double)used / (double)observations->n_draws;
    const sw_statistic within = error_within(draws, used, observations->width);
    power_sums means = {0};
    sw_statistic total = {0};

    for (size_t d = 0; d < used; d++)
        add_powers(&means, d == 0, draws[d * observations->width].mean);

    const sw_statistic between = mean_of(&means, (double)used);

    sw_statistic_add(&total, sqrt(1 - covered), &between);
    sw_statistic_add(&total, sqrt(covered / (double)used), &within);
    total.value = between.value;
    return total;
}

/* Requires two observations. */
static void report_observations(const observation_set *observations, sw_job *job)
{
    const uint64_t count = observations->count, n_draws = observations->n_draws;
    const uint64_t used = sw_min_size(draws_reached(count), n_draws);

    for (size_t i = 0; i < observations->width; i++)
        job->statistics[i] = n_draws ? two_stage_mean(observations, i, used)
                                     : mean_of(&observations->powers[i], (double)count);
    job->degrees = (double)(n_draws && used == n_draws ? count - used : count - 1);
}

/* ---- The estimator ---- */

enum { CHUNK_COALITIONS = 8192, FIRST_LOOK = 32 };

/* A game that scores whole walks takes many at once, so its chunks are larger. */
enum { CHUNK_WALKS = 1280, MOST_CHUNK_STEPS = 1 << 21 };

/* So many observations give the errors' correlations to about 0.06. */
enum { MOST_KEPT = 256, MOST_KEPT_NUMBERS = 1 << 20 };

typedef struct {
    sw_job *job;
    walk_plan walk;
    size_t length; /* the coalitions of one observation */
    observation_set observations;

    size_t capacity; /* the observations of one chunk */
    size_t *ranks;   /* [capacity][n_players] */
    double *worths;  /* [capacity][length][n_channels] */
    double *values;  /* [n_statistics] */

    /* The first observations' bases and Shapley values, and room for one more. */
    size_t n_kept, kept_width;
    double *kept;
} walker;

/* The calls for the full coalition and, if it is not noisy, the empty one. */
static uint64_t end_calls(const sw_job *job)
{
    return 1 + (job->noisy ? 0 : job->group);
}

static uint64_t walk_calls(const sw_job *job)
{
    return job->group * walk_length(&(walk_plan){.job = job});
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
           (!job->noisy || covers_draws(affordable_walks(job) / 2, job->game->n_draws));
}

static uint64_t write_step(const sw_job *job, const void *context, size_t number, uint8_t *mask)
{
    const walker *state = context;
    const size_t observation = number / state->length;

    walk_coalition(&state->walk, state->ranks + observation * job->n_players,
                   number % state->length, mask);
    return slot_of(&state->observations, state->observations.count + observation);
}

static bool takes_whole_walks(const sw_job *job)
{
    return job->game->walk && !sw_job_pairs(job) && job->group == 1;
}

/* Fills the chunk's worths from the game's `walk`. A reverse walk follows its own. */
static bool score_whole_walks(const walker *state, size_t count)
{
    sw_job *job = state->job;
    const size_t n = job->n_players, width = job->n_channels, ways = 1 + state->walk.reversed;
    sw_arena arena = {0};
    size_t *ranks = sw_arena_alloc(&arena, count * ways, n * sizeof *ranks);
    uint64_t *slots = sw_arena_alloc(&arena, count * ways, sizeof *slots);
    double *steps = sw_arena_alloc(&arena, count * ways * (n + 1), width * sizeof *steps);

    for (size_t k = 0; !arena.failed && k < count * ways; k++) {
        const size_t *own = state->ranks + k / ways * n;

        slots[k] = slot_of(&state->observations, state->observations.count + k / ways);
        for (size_t i = 0; i < n; i++)
            ranks[k * n + i] = k % ways ? n - 1 - own[i] : own[i];
    }
    if (sw_job_check(job, &arena))
        sw_job_walk(job, count * ways, ranks, slots, count * state->length, steps);
    for (size_t k = 0; job->status == SHAPWISE_OK && k < count; k++) {
        const size_t forward = forward_length(&state->walk);
        const double *own = steps + k * ways * (n + 1) * width, *end = own + ways * (n + 1) * width;
        double *worths = state->worths + k * state->length * width;

        memcpy(worths, own + !job->noisy * width, forward * width * sizeof *worths);
        for (size_t i = 0; forward + i < state->length; i++)
            memcpy(worths + (forward + i) * width, end - (i + 2) * width, width * sizeof *worths);
    }
    sw_arena_free(&arena);
    return job->status == SHAPWISE_OK;
}

static size_t chunk_size(const walk_plan *walk)
{
    const size_t length = walk_length(walk);

    if (takes_whole_walks(walk->job))
        return sw_min_size(CHUNK_WALKS >> walk->reversed, sw_pieces(MOST_CHUNK_STEPS, length));
    return sw_max_size(1, CHUNK_COALITIONS / length);
}

static bool observe_until(walker *state, uint64_t total)
{
    sw_job *job = state->job;
    const size_t n = job->n_players, stride = state->length * job->n_channels;

    while (state->observations.count < total) {
        const size_t count = sw_min_size(state->capacity, total - state->observations.count);
        sw_random random = {sw_job_seed(job, "orders", state->observations.count)};

        for (size_t k = 0; k < count; k++)
            sw_random_order(&random, n, state->ranks + k * n);
        if (takes_whole_walks(job)
                ? !score_whole_walks(state, count)
                : !sw_job_score(job, count * state->length, write_step, state, state->worths))
            return false;
        for (size_t k = 0; k < count; k++) {
            observe_walk(&state->walk, state->ranks + k * n, state->worths + k * stride,
                         state->values);
            if (state->observations.count < state->n_kept)
                memcpy(state->kept + state->observations.count * state->kept_width, state->values,
                       state->kept_width * sizeof *state->kept);
            add_observation(&state->observations, state->values);
        }
    }
    job->draws = job->noisy ? total * job->group * (1 + state->walk.reversed) : job->game->n_draws;
    return true;
}

/* Once every draw is used, only the spread within a draw is error. */
static void correlate(const walker *state, size_t target)
{
    const sw_job *job = state->job;
    const observation_set *seen = &state->observations;
    const size_t first = sw_job_offset(job, 0, target);
    const bool within = seen->n_draws && draws_reached(seen->count) >= seen->n_draws;
    double *errors = state->kept + state->n_kept * state->kept_width;

    sw_job_watch(job, target, job->statistics + first);
    for (size_t k = 0; k < sw_min_size(seen->count, state->n_kept); k++) {
        for (size_t i = first; i < first + job->n_players; i++)
            errors[i] = state->kept[k * state->kept_width + i] -
                        (within ? seen->by_draw[slot_of(seen, k) * seen->width + i].mean
                                : job->statistics[i].value);
        sw_job_add_errors(job, target, errors + first, 1);
    }
}

static void run(sw_job *job, sw_arena *arena)
{
    double *base = sw_arena_alloc(arena, job->n_channels, sizeof *base);
    const walk_plan walk = {job, is_antithetic(job), base};
    const size_t length = walk_length(&walk);
    const uint64_t most = affordable_walks(job) / (1 + walk.reversed);
    const size_t capacity = sw_min_size(most, chunk_size(&walk));
    const size_t kept_width = job->n_channels + job->request->n_targets * job->n_players;
    const size_t n_kept = sw_min_size(most, MOST_KEPT);
    walker state = {
        .job = job,
        .walk = walk,
        .length = length,
        .observations = open_observations(job->n_statistics, most,
                                          job->group == 1 ? job->game->n_draws : 0, arena),
        .capacity = capacity,
        .ranks = sw_arena_alloc(arena, capacity, job->n_players * sizeof(size_t)),
        .worths = sw_arena_alloc(arena, capacity * length, job->n_channels * sizeof(double)),
        .values = sw_arena_alloc(arena, job->n_statistics, sizeof(double)),
        .n_kept = n_kept <= MOST_KEPT_NUMBERS / kept_width ? n_kept : 0,
        .kept_width = kept_width};
    const bool may_stop = sw_may_stop(job->request);
    uint64_t total = may_stop ? sw_min_size(FIRST_LOOK, most) : most;

    state.kept = sw_arena_alloc(arena, state.n_kept + 1, kept_width * sizeof(double));
    if (!sw_job_check(job, arena) ||
        (!job->noisy && !sw_job_score_list(job, (sw_mask_list){0}, 1, base)))
        return;
    while (observe_until(&state, total)) {
        report_observations(&state.observations, job);
        for (size_t t = 0; state.n_kept && t < job->request->n_targets; t++)
            correlate(&state, t);
        sw_job_use_bases(job);

        const double excess = sw_job_excess(job);

        job->unfinished = may_stop && excess >= 1;
        if (excess < 1 || total == most)
            break;
        total = sw_min_size(sw_next_look(total, excess), most);
    }
}

const sw_estimator sw_permutation_estimator = {
    .name = "permutation", .shapley_pairs = true, .least_calls = least_calls, .run = run};
