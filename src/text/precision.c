/* When a text's coalitions are scored in the classifier's reduced precision, and its checks. */
#include <string.h>

#include "base/random.h"
#include "base/stats.h"
#include "text/game.h"

/* The checks are followed by none and all, so that one call in f32 serves them too. */
enum { CHECKS = 8, NOBODY = CHECKS, EVERYBODY, COALITIONS };

/* Outside these, sampling errs less than rounding, or the checks cost more than they save. */
enum { FEWEST_PLAYERS = 12, FEWEST_CALLS = 8, MOST_CALLS = 32 };

/* The checks' errors, relative to the spread of their scores. */
static const double TOLERABLE_ERROR = 0.2;

/* Only where the intervals were measured against f32: the proxy's values, with absent players left
 * out. */
static bool is_worth_reducing(const sw_text_game *own, const sw_request *request,
                              shapwise_task task)
{
    const sw_game *game = &own->game;
    const uint64_t n = game->n_players;
    const uint64_t calls = request->samples ? request->samples * n : request->budget;

    if (task != SHAPWISE_EXPLAIN || own->proposer.rules->baseline->propose || n < FEWEST_PLAYERS ||
        sw_may_stop(request))
        return false;
    if (game->sides.n_first) /* crossing errs less than rounding */
        return false;
    if (request->estimator && !sw_chosen(request->estimator, "auto") &&
        !sw_chosen(request->estimator, "proxy"))
        return false;
    return calls == 0 || (calls >= FEWEST_CALLS * n && calls <= MOST_CALLS * n);
}

/* Up to half of the players: those coalitions are the cheapest, and most of what is sampled. */
static sw_coalitions choose_checks(const sw_text_game *game, uint8_t *masks, uint64_t *draws)
{
    const size_t n = game->game.n_players;
    sw_random random = {sw_hash(game->proposer.seed, "checks", strlen("checks"))};

    for (size_t k = 0; k < CHECKS; k++) {
        sw_random_subset(&random, n, sw_pieces((k + 1) * (n / 2), CHECKS), masks + k * n);
        draws[k] = game->game.n_draws ? sw_random_below(&random, game->game.n_draws) : 0;
    }
    memset(masks + EVERYBODY * n, 1, n);
    return (sw_coalitions){COALITIONS, masks, game->game.n_draws ? draws : NULL};
}

static bool is_tolerable(const double *errors, const double *truth, size_t n_outputs)
{
    double error = 0, spread = 0;

    for (size_t output = 0; output < n_outputs; output++) {
        sw_moments scores = {0};

        for (size_t k = 0; k < COALITIONS; k++)
            sw_moments_add(&scores, truth[k * n_outputs + output]);
        spread += scores.squares / (COALITIONS - 1);
    }
    for (size_t i = 0; i < CHECKS * n_outputs; i++)
        error += errors[i] * errors[i] / CHECKS;
    return error <= TOLERABLE_ERROR * TOLERABLE_ERROR * spread;
}

static shapwise_status check(sw_text_game *game, const sw_work *work, shapwise_error *error)
{
    const size_t k = game->game.n_outputs;
    sw_arena *arena = &game->proposer.arena;
    uint8_t *masks = sw_arena_alloc(arena, COALITIONS, game->game.n_players);
    double *truth = sw_arena_alloc(arena, COALITIONS, k * sizeof *truth);
    double *errors = sw_arena_alloc(arena, COALITIONS, k * sizeof *errors);
    uint64_t draws[COALITIONS] = {0};

    if (arena->failed)
        return sw_no_memory(error);

    const sw_coalitions checks = choose_checks(game, masks, draws);
    shapwise_status status = game->game.score(game, &checks, work, truth, error);

    game->reduces = true;
    if (status != SHAPWISE_OK || (status = game->game.score(game, &checks, work, errors, error)))
        return status;
    for (size_t i = 0; i < CHECKS * k; i++)
        errors[i] -= truth[i];
    game->reduces = !game->reduced.classifier->auto_precision || is_tolerable(errors, truth, k);
    game->game.rounding = (sw_rounding){
        .calls = 2 * (uint64_t)CHECKS, .n_checks = game->reduces ? CHECKS : 0, .errors = errors};
    return SHAPWISE_OK;
}

shapwise_status sw_text_choose_precision(sw_text_game *game, const sw_request *request,
                                         shapwise_task task, shapwise_error *error)
{
    const sw_classifier *classifier = game->reduced.classifier;

    /* With one player, there is nothing between none and all. */
    if (!classifier->in_f32 || task == SHAPWISE_DIAGNOSE || game->game.n_players < 2 ||
        (classifier->auto_precision && !is_worth_reducing(game, request, task)))
        return SHAPWISE_OK;

    const sw_work work = sw_work_slice(&request->work, 0, 0);

    return check(game, &work, error);
}
