/* The estimator for a game with two sides. It embeds a sample of each side's coalitions, and scores
 * every one of them against every one of the other's.
 *
 * In a random order, the other side's players before one's own are any coalition of a random size.
 * So up to a constant, a side's Shapley values are those of a game of its own: a coalition's mean
 * score over the other side, at the sizes that go with its size. The focused model estimates that
 * game. The constant follows from the side's total, which needs only the mean for each two sizes.
 *
 * Scores that share an embedding are dependent, so errors are counted by draw, as for a two-sample
 * U-statistic: each of a side's draws adds a term to its own players' variances, and one to the
 * other side's. */
#include <math.h>
#include <string.h>

#include "estimators/proxy/proxy.h"

enum {
    FEWEST_PER_PLAYER = 6,
    FIRST_LOOK_PER_PLAYER = 16,
    MOST_A_SIDE = 2048,   /* fits are cubic; a larger budget is spent in rounds */
    MOST_ENUMERATED = 16, /* players a side, whose embeddings are all kept */
    FREE_CALLS_PER_CALL = 256,
    ROWS_A_TASK = 16
};

/* Left-out errors share one fit, so a correction by them varies more than independent ones would.
 * Measured on the cosines of sentences. */
static const double SHARED_FIT = 1.7;

static size_t players_of(const sw_job *job, size_t side)
{
    return side ? job->n_players - job->game->sides.n_first : job->game->sides.n_first;
}

static size_t at_most_all(size_t n_players, size_t count)
{
    return (size_t)fmin(exp2((double)n_players), (double)count);
}

static size_t fewest_of(size_t n_players)
{
    return at_most_all(n_players, FEWEST_PER_PLAYER * n_players);
}

static uint64_t least_calls(const sw_job *job)
{
    return fewest_of(players_of(job, 0)) + fewest_of(players_of(job, 1));
}

static size_t larger_side(const sw_job *job)
{
    return sw_max_size(players_of(job, 0), players_of(job, 1));
}

bool sw_crossing_suits(const sw_job *job)
{
    return job->game->sides.n_first && job->n_parts == 1 && job->n_channels == 1 &&
           fewest_of(larger_side(job)) <= MOST_A_SIDE;
}

uint64_t sw_crossed_enumeration(const sw_job *job)
{
    if (larger_side(job) > MOST_ENUMERATED)
        return UINT64_MAX;
    return ((uint64_t)1 << players_of(job, 0)) + ((uint64_t)1 << players_of(job, 1));
}

/* One side's view of a round. */
typedef struct {
    sw_job *job;
    const sw_side *own, *other;
    bool is_second;
    double *scores; /* [own][other]; NULL if the other side is whole, and so adds no error */
    double *means;  /* [own][other's sizes] */

    /* [own sizes][other's sizes]: the weights of those means in the side's game and its total. */
    double *in_game, *in_total;
} view;

/* A random order is a path through the two sizes, and `chances` follows it. */
static void weigh_sizes(const view *side, double *chances)
{
    const size_t a = side->own->n_players, b = side->other->n_players, width = b + 1;

    chances[0] = 1;
    for (size_t s = 0; s < a; s++) {
        for (size_t t = 0; t <= b; t++) {
            const double joins = chances[t] * (double)(a - s) / (double)(a + b - s - t);

            chances[t + 1] += t < b ? chances[t] - joins : 0;
            chances[t] = joins;
            side->in_total[s * width + t] -= joins;
            side->in_total[(s + 1) * width + t] += joins;
            side->in_game[s * width + t] += joins * (double)s / (double)a;
            side->in_game[(s + 1) * width + t] += joins * (double)(a - s - 1) / (double)a;
        }
    }
}

