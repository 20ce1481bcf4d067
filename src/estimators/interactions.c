#include "estimators/interactions.h"

#include "estimators/solve.h"

/* The job's parts, after the Shapley values. */
enum { PAIRS = 1, IMPORTANCE, INFLUENCE, BIAS };

/* Each target has n^2 figures. */
enum { MOST_PLAYERS = 2000 };

sw_interaction_index sw_interaction_index_from_options(const shapwise_options *options)
{
    return sw_chosen(sw_default_options(options)->index, "asymmetric") ? SW_INTERACTION_ASYMMETRIC
                                                                       : SW_INTERACTION_SHAPLEY;
}

/* Fills in the list of pairs, and returns their places among an index's figures. */
static const size_t *list_pairs(sw_interactions *interactions, sw_arena *scratch, sw_arena *arena)
{
    const size_t n = interactions->estimate.n_players;
    const bool directed = interactions->index == SW_INTERACTION_ASYMMETRIC;
    const size_t count = n * (n - 1) / (directed ? 1 : 2);
    uint32_t *from = sw_arena_alloc(arena, count, sizeof *from);
    uint32_t *to = sw_arena_alloc(arena, count, sizeof *to);
    size_t *places = sw_arena_alloc(scratch, count, sizeof *places);

    if (!from || !to || !places)
        return NULL;
    for (uint32_t i = 0; i < n; i++) {
        for (uint32_t j = directed ? 0 : i; j < n; j++) {
            if (i == j)
                continue;
            from[interactions->n_pairs] = i;
            to[interactions->n_pairs] = j;
            places[interactions->n_pairs++] = i * n + j;
        }
    }
    interactions->from = from;
    interactions->to = to;
    return places;
}

static sw_series series_of(const sw_solution *solution, size_t part, size_t target, size_t count,
                           const size_t *places, sw_arena *arena)
{
    const sw_job *job = &solution->job;

    if (part >= job->n_parts)
        return (sw_series){0};
    return sw_figures_series(job, &solution->figures,
                             sw_job_offset(job, part, job->parts[part].channel + target), count,
                             places, arena);
}

static shapwise_status describe(sw_solution *solution, sw_arena *arena, sw_interactions *made,
                                shapwise_error *error)
{
    const size_t n = made->estimate.n_players, *places = list_pairs(made, &solution->arena, arena);
    sw_target_interactions *targets =
        sw_arena_alloc(arena, made->estimate.n_targets, sizeof *targets);

    if (!places || !targets)
        return sw_no_memory(error);
    for (size_t t = 0; t < made->estimate.n_targets; t++)
        targets[t] = (sw_target_interactions){
            .pairs = series_of(solution, PAIRS, t, made->n_pairs, places, arena),
            .importance = series_of(solution, IMPORTANCE, t, n, NULL, arena),
            .influence = series_of(solution, INFLUENCE, t, n, NULL, arena),
            .bias = series_of(solution, BIAS, t, n, NULL, arena)};
    made->targets = targets;
    return arena->failed ? sw_no_memory(error) : SHAPWISE_OK;
}

shapwise_status sw_estimate_interactions(const sw_game *game, const sw_request *request,
                                         sw_interaction_index index, sw_arena *arena,
                                         sw_interactions *interactions, shapwise_error *error)
{
    static const sw_extras asymmetric = {
        4,
        {&sw_asymmetric_interaction, &sw_importance, &sw_influence, &sw_directional_bias},
        SW_SCALE_LOG_PROBABILITY};
    const sw_extras symmetric = {1, {&sw_shapley_interaction}, request->scale};
    const bool directed = index == SW_INTERACTION_ASYMMETRIC;

    if (directed && !sw_link_gives_probability(game->link))
        return sw_fail(error, SHAPWISE_USAGE,
                       "the asymmetric interaction is defined on probabilities, which this model "
                       "does not give; use --index shapley");
    if (game->n_players > MOST_PLAYERS)
        return sw_fail(error, SHAPWISE_USAGE,
                       "%zu players have too many pairs; group them into at most %d",
                       game->n_players, MOST_PLAYERS);

    sw_solution solution = {0};
    sw_interactions made = {.index = index};
    shapwise_status status = sw_solve(game, request, directed ? &asymmetric : &symmetric, &solution,
                                      arena, &made.estimate, error);

    if (status == SHAPWISE_OK)
        status = describe(&solution, arena, &made, error);
    if (status == SHAPWISE_OK)
        *interactions = made;
    sw_arena_free(&solution.arena);
    return status;
}
