/* Shapley values are linear, so the mean of the members' values explains the members' mean. */
#include <string.h>

#include "base/memory.h"
#include "base/stats.h"
#include "ensemble/ensemble.h"
#include "ensemble/record.h"
#include "tabular/used_players.h"

typedef struct {
    const sw_method *method;
    void *state;
} member_explainer;

typedef struct {
    sw_arena arena;
    sw_averaging averaging;
    sw_table_players players;        /* none for texts */
    shapwise_options member_options; /* a view of the explainer's, but for the interval */
    member_explainer members[];
} ensemble_explainer;

static bool applies(const sw_setup *setup)
{
    return sw_members_of(setup->model) != NULL;
}

static void free_explainer(void *state)
{
    ensemble_explainer *explainer = state;

    for (size_t m = 0; m < explainer->averaging.n_members; m++)
        if (explainer->members[m].state)
            explainer->members[m].method->free(explainer->members[m].state);
    sw_arena_free(&explainer->arena);
    sw_free(explainer);
}

static sw_averaging plan_averaging(const sw_setup *setup, size_t n_members)
{
    const shapwise_options *options = setup->options;

    return (sw_averaging){.model = setup->model,
                          .n_members = n_members,
                          .interval = sw_chosen(options->interval, "none")       ? NULL
                                      : sw_chosen(options->interval, "sampling") ? "sampling"
                                                                                 : "ensemble",
                          .level = options->level,
                          .t = sw_t_critical(options->level, (double)n_members - 1)};
}

static shapwise_status read_players(const sw_setup *setup, ensemble_explainer *made,
                                    shapwise_error *error)
{
    const shapwise_status status = sw_table_players_read(
        &setup->model->signature, setup->options->groups, &made->arena, &made->players, error);

    if (status == SHAPWISE_OK)
        sw_find_used_players(&made->players, &made->arena);
    return status == SHAPWISE_OK && made->arena.failed ? sw_no_memory(error) : status;
}

static shapwise_status prepare(const sw_setup *setup, void **state, shapwise_error *error)
{
    const sw_members *members = sw_members_of(setup->model);
    ensemble_explainer *made = sw_calloc(1, sizeof *made + members->count * sizeof *made->members);
    shapwise_status status = SHAPWISE_OK;

    if (!made)
        return sw_no_memory(error);
    made->averaging = plan_averaging(setup, members->count);
    made->member_options = *setup->options;
    if (sw_chosen(setup->options->interval, "ensemble"))
        made->member_options.interval = NULL;
    for (size_t m = 0; m < members->count && status == SHAPWISE_OK; m++) {
        const sw_setup own = {members->models[m], &made->member_options, setup->stand_ins,
                              setup->method_for};

        made->members[m].method = setup->method_for(&own);
        status = made->members[m].method->prepare(&own, &made->members[m].state, error);
    }
    if (status == SHAPWISE_OK && setup->model->signature.n_columns)
        status = read_players(setup, made, error);
    if (status == SHAPWISE_OK)
        *state = made;
    else
        free_explainer(made);
    return status;
}

/* Every member must explain the output that the ensemble predicts, not its own. */
static shapwise_status impose_predicted(const shapwise_model *model, sw_call *call,
                                        sw_arena *scratch, shapwise_error *error)
{
    const size_t n_rows = call->rows->count, n = model->signature.n_outputs;
    const sw_work work = sw_work_slice(&call->work, 0, 0);
    bool needed = false;

    for (size_t i = 0; i < call->targets.count; i++)
        needed |= call->targets.outputs[i] == SW_PREDICTED;
    if (!needed || call->targets.predicted)
        return SHAPWISE_OK;

    double *raw = sw_arena_alloc(scratch, n_rows, n * sizeof *raw);
    sw_outcome *outcomes = sw_arena_alloc(scratch, n_rows, sizeof *outcomes);
    size_t *predicted = sw_arena_alloc(scratch, n_rows, sizeof *predicted);

    if (scratch->failed)
        return sw_no_memory(error);

    const shapwise_status status =
        sw_model_score(model, call->rows, &work, raw, outcomes, scratch, error);

    for (size_t row = 0; row < n_rows; row++)
        predicted[row] = sw_top_output(raw + row * n, n);
    call->targets.predicted = predicted;
    return status;
}

/* Why the row that the cursors point at has no mean, or NULL. */
static const char *find_failure(const shapwise_record *const *cursors, size_t count)
{
    for (size_t m = 0; m < count; m++)
        if (cursors[m]->error)
            return cursors[m]->error;
    if (sw_records_line_up(cursors, count))
        return NULL;
    return "the models split or cut this text differently; give the row its own words, or set "
           "--max-length";
}