static shapwise_status score_rows(void *context, size_t task, size_t lane, shapwise_error *error)
{
    const view *side = context;
    const sw_game *game = side->job->game;
    const size_t count = side->other->count, width = game->sides.width;
    const size_t end = sw_min_size((task + 1) * ROWS_A_TASK, side->own->count);
    double *spare = sw_calloc(count, sizeof *spare);

    (void)lane;
    if (!spare)
        return sw_no_memory(error);
    for (size_t p = task * ROWS_A_TASK; p < end; p++) {
        double *row = side->scores ? side->scores + p * count : spare;

        for (size_t q = 0; q < count; q++) {
            const double *two[2] = {side->own->vectors + p * width,
                                    side->other->vectors + q * width};

            row[q] = game->sides.join(game->context, two[side->is_second], two[!side->is_second]);
        }
        sw_side_means(side->other, row, side->means + p * (side->other->n_players + 1));
    }
    sw_free(spare);
    return SHAPWISE_OK;
}

/* Fills worths[own] with each coalition's means, weighted by `weights`, and by_size with theirs. */
static void mix(const view *side, const double *weights, double *worths, double *by_size)
{
    const size_t width = side->other->n_players + 1;

    for (size_t p = 0; p < side->own->count; p++)
        worths[p] = sw_dot(weights + side->own->sizes[p] * width, side->means + p * width, width);
    sw_side_means(side->own, worths, by_size);
}

/* Fills statistics[1 + own players] for the side's game, in which none and all are worth 0. */
static void estimate_game(const view *side, double *worths, sw_statistic *statistics,
                          sw_arena *arena)
{
    const sw_side *own = side->own;
    const size_t n = own->n_players;
    sw_job job = *side->job;

    job.n_players = n;

    const sw_focused_sample sample = {&job, own->count, own->masks, own->sizes, worths};
    sw_sums sums = sw_sums_open(&job, 0, 0, statistics, arena);
    sw_focused_shape shape = {sw_arena_alloc(arena, 2 * n, sizeof(double)), 0};
    sw_focused_model model = {0};

    if (sw_job_check(&job, arena) && own->weights &&
        sw_focused_model_fit(&sample, 0, &shape, false, arena, &model))
        sw_focused_add_values(&model, &job, worths, FREE_CALLS_PER_CALL * own->count,
                              sums.parts->statistics, arena);
    for (size_t p = 2; p < own->count && sw_job_poll(&job, p / 2); p += 2) {
        const size_t size = own->sizes[p];
        sw_residuals residuals = {own->masks + p * n, size, own->share[size], own->unseen[size],
                                  .fitted = {worths[p], worths[p + 1]}};

        for (size_t k = 0; own->weights && k < 2; k++) {
            residuals.fitted[k] -= sw_focused_model_predict(&model, own->masks + (p + k) * n);
            residuals.left_out[k] = worths[p + k] - model.left_out[p + k];
        }
        sw_add_residuals(&residuals, &sums, NULL);
    }
    for (size_t i = 1; i <= n; i++)
        sw_statistic_scale_variance(&statistics[i], SHARED_FIT);
    side->job->status = job.status;
}

/* A statistic is the sum of weights[s][t] times the mean of rows[s] over the other side's size t.
 * Adds the error of those means. `spare` is [other's sizes][other]. */
static void add_others_error(const view *side, const double *weights, const double *rows,
                             double *spare, sw_statistic *statistic)
{
    const sw_side *other = side->other;
    const size_t count = other->count, width = other->n_players + 1;

    memset(spare, 0, width * count * sizeof *spare);
    for (size_t t = 0; t < width; t++)
        for (size_t s = 0; s <= side->own->n_players; s++)
            for (size_t q = 0; q < count; q++)
                spare[t * count + q] += weights[s * width + t] * rows[s * count + q];
    for (size_t q = 2; q < count; q += 2) {
        double error = 0;

        for (size_t k = q; k < q + 2; k++)
            error += sw_dot(other->left_out + k * count, spare + other->sizes[k] * count, count);
        sw_statistic_add_error(statistic, other->share[other->sizes[q]] *
                                              sqrt(other->unseen[other->sizes[q]]) * error);
    }
}

/* Fills rows[own sizes][other] with each size's mean scores or, given a player, with that size's
 * part of its value. Plain means serve here, where they only weigh errors. */
