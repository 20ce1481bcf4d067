/* Monte Carlo over orders, as in permutation.c, but a walk scores only the steps at which a wanted
 * player joins. The walks of a round are rotations of one order: each is still uniform, and a
 * player meets small and large coalitions alike. */
#include "estimators/rough.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "estimators/coalitions.h"

enum { WALKS_A_ROUND = 4, BATCH_BYTES = 4 << 20 };

/* The coalition of the `size` players from place `start` of the order on, around its end. */
typedef struct {
    size_t start, size;
    uint64_t draw;
} step;

typedef struct {
    const sw_game *game;
    const sw_request *request;
    const bool *wanted;
    uint64_t n_walks, calls;
    size_t batch;   /* the coalitions of one call to the game */
    size_t *order;  /* [n_players] */
    step *steps;    /* of one round */
    double *raw;    /* [steps][n_outputs] */
    uint8_t *masks; /* [batch][n_players] */
    uint64_t *draws;
    sw_target_estimate *targets;
    double *values; /* [n_targets][n_players] */
} walker;

static size_t player_at(const walker *state, size_t place)
{
    return state->order[place % state->game->n_players];
}

/* Each walk's steps run from none to all. Returns how many there are. */
static size_t list_steps(walker *state, uint64_t first_walk, size_t n_walks)
{
    const size_t n = state->game->n_players;
    const uint64_t seed = state->request->seed, n_draws = state->game->n_draws;
    sw_random random = {sw_hash(seed, &first_walk, sizeof first_walk)};
    size_t count = 0;

    sw_random_order(&random, n, state->order);
    for (size_t walk = 0; walk < n_walks; walk++) {
        const size_t start = walk * n / n_walks;
        const uint64_t draw = n_draws ? sw_shuffled(seed, n_draws, first_walk + walk) : 0;

        for (size_t size = 0; size <= n; size++)
            if (size == 0 || size == n || state->wanted[player_at(state, start + size)] ||
                state->wanted[player_at(state, start + size - 1)])
                state->steps[count++] = (step){start, size, draw};
    }
    return count;
}

static shapwise_status score_steps(walker *state, size_t count, const sw_work *work,
                                   shapwise_error *error)
{
    const sw_game *game = state->game;
    const size_t n = game->n_players;
    shapwise_status status = SHAPWISE_OK;

    for (size_t done = 0; status == SHAPWISE_OK && done < count; done += state->batch) {
        const sw_coalitions coalitions = {sw_min_size(state->batch, count - done), state->masks,
                                          game->n_draws ? state->draws : NULL};
        const sw_work part =
            sw_work_part(work, done / state->batch, sw_pieces(count, state->batch));

        memset(state->masks, 0, coalitions.count * n);
        for (size_t i = 0; i < coalitions.count; i++) {
            const step *own = &state->steps[done + i];

            state->draws[i] = own->draw;
            for (size_t k = 0; k < own->size; k++)
                state->masks[i * n + player_at(state, own->start + k)] = 1;
        }
        status = game->score(game->context, &coalitions, &part, state->raw + done * game->n_outputs,
                             error);
    }
    state->calls += count;
    return status == SHAPWISE_OK ? sw_work_report(work, 1, error) : status;
}

/* False if a score is not finite. */
static bool add_gains(const walker *state, size_t count, size_t t)
{
    const sw_game *game = state->game;
    const size_t n = game->n_players, k = game->n_outputs;
    sw_target_estimate *target = &state->targets[t];
    double before = 0;

    if (target->output == SW_TOP_OUTPUT)
        target->output = sw_top_output(state->raw + (count - 1) * k, k);
    for (size_t i = 0; i < count; i++) {
        const step *own = &state->steps[i];
        const double worth = sw_scale_score(game->link, state->request->scale, state->raw + i * k,
                                            k, target->output);

        if (!isfinite(worth))
            return false;
        if (own->size == 0)
            target->base += worth / (double)state->n_walks;
        else if (state->wanted[player_at(state, own->start + own->size - 1)])
            state->values[t * n + player_at(state, own->start + own->size - 1)] +=
                (worth - before) / (double)state->n_walks;
        before = worth;
    }
    target->prediction = before;
    return true;
}