/* An ensemble's raw values are its members', whatever its own link. */
static sw_link raw_link(const shapwise_model *model)
{
    while (sw_members_of(model))
        model = sw_members_of(model)->models[0];
    return model->signature.link;
}

static shapwise_status check_scales(const sw_members *members,
                                    const shapwise_record *const *cursors, shapwise_error *error)
{
    const bool raw = strcmp(cursors[0]->scale, sw_scale_name(SW_SCALE_RAW)) == 0;

    for (size_t m = 1; m < members->count; m++) {
        if (strcmp(cursors[0]->scale, cursors[m]->scale) != 0)
            return sw_fail(error, SHAPWISE_USAGE,
                           "the models' own scales differ (%s and %s); choose one with --scale",
                           cursors[0]->scale, cursors[m]->scale);
        if (raw && raw_link(members->models[0]) != raw_link(members->models[m]))
            return sw_fail(error, SHAPWISE_USAGE,
                           "the raw scores of %s and %s are of different kinds, so they have no "
                           "mean; use --scale response",
                           members->models[0]->name, members->models[m]->name);
    }
    return SHAPWISE_OK;
}

/* Averages one row, and moves each member's cursor past it. */
static shapwise_status add_row(sw_averaging *averaging, const sw_call *call, const sw_row *row,
                               const shapwise_record **cursors, shapwise_results *results,
                               shapwise_error *error)
{
    const size_t count = averaging->n_members;
    const char *failure = find_failure(cursors, count);

    if (failure) {
        sw_results_add_error(results, row, failure);
        for (size_t m = 0; m < count; m++)
            cursors[m] += cursors[m]->error ? 1 : call->targets.count;
        return SHAPWISE_OK;
    }

    const shapwise_status status = check_scales(sw_members_of(averaging->model), cursors, error);

    for (size_t target = 0; status == SHAPWISE_OK && target < call->targets.count; target++) {
        sw_average_records(averaging, cursors, results);
        for (size_t m = 0; m < count; m++)
            cursors[m]++;
    }
    return status;
}

static shapwise_status run(const void *state, const sw_call *asked, shapwise_results *results,
                           shapwise_error *error)
{
    if (asked->task == SHAPWISE_DIAGNOSE)
        return sw_fail(error, SHAPWISE_USAGE, "a diagnosis is of one model; give a single --model");

    const ensemble_explainer *explainer = state;
    sw_averaging averaging = explainer->averaging;
    const size_t count = averaging.n_members;
    sw_call call = *asked;
    sw_arena scratch = {0};
    shapwise_results *parts = sw_arena_alloc(&scratch, count, sizeof *parts);
    const shapwise_record **cursors = sw_arena_alloc(&scratch, count, sizeof *cursors);

    averaging.last_own_methods = sw_arena_alloc(&scratch, count, sizeof(void *));
    averaging.player_details = sw_values_copy(explainer->players.details,
                                              explainer->players.groups.n_players, &results->arena);

    shapwise_status status = scratch.failed
                                 ? sw_no_memory(error)
                                 : impose_predicted(averaging.model, &call, &scratch, error);

    for (size_t m = 0; m < count && status == SHAPWISE_OK; m++) {
        call.work = sw_work_part(&asked->work, m, count);
        status =
            explainer->members[m].method->run(explainer->members[m].state, &call, &parts[m], error);
        if (status == SHAPWISE_OK && parts[m].arena.failed)
            status = sw_no_memory(error);
        cursors[m] = parts[m].records;
    }
    for (size_t row = 0; row < call.rows->count && status == SHAPWISE_OK; row++)
        status = add_row(&averaging, &call, &call.rows->items[row], cursors, results, error);
    for (size_t m = 0; parts && m < count; m++) {
        /* The means share their names and texts with the first member's records. */
        sw_arena_adopt(m == 0 ? &results->arena : &scratch, &parts[m].arena);
        sw_free(parts[m].records);
    }
    sw_arena_free(&scratch);
    return status;
}

static size_t batch_size(const void *state, size_t threads)
{
    const ensemble_explainer *explainer = state;
    size_t least = SIZE_MAX;

    for (size_t m = 0; m < explainer->averaging.n_members; m++) {
        const member_explainer *member = &explainer->members[m];

        least = sw_min_size(least, member->method->batch_size(member->state, threads));
    }
    return least;
}

const sw_method sw_ensemble_method = {applies, prepare, run, free_explainer, batch_size};
