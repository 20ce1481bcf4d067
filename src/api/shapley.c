/* The caller's own game. */
#include <string.h>

#include "base/memory.h"
#include "core/method.h"
#include "estimators/estimate.h"

/* Nothing is known of a call's cost. This enumerates up to 11 players. */
enum { LEAST_DEFAULT_BUDGET = 2048, DEFAULT_CALLS_PER_PLAYER = 64, DEFAULT_CALLS_PER_PAIR = 8 };

enum { MOST_PLAYERS = 1000000 };

typedef struct {
    shapwise_game_fn function;
    void *context;
    sw_game game;
    shapwise_task task;
    const shapwise_options *options;
} bare_game;

static shapwise_status score(void *context, const sw_coalitions *coalitions, const sw_work *work,
                             double *raw, shapwise_error *error)
{
    const bare_game *bare = context;
    const size_t count = coalitions->count * bare->game.n_outputs;

    (void)work;
    if (bare->function(bare->context, coalitions->masks, coalitions->count, raw) != 0)
        return sw_fail(error, SHAPWISE_CALLBACK, "the game's function failed");
    for (size_t i = 0; bare->game.link == SW_LINK_PROBABILITY && i < count; i++)
        if (raw[i] < 0 || raw[i] > 1 + 1e-6)
            return sw_fail(error, SHAPWISE_INVALID,
                           "this scale or index takes probabilities, but the game gave a score "
                           "outside 0 to 1; use --scale raw and --index shapley");
    return SHAPWISE_OK;
}

static shapwise_status check_options(const shapwise_options *options, shapwise_error *error)
{
    if (options->for_texts || options->for_tables)
        return sw_fail(error, SHAPWISE_USAGE,
                       "--%s is for %s models, not for a bare game; leave it out",
                       options->for_texts ? options->for_texts : options->for_tables,
                       options->for_texts ? "text" : "table");
    if (options->interval && !sw_chosen(options->interval, "none") &&
        !sw_chosen(options->interval, "sampling"))
        return sw_fail(error, SHAPWISE_USAGE,
                       "a bare game has no %s interval; use --interval sampling or none",
                       options->interval);
    return SHAPWISE_OK;
}

static const char *const *numbers_as_names(size_t count, sw_arena *arena)
{
    const char **names = sw_arena_alloc(arena, count, sizeof *names);

    for (size_t i = 0; names && i < count; i++)
        names[i] = sw_arena_printf(arena, "%zu", i);
    return names;
}

static sw_request make_request(const bare_game *bare, const sw_targets *targets)
{
    const size_t n = bare->game.n_players;
    const size_t n_pairs = bare->task == SHAPWISE_INTERACTIONS ? n * (n - 1) / 2 : 0;
    sw_request request = sw_request_from_options(bare->options);

    _Static_assert(SW_PREDICTED == SW_TOP_OUTPUT, "targets pass unchanged");
    request.n_targets = targets->count;
    request.outputs = targets->outputs;
    request.scale = sw_scale_named(bare->options->scale, SW_SCALE_RAW);
    request.work = sw_options_work(bare->options, "Explaining");
    request.default_budget = sw_max_size(
        LEAST_DEFAULT_BUDGET, DEFAULT_CALLS_PER_PLAYER * n + DEFAULT_CALLS_PER_PAIR * n_pairs);
    return request;
}

static const shapwise_value *describe_method(const bare_game *bare, const sw_interactions *found,
                                             sw_arena *arena)
{
    sw_builder object = {0};

    sw_put_string(&object, "version", SHAPWISE_VERSION);
    if (bare->task == SHAPWISE_INTERACTIONS)
        sw_interactions_put_method(found, &object);
    else
        sw_estimate_put_method(&found->estimate, &object);
    if (bare->options->samples)
        sw_put_count(&object, "samples", bare->options->samples);
    sw_put_count(&object, "seed", bare->options->seed);
    return sw_build(&object, arena);
}

static void add_records(const bare_game *bare, const sw_interactions *found,
                        const char *const *outputs, shapwise_results *results)
{
    const char *const *names = numbers_as_names(bare->game.n_players, &results->arena);
    const shapwise_value *method = describe_method(bare, found, &results->arena);

    for (size_t t = 0; t < found->estimate.n_targets; t++) {
        shapwise_record *record = sw_results_add(results, SHAPWISE_RECORD_EXPLANATION, NULL);

        if (!record)
            return;
        record->output = outputs[found->estimate.targets[t].output];
        record->names = names;
        record->method = method;
        if (bare->task == SHAPWISE_INTERACTIONS)
            sw_interactions_to_record(found, t, results, record);
        else
            sw_estimate_to_record(&found->estimate, t, results, record);
    }
    if (bare->options->top_pairs && !results->arena.failed)
        sw_keep_top_pairs(results, bare->options->top_pairs);
}

static shapwise_status explain(bare_game *bare, sw_arena *scratch, shapwise_results *results,
                               shapwise_error *error)
{
    const char *const *outputs = numbers_as_names(bare->game.n_outputs, &results->arena);
    const bool pairs = bare->task == SHAPWISE_INTERACTIONS;
    const sw_interaction_index index = sw_interaction_index_from_options(bare->options);
    const sw_signature signature = {.n_outputs = bare->game.n_outputs, .outputs = outputs};
    sw_targets targets;
    sw_interactions found = {0};
    shapwise_status status = results->arena.failed ? sw_no_memory(error)
                                                   : sw_choose_targets(&signature, bare->options,
                                                                       scratch, &targets, error);

    if (status != SHAPWISE_OK)
        return status;

    const sw_request request = make_request(bare, &targets);

    if (request.scale != SW_SCALE_RAW || (pairs && index == SW_INTERACTION_ASYMMETRIC))
        bare->game.link = SW_LINK_PROBABILITY;
    status = pairs ? sw_estimate_interactions(&bare->game, &request, index, scratch, &found, error)
                   : sw_estimate_shapley(&bare->game, &request, scratch, &found.estimate, error);
    if (status == SHAPWISE_OK)
        add_records(bare, &found, outputs, results);
    return status;
}

shapwise_status shapwise_shapley(shapwise_game_fn game, void *context, size_t n_players,
                                 size_t n_outputs, shapwise_task task,
                                 const shapwise_options *options, shapwise_results **results,
                                 shapwise_error *error)
{
    if (!game || !results)
        return sw_fail(error, SHAPWISE_USAGE, "game and results must not be NULL");
    if (n_outputs == 0 || n_outputs > MOST_PLAYERS || n_players > MOST_PLAYERS)
        return sw_fail(error, SHAPWISE_USAGE,
                       "a game has 0 to %d players and 1 to %d outputs, not %zu and %zu",
                       MOST_PLAYERS, MOST_PLAYERS, n_players, n_outputs);
    if (task != SHAPWISE_EXPLAIN && task != SHAPWISE_INTERACTIONS)
        return sw_fail(error, SHAPWISE_USAGE,
                       "a bare game takes the task SHAPWISE_EXPLAIN or SHAPWISE_INTERACTIONS");

    bare_game bare = {.function = game,
                      .context = context,
                      .game = {n_players, n_outputs, .score = score, .context = &bare},
                      .task = task,
                      .options = sw_default_options(options)};
    sw_arena scratch = {0};
    shapwise_results *made = sw_results_create();
    shapwise_status status = made ? check_options(bare.options, error) : sw_no_memory(error);

    if (status == SHAPWISE_OK)
        status = explain(&bare, &scratch, made, error);
    sw_arena_free(&scratch);
    return sw_results_hand_over(made, status, results, error);
}
