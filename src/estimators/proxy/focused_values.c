/* The Shapley values of the focused model, which cost no calls. A value is the mean, over a
 * player's places in an order, of what it adds there. The first and last places rest on few
 * coalitions and vary most, so those are enumerated: up to about 14 players, all are. Random orders
 * serve the rest. */
#include <math.h>

#include "base/random.h"
#include "estimators/proxy/proxy.h"

/* The orders are walked in so many tasks, whose spread gives their error. */
enum { WALKS = 32 };

/* The parts of the predictions that may go to the first places, and to the last. */
static const double SHARES[2] = {0.5, 0.125};

typedef struct {
    const sw_focused_model *model;
    const sw_job *job;
    const double *ends;
    size_t depths[2]; /* the places that are enumerated, from the start and from the end */
    size_t n_rounds;  /* in each task that walks: an order and its reverse */
    double *shares;   /* by size: a coalition's in the mean */

    /* [WALKS + 2 * n_players][n_players]: the tasks that walk, then those that enumerate, by the
     * first player that differs from their end. */
    double *sums;
} valuation;

static double worth_at(const valuation *state, const sw_focused_point *point, size_t size)
{
    if (size == 0 || size == state->job->n_players)
        return state->ends[size > 0];
    return sw_focused_model_worth(state->model, sw_focused_model_at(state->model, point));
}

/* Adds the point, which differs from its `end` in `depth` players, and then each that also differs
 * in players from `next` on. Those that differ get their part through what this returns: the sum of
 * what all these coalitions give to one that differs, beyond what they give to all. */
static double enumerate(const valuation *state, sw_focused_point *point, size_t end, size_t depth,
                        size_t next, double *sums)
{
    const size_t n = state->job->n_players;
    const bool deepest = depth == state->depths[end];
    const double own = (end ? -1 : 1) * state->shares[depth] *
                       (worth_at(state, point, end ? n - depth : depth) - state->ends[end]);
    double total = own * (1 / (double)depth + (deepest ? 0 : 1 / (double)(n - depth)));

    for (size_t player = next; !deepest && player < n; player++) {
        sw_focused_point_flip(state->model, point, player);

        const double below = enumerate(state, point, end, depth + 1, player + 1, sums);

        sw_focused_point_flip(state->model, point, player);
        sums[player] += below;
        total += below;
    }
    return total;
}

static void enumerate_from(const valuation *state, size_t end, size_t first,
                           sw_focused_point *point, double *sums)
{
    sw_focused_point_clear(state->model, point);
    for (size_t i = 0; i < state->job->n_players; i++)
        if ((i == first) != end)
            sw_focused_point_flip(state->model, point, i);
    if (state->depths[end])
        sums[first] += enumerate(state, point, end, 1, first + 1, sums);
}

static void walk(const valuation *state, const size_t *order, bool reversed,
                 sw_focused_point *point, double *sums)
{
    const size_t n = state->job->n_players, first = state->depths[0];
    double before = state->ends[0];

    sw_focused_point_clear(state->model, point);
    for (size_t size = 1; size <= n - state->depths[1]; size++) {
        const size_t player = order[reversed ? n - size : size - 1];

        sw_focused_point_flip(state->model, point, player);
        if (size < first)
            continue;

        const double after = worth_at(state, point, size);

        if (size > first)
            sums[player] += (after - before) / (double)(2 * state->n_rounds);
        before = after;
    }
}

static shapwise_status do_task(void *context, size_t task, size_t lane, shapwise_error *error)
{
    const valuation *state = context;
    const size_t n = state->job->n_players;
    sw_random random = {sw_job_seed(state->job, "free orders", task)};
    sw_arena arena = {0};
    sw_focused_point point = sw_focused_point_open(state->model, &arena);
    size_t *order = sw_arena_alloc(&arena, n, sizeof *order);
    double *sums = state->sums + task * n;
    const shapwise_status status = arena.failed ? sw_no_memory(error) : SHAPWISE_OK;

    (void)lane;
    if (status == SHAPWISE_OK && task >= WALKS)
        enumerate_from(state, (task - WALKS) / n, (task - WALKS) % n, &point, sums);
    for (size_t round = 0; status == SHAPWISE_OK && task < WALKS && round < state->n_rounds;
         round++) {
        sw_random_order(&random, n, order);
        walk(state, order, false, &point, sums);
        walk(state, order, true, &point, sums);
    }
    sw_arena_free(&arena);
    return status;
}

static void divide_work(valuation *state, double n_free)
{
    const size_t n = state->job->n_players;
    size_t *depths = state->depths;
    const bool all = exp2((double)n) <= n_free;
    double spent[2] = {0};

    for (size_t end = 0; end < 2; end++)
        while (depths[end] < (n + 1 - end) / 2 &&
               (all || spent[end] + sw_binomial(n, depths[end] + 1) <= SHARES[end] * n_free))
            spent[end] += sw_binomial(n, ++depths[end]);
    for (size_t size = 1; size <= sw_max_size(depths[0], depths[1]); size++)
        state->shares[size] = 1 / sw_binomial(n, size);
    if (depths[0] + depths[1] < n)
        state->n_rounds = (size_t)ceil((n_free - spent[0] - spent[1]) / (double)(2 * WALKS * n));
}

/* What all players get alike is left out on the way, since the values' total gives it. */
void sw_focused_add_values(const sw_focused_model *model, sw_job *job, const double ends[2],
                           size_t n_free, sw_statistic *values, sw_arena *arena)
{
    const size_t n = job->n_players, n_tasks = WALKS + 2 * n;
    valuation state = {.model = model,
                       .job = job,
                       .ends = ends,
                       .shares = sw_arena_alloc(arena, n + 1, sizeof(double)),
                       .sums = sw_arena_alloc(arena, n_tasks, n * sizeof(double))};

    if (!sw_job_check(job, arena))
        return;
    divide_work(&state, (double)n_free);
    if (!sw_job_share(job, n_tasks, do_task, &state))
        return;
    for (double *sums = state.sums; sums < state.sums + n_tasks * n; sums += n) {
        double mean = 0;

        for (size_t i = 0; i < n; i++)
            mean += sums[i] / (double)n;
        for (size_t i = 0; i < n; i++)
            sums[i] -= mean;
    }
    for (size_t i = 0; i < n; i++) {
        sw_moments walks = {0};

        for (size_t task = 0; task < WALKS; task++)
            sw_moments_add(&walks, state.sums[task * n + i]);
        for (size_t task = WALKS; task < n_tasks; task++)
            values[i].value += state.sums[task * n + i];

        const double variance = pow(sw_moments_se(&walks), 2);

        sw_statistic_add(&values[i], 1,
                         &(sw_statistic){walks.mean + (ends[1] - ends[0]) / (double)n, variance,
                                         3 * variance * variance / WALKS});
    }
}