static void sum_rows(const view *side, size_t player, double *presence, double *rows)
{
    const sw_side *own = side->own;
    const size_t n = own->n_players, count = side->other->count;

    memset(rows, 0, (n + 1) * count * sizeof *rows);
    memset(presence, 0, (n + 1) * sizeof *presence);
    for (size_t p = 0; player < n && p < own->count; p++)
        presence[own->sizes[p]] += own->share[own->sizes[p]] * own->masks[p * n + player];
    for (size_t p = player < n ? 2 : 0; p < own->count; p++) {
        const size_t s = own->sizes[p];
        double weight = own->share[s];

        if (player < n)
            weight *=
                (own->masks[p * n + player] - presence[s]) * (double)n / (double)(s * (n - s));
        for (size_t q = 0; q < count; q++)
            rows[s * count + q] += weight * side->scores[p * count + q];
    }
}

static void add_others_errors(const view *side, sw_statistic *values, sw_statistic *total,
                              sw_arena *arena)
{
    const size_t n = side->own->n_players, row_size = side->other->count * sizeof(double);
    double *rows = sw_arena_alloc(arena, n + 1, row_size);
    double *spare = sw_arena_alloc(arena, side->other->n_players + 1, row_size);
    double *presence = sw_arena_alloc(arena, n + 1, sizeof *presence);

    for (size_t i = 0; i <= n && sw_job_check(side->job, arena); i++) {
        sum_rows(side, i, presence, rows);
        add_others_error(side, i < n ? side->in_game : side->in_total, rows, spare,
                         i < n ? &values[i] : total);
        for (size_t p = 0; p < side->own->count; p++)
            sw_job_poll(side->job, i * side->own->count + p);
    }
}

/* Fills values[own players], which add up to 0, and the side's total. The latter's variance is the
 * part that the other side's draws cause. */
static void analyse(view *side, sw_statistic *values, sw_statistic *total, sw_arena *arena)
{
    const sw_side *own = side->own, *other = side->other;
    const size_t n = own->n_players, row_size = (other->n_players + 1) * sizeof(double);
    double *chances = sw_arena_alloc(arena, other->n_players + 2, sizeof *chances);
    double *worths = sw_arena_alloc(arena, own->count, sizeof *worths);
    double *by_size = sw_arena_alloc(arena, n + 1, sizeof *by_size);
    sw_statistic *statistics = sw_arena_alloc(arena, 1 + n, sizeof *statistics);

    side->means = sw_arena_alloc(arena, own->count, row_size);
    side->in_game = sw_arena_alloc(arena, n + 1, row_size);
    side->in_total = sw_arena_alloc(arena, n + 1, row_size);
    if (other->weights)
        side->scores = sw_arena_alloc(arena, own->count, other->count * sizeof(double));
    if (!sw_job_check(side->job, arena) ||
        !sw_job_share(side->job, sw_pieces(own->count, ROWS_A_TASK), score_rows, side))
        return;
    weigh_sizes(side, chances);
    mix(side, side->in_total, worths, by_size);
    for (size_t size = 0; size <= n; size++)
        total->value += by_size[size];

    /* What depends on the size alone adds equally to all players. */
    mix(side, side->in_game, worths, by_size);
    for (size_t p = 0; p < own->count; p++)
        worths[p] = p < 2 ? 0 : worths[p] - by_size[own->sizes[p]];
    estimate_game(side, worths, statistics, arena);
    memcpy(values, statistics + 1, n * sizeof *values);
    if (side->scores)
        add_others_errors(side, values, total, arena);
}

static bool embed(sw_job *job, size_t number, sw_side *side, sw_arena *arena)
{
    const sw_game *game = job->game;
    const double budget = (double)job->budget;
    const sw_work work = sw_work_slice(&job->request->work, (double)job->calls / budget,
                                       (double)(job->calls + side->count) / budget);

    side->vectors = sw_arena_alloc(arena, side->count, game->sides.width * sizeof(double));
    if (sw_job_check(job, arena))
        job->status = game->sides.embed(game->context, number, side->masks, side->count, &work,
                                        side->vectors, job->error);
    job->calls += side->count;
    return job->status == SHAPWISE_OK;
}