static shapwise_status walk(walker *state, shapwise_error *error)
{
    const size_t n_rounds = sw_pieces(state->n_walks, WALKS_A_ROUND);
    shapwise_status status = SHAPWISE_OK;

    for (size_t round = 0; status == SHAPWISE_OK && round < n_rounds; round++) {
        const uint64_t first = round * WALKS_A_ROUND;
        const size_t count =
            list_steps(state, first, sw_min_size(WALKS_A_ROUND, state->n_walks - first));
        const sw_work work = sw_work_part(&state->request->work, round, n_rounds);

        status = score_steps(state, count, &work, error);
        for (size_t t = 0; status == SHAPWISE_OK && t < state->request->n_targets; t++)
            if (!add_gains(state, count, t))
                status = sw_fail(error, SHAPWISE_INVALID,
                                 "a coalition's score is not finite; the model must give a finite "
                                 "score whichever features are absent");
    }
    return status;
}

/* `length` is the most steps of a walk. */
static uint64_t count_walks(const sw_request *request, size_t n_players, size_t length)
{
    const uint64_t allowed = request->budget ? request->budget / length : UINT64_MAX;

    if (request->samples || request->budget)
        return sw_min_size(allowed, request->samples ? request->samples : UINT64_MAX);
    return sw_min_size(WALKS_A_ROUND, sw_pieces(n_players + 1, length));
}

shapwise_status sw_estimate_roughly(const sw_game *game, const sw_request *request,
                                    const bool *wanted, sw_arena *arena, sw_estimate *estimate,
                                    shapwise_error *error)
{
    const size_t n = game->n_players;
    size_t length = 2;

    for (size_t i = 0; i < n; i++)
        length += wanted[i] ? 2 : 0;
    length = sw_min_size(length, n + 1);

    const size_t most = WALKS_A_ROUND * length,
                 batch = sw_min_size(most, 1 + BATCH_BYTES / (n + 1));
    walker state = {.game = game,
                    .request = request,
                    .wanted = wanted,
                    .n_walks = count_walks(request, n, length),
                    .batch = batch,
                    .order = sw_arena_alloc(arena, n, sizeof(size_t)),
                    .steps = sw_arena_alloc(arena, most, sizeof(step)),
                    .raw = sw_arena_alloc(arena, most, game->n_outputs * sizeof(double)),
                    .masks = sw_arena_alloc(arena, batch, n),
                    .draws = sw_arena_alloc(arena, batch, sizeof(uint64_t)),
                    .targets = sw_arena_alloc(arena, request->n_targets, sizeof *state.targets),
                    .values = sw_arena_alloc(arena, request->n_targets, n * sizeof(double))};

    if (arena->failed)
        return sw_no_memory(error);
    if (state.n_walks == 0)
        return sw_fail(error, SHAPWISE_USAGE,
                       "a budget of %" PRIu64 " is too small for a walk through %zu players; use "
                       "--budget %zu or more, or leave it out",
                       request->budget, n, length);
    for (size_t t = 0; t < request->n_targets; t++)
        state.targets[t] = (sw_target_estimate){.output = request->outputs[t],
                                                .shapley = {.values = state.values + t * n}};

    const shapwise_status status = walk(&state, error);

    *estimate = (sw_estimate){.n_players = n,
                              .n_targets = request->n_targets,
                              .targets = state.targets,
                              .scale = request->scale,
                              .estimator = "walks",
                              .calls = state.calls,
                              .budget = state.n_walks * length,
                              .draws = game->n_draws ? state.n_walks : 0};
    return status;
}
