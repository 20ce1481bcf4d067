#include "estimators/estimate.h"

#include "estimators/plan.h"
#include "estimators/solve.h"

sw_request sw_request_from_options(const shapwise_options *options)
{
    options = sw_default_options(options);
    return (sw_request){.estimator = options->estimator,
                        .budget = options->budget,
                        .samples = options->samples,
                        .tolerance = options->tolerance,
                        .level = options->level,
                        .intervals = !sw_chosen(options->interval, "none"),
                        .seed = options->seed,
                        .work = {.threads = 1}};
}

static void add_part(sw_job *job, const sw_index *index, size_t channel)
{
    job->parts[job->n_parts++] =
        (sw_part){index, channel, job->n_figures,
                  job->game->rounding.n_checks ? sw_rounding_factor(index, job->n_players) : 0};
    job->n_figures += job->request->n_targets * sw_index_length(index, job->n_players);
}

static sw_job open_job(const sw_game *game, const sw_request *request, const sw_extras *extras,
                       sw_arena *arena)
{
    const size_t n_targets = request->n_targets;
    const size_t extras_channel = extras->scale == request->scale ? 0 : n_targets;
    sw_job job = {.game = game,
                  .request = request,
                  .n_players = game->n_players,
                  .n_channels = extras_channel + n_targets,
                  .n_figures = extras_channel + n_targets};

    job.channels = sw_arena_alloc(arena, job.n_channels, sizeof *job.channels);
    job.predictions = sw_arena_alloc(arena, job.n_channels, sizeof *job.predictions);
    for (size_t c = 0; job.channels && c < job.n_channels; c++)
        job.channels[c] =
            c < n_targets ? (sw_channel){request->outputs[c], .scale = request->scale}
                          : (sw_channel){request->outputs[c - n_targets], .scale = extras->scale};
    add_part(&job, &sw_shapley_value, 0);
    for (size_t i = 0; i < extras->count; i++)
        add_part(&job, extras->indices[i], extras_channel);
    return job;
}

/* Even an enumeration may miss its tolerance, by its rounding. */
static bool is_unfinished(const sw_job *job, const sw_figures *figures)
{
    return figures->unfinished || (job->game->rounding.n_checks && job->request->tolerance > 0 &&
                                   sw_figures_excess(job, figures) >= 1);
}

static sw_estimate describe(const sw_solution *solution, const char *estimator, sw_arena *arena)
{
    const sw_job *job = &solution->job;
    const sw_request *request = job->request;
    sw_target_estimate *targets = sw_arena_alloc(arena, request->n_targets, sizeof *targets);

    for (size_t t = 0; targets && t < request->n_targets; t++)
        targets[t] = (sw_target_estimate){
            .output = job->channels[t].output,
            .base = solution->figures.items[t].value,
            .prediction = job->predictions[t],
            .shapley = sw_figures_series(job, &solution->figures, sw_job_offset(job, 0, t),
                                         job->n_players, NULL, arena)};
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
                         .exact = solution->figures.exact && !job->game->rounding.n_checks,
                         .unfinished = is_unfinished(job, &solution->figures),
                         .mostly_rounding = sw_figures_mostly_rounding(job, &solution->figures)};
}

shapwise_status sw_solve(const sw_game *game, const sw_request *request, const sw_extras *extras,
                         sw_solution *solution, sw_arena *arena, sw_estimate *estimate,
                         shapwise_error *error)
{
    sw_job *job = &solution->job;
    sw_plan plan;
    shapwise_status status;

    if (request->n_targets == 0)
        return sw_fail(error, SHAPWISE_USAGE, "no output to explain; choose a target");
    *job = open_job(game, request, extras, &solution->arena);
    if (solution->arena.failed)
        return sw_no_memory(error);
    if ((status = sw_plan_job(job, &plan, error)) != SHAPWISE_OK)
        return status;
    solution->figures.items = sw_arena_alloc(&solution->arena, job->n_figures, sizeof(sw_figure));
    if (solution->arena.failed)
        return sw_no_memory(error);
    if ((status = sw_job_predict(job, error)) != SHAPWISE_OK ||
        (status = plan.estimator->run(job, &solution->figures, error)) != SHAPWISE_OK)
        return status;

    const sw_estimate made = describe(solution, plan.name, arena);

    if (arena->failed)
        return sw_no_memory(error);
    *estimate = made;
    return SHAPWISE_OK;
}

shapwise_status sw_estimate_shapley(const sw_game *game, const sw_request *request, sw_arena *arena,
                                    sw_estimate *estimate, shapwise_error *error)
{
    sw_solution solution = {0};
    const shapwise_status status = sw_solve(game, request, &(sw_extras){.scale = request->scale},
                                            &solution, arena, estimate, error);

    sw_arena_free(&solution.arena);
    return status;
}