/* In proportion to the players, but what the smaller side cannot use goes to the larger. */
static size_t calls_of(const sw_job *job, size_t side, uint64_t calls)
{
    const size_t larger = larger_side(job), smaller = job->n_players - larger;
    const size_t fair = calls * smaller / job->n_players / 2 * 2;
    const size_t least = fewest_of(smaller), left = calls - fewest_of(larger);
    const size_t first = at_most_all(smaller, sw_min_size(sw_max_size(fair, least), left));

    if (calls >= sw_crossed_enumeration(job))
        return (size_t)1 << players_of(job, side);
    if (players_of(job, side) == larger && (side || smaller < larger))
        return sw_min_size(at_most_all(larger, calls - first), MOST_A_SIDE);
    return sw_min_size(first, MOST_A_SIDE);
}

/* Fills `statistics`, as the job's, from at most so many fresh calls. */
static void play_round(sw_job *job, uint64_t calls, sw_statistic *statistics, sw_arena *arena)
{
    const uint64_t round = job->calls;
    sw_side sides[2];
    sw_statistic totals[2] = {0},
                 *values[2] = {statistics + 1, statistics + 1 + players_of(job, 0)};

    for (size_t k = 0; k < 2; k++) {
        sw_side_draw(players_of(job, k), calls_of(job, k, calls),
                     sw_job_seed(job, "side", 2 * round + k), arena, &sides[k]);
        if (!embed(job, k, &sides[k], arena) || !sw_side_weigh(job, &sides[k], arena))
            return;
    }
    for (size_t k = 0; k < 2; k++) {
        sw_arena scratch = {0};

        analyse(&(view){job, &sides[k], &sides[!k], .is_second = k}, values[k], &totals[k],
                &scratch);
        sw_arena_free(&scratch);
    }
    statistics->value =
        job->game->sides.join(job->game->context, sides[0].vectors, sides[1].vectors);

    /* One total's error is minus the other's. */
    sw_statistic total = totals[0];

    totals[1].value = 0;
    sw_statistic_add(&total, 1, &totals[1]);
    for (size_t k = 0; k < 2; k++) {
        for (size_t i = 0; i < sides[k].n_players; i++)
            sw_statistic_add(&values[k][i], 1 / (double)sides[k].n_players, &total);
        total.value = job->predictions[0] - statistics->value - total.value;
    }
    job->exact = !sides[0].weights && !sides[1].weights;
}

/* Pools the rounds by their calls, unless the latest was exact. */
static void pool(sw_job *job, uint64_t earlier, const sw_statistic *latest)
{
    const double kept = job->exact ? 0 : (double)earlier / (double)job->calls;

    for (size_t i = 0; i < job->n_statistics; i++) {
        sw_statistic pooled = {0};

        sw_statistic_add(&pooled, kept, &job->statistics[i]);
        sw_statistic_add(&pooled, 1 - kept, &latest[i]);
        job->statistics[i] = pooled;
    }
    job->degrees = job->exact ? INFINITY : (double)job->calls / 2 - (double)job->n_players;
}

static void run(sw_job *job, sw_arena *arena)
{
    const sw_game *game = job->game;
    const bool may_stop = sw_may_stop(job->request) && job->budget != sw_crossed_enumeration(job);
    sw_statistic *latest = sw_arena_alloc(arena, job->n_statistics, sizeof *latest);
    uint64_t wanted = may_stop ? FIRST_LOOK_PER_PLAYER * job->n_players : job->budget;

    for (size_t k = 0; k < game->rounding.n_checks; k++)
        sw_moments_add(&job->channels->shifts, game->rounding.errors[k]);

    /* The whole texts are among the embeddings that are counted. */
    for (job->calls = 0; sw_job_check(job, arena); wanted = 2 * job->calls) {
        const uint64_t earlier = job->calls, left = job->budget - earlier;
        const uint64_t calls = may_stop ? sw_min_size(wanted, left) : left;
        sw_arena own = {0};

        if (calls < least_calls(job))
            break;
        memset(latest, 0, job->n_statistics * sizeof *latest);
        play_round(job, calls, latest, &own);
        sw_arena_free(&own);
        pool(job, earlier, latest);
        job->unfinished = may_stop && !job->exact && sw_job_excess(job) >= 1;
        if (job->exact || (may_stop && !job->unfinished))
            break;
    }
}

const sw_estimator sw_crossed_estimator = {
    .name = "crossed", .least_calls = least_calls, .run = run};
