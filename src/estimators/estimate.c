/* From a request to a job, and from the job's statistics to estimates. */
#include <string.h>

#include "estimators/estimator.h"

sw_request sw_request_from_options(const shapwise_options *options)
{
    options = sw_default_options(options);
    return (sw_request){.estimator = options->estimator,
                        .budget = options->budget,
                        .samples = options->samples,
                        .tolerance = options->tolerance,
                        .settle = options->settle,
                        .level = options->level,
                        .intervals = !sw_chosen(options->interval, "none"),
                        .seed = options->seed,
                        .work = {.threads = 1}};
}

/* The job's parts: the Shapley values, then those of interactions. */
enum { VALUES, PAIRS, IMPORTANCE, INFLUENCE, BIAS };

/* Each target has n^2 statistics of pairs. */
enum { MOST_PLAYERS_FOR_PAIRS = 2000 };

sw_interaction_index sw_interaction_index_from_options(const shapwise_options *options)
{
    return sw_chosen(sw_default_options(options)->index, "asymmetric") ? SW_INTERACTION_ASYMMETRIC
                                                                       : SW_INTERACTION_SHAPLEY;
}

static const sw_index *pairs_of(sw_interaction_index index)
{
    return index == SW_INTERACTION_ASYMMETRIC ? &sw_asymmetric_interaction
                                              : &sw_shapley_interaction;
}

static void add_part(sw_job *job, const sw_index *index, size_t channel)
{
    job->parts[job->n_parts++] =
        (sw_part){index, channel, job->n_statistics,
                  job->game->rounding.n_checks ? sw_rounding_factor(index, job->n_players) : 0};
    job->n_statistics += job->request->n_targets * sw_index_length(index, job->n_players);
}

/* `pairs` is NULL, or the index of pairs that is wanted besides the Shapley values. */
static sw_job open_job(const sw_game *game, const sw_request *request, const sw_index *pairs,
                       sw_arena *arena)
{
    const size_t n_targets = request->n_targets;
    const bool directed = pairs == &sw_asymmetric_interaction;
    const sw_scale extras_scale = directed ? SW_SCALE_LOG_PROBABILITY : request->scale;
    const size_t extras_channel = extras_scale == request->scale ? 0 : n_targets;
    sw_job job = {.game = game,
                  .request = request,
                  .n_players = game->n_players,
                  .n_channels = extras_channel + n_targets,
                  .n_statistics = extras_channel + n_targets};

    job.channels = sw_arena_alloc(arena, job.n_channels, sizeof *job.channels);
    job.predictions = sw_arena_alloc(arena, job.n_channels, sizeof *job.predictions);
    for (size_t c = 0; job.channels && c < job.n_channels; c++)
        job.channels[c] = (sw_channel){request->outputs[c < n_targets ? c : c - n_targets],
                                       .scale = c < n_targets ? request->scale : extras_scale};
    for (size_t t = 0; job.channels && request->scales && t < n_targets; t++)
        job.channels[t].scale = request->scales[t];
    add_part(&job, &sw_shapley_value, 0);
    if (pairs)
        add_part(&job, pairs, extras_channel);
    if (directed) {
        add_part(&job, &sw_importance, extras_channel);
        add_part(&job, &sw_influence, extras_channel);
        add_part(&job, &sw_directional_bias, extras_channel);
    }
    job.statistics = sw_arena_alloc(arena, job.n_statistics, sizeof *job.statistics);
    return job;
}

static sw_estimate describe_values(const sw_job *job, const char *estimator, sw_arena *arena)
{
    const bool rounded = job->game->rounding.n_checks > 0;
    const sw_request *request = job->request;
    sw_target_estimate *targets = sw_arena_alloc(arena, request->n_targets, sizeof *targets);

    sw_job_size_up(job);
    for (size_t t = 0; targets && t < request->n_targets; t++)
        targets[t] = (sw_target_estimate){
            .output = job->channels[t].output,
            .base = job->statistics[t].value,
            .prediction = job->predictions[t],
            .shapley = sw_job_series(job, VALUES, t, job->n_players, NULL, arena),
            .correlations = sw_job_correlations(job, t)};
    return (sw_estimate){.n_players = job->n_players,
                         .n_targets = request->n_targets,
                         .targets = targets,
                         .scale = request->scale,
                         .level = request->level,
                         .estimator = estimator,
                         .calls = job->calls + job->game->rounding.calls,
                         .budget = job->budget + job->game->rounding.calls,
                         .draws = job->draws,
                         .given_budget = request->budget,
                         .given_samples = request->samples,
                         .tolerance = request->tolerance,
                         .settle = request->settle,
                         .exact = job->exact && !rounded,
                         /* Even an enumeration may miss its goal, by its rounding. */
                         .unfinished = job->unfinished ||
                                       (rounded && sw_may_stop(request) && sw_job_excess(job) >= 1),
                         .mostly_rounding = sw_job_mostly_rounding(job)};
}

static void describe_pairs(const sw_job *job, sw_arena *scratch, sw_arena *arena,
                           sw_interactions *made)
{
    const bool directed = made->index == SW_INTERACTION_ASYMMETRIC;
    const size_t n = job->n_players, count = n * (n - 1) / (directed ? 1 : 2);
    uint32_t *from = sw_arena_alloc(arena, count, sizeof *from);
    uint32_t *to = sw_arena_alloc(arena, count, sizeof *to);
    size_t *places = sw_arena_alloc(scratch, count, sizeof *places); /* among the statistics */
    sw_target_interactions *targets =
        sw_arena_alloc(arena, made->estimate.n_targets, sizeof *targets);

    if (arena->failed || scratch->failed)
        return;
    for (uint32_t i = 0; i < n; i++) {
        for (uint32_t j = directed ? 0 : i; j < n; j++) {
            if (i == j)
                continue;
            from[made->n_pairs] = i;
            to[made->n_pairs] = j;
            places[made->n_pairs++] = i * n + j;
        }
    }
    for (size_t t = 0; t < made->estimate.n_targets; t++)
        targets[t] = (sw_target_interactions){
            .pairs = sw_job_series(job, PAIRS, t, count, places, arena),
            .importance = sw_job_series(job, IMPORTANCE, t, n, NULL, arena),
            .influence = sw_job_series(job, INFLUENCE, t, n, NULL, arena),
            .bias = sw_job_series(job, BIAS, t, n, NULL, arena)};
    made->from = from;
    made->to = to;
    made->targets = targets;
}

static shapwise_status solve(const sw_game *game, const sw_request *request, const sw_index *pairs,
                             sw_arena *arena, sw_interactions *made, shapwise_error *error)
{
    if (request->n_targets == 0)
        return sw_fail(error, SHAPWISE_USAGE, "no output to explain; choose a target");

    const char *name = NULL;
    sw_arena own = {0}, scratch = {0};
    sw_job job = open_job(game, request, pairs, &own);

    job.error = error;
    job.status = own.failed ? sw_no_memory(error) : sw_plan_job(&job, &name, error);
    if (sw_job_predict(&job))
        job.estimator->run(&job, &scratch);
    sw_arena_free(&scratch);
    if (job.status == SHAPWISE_OK)
        made->estimate = describe_values(&job, name, arena);
    if (job.status == SHAPWISE_OK && pairs)
        describe_pairs(&job, &own, arena, made);
    sw_job_check(&job, &own);
    sw_job_check(&job, arena);
    sw_arena_free(&own);
    return job.status;
}

shapwise_status sw_estimate_shapley(const sw_game *game, const sw_request *request, sw_arena *arena,
                                    sw_estimate *estimate, shapwise_error *error)
{
    sw_interactions made = {0};
    const shapwise_status status = solve(game, request, NULL, arena, &made, error);

    *estimate = made.estimate;
    return status;
}

shapwise_status sw_estimate_interactions(const sw_game *game, const sw_request *request,
                                         sw_interaction_index index, sw_arena *arena,
                                         sw_interactions *interactions, shapwise_error *error)
{
    const bool directed = index == SW_INTERACTION_ASYMMETRIC;

    if (directed && !sw_link_gives_probability(game->link))
        return sw_fail(error, SHAPWISE_USAGE,
                       "the asymmetric interaction is defined on probabilities, which this model "
                       "does not give; use --index shapley");
    if (game->n_players > MOST_PLAYERS_FOR_PAIRS)
        return sw_fail(error, SHAPWISE_USAGE,
                       "%zu players have too many pairs; group them into at most %d",
                       game->n_players, MOST_PLAYERS_FOR_PAIRS);
    *interactions = (sw_interactions){.index = index};
    return solve(game, request, pairs_of(index), arena, interactions, error);
}

bool sw_estimate_is_dense(const sw_game *game, const sw_request *request,
                          const sw_interaction_index *index)
{
    sw_channel channel = {.scale = request->scale};
    sw_job job = {.game = game,
                  .request = request,
                  .n_players = game->n_players,
                  .n_channels = 1,
                  .channels = &channel};
    const char *name;
    shapwise_error ignored;

    add_part(&job, &sw_shapley_value, 0);
    if (index)
        add_part(&job, pairs_of(*index), 0);
    if (index && *index == SW_INTERACTION_ASYMMETRIC)
        channel.scale = SW_SCALE_LOG_PROBABILITY;
    return sw_plan_job(&job, &name, &ignored) == SHAPWISE_OK &&
           (job.budget >= sw_exact_estimator.least_calls(&job) / 2 ||
            strcmp(name, sw_exact_estimator.name) == 0);
}
