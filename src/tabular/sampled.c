/* Any table model, by sampling its game against a background. */
#include "base/memory.h"
#include "base/pool.h"
#include "estimators/estimate.h"
#include "tabular/game.h"
#include "tabular/loss.h"
#include "tabular/methods.h"

enum { ROWS_PER_THREAD = 4 };

typedef struct {
    sw_table_explainer table;
    sw_request request;
    sw_interaction_index index;
    sw_table_background background;
    const sw_walker *walker;
    bool of_loss;
    sw_loss loss;
} explainer;

typedef struct {
    sw_arena arena;
    sw_interactions found; /* only its estimate, unless pairs are wanted */
    bool failed;           /* this row alone, for `reason` */
    shapwise_error reason;
} row_result;

/* Rows are estimated a wave at a time, and then recorded in order. */
typedef struct {
    const explainer *explainer;
    const sw_call *call;
    sw_table_records records;
    double *bases; /* [n_outputs]; NULL for a background of one row */
    size_t first;
    row_result *wave;
    sw_work work;
} batch;

static shapwise_status ask_for_background(const sw_setup *setup, shapwise_error *error)
{
    const char *name = setup->model->name;

    if (!setup->model->predictor.additive)
        return sw_fail(error, SHAPWISE_USAGE,
                       "%s needs a background: rows whose cells stand in for absent ones; give "
                       "one, such as the training rows",
                       name);
    if (!sw_table_scale_is_sum(setup))
        return sw_fail(error, SHAPWISE_USAGE,
                       "the %s of %s is not a sum of leaves, so its values are sampled against a "
                       "background; give rows with --background, or drop --scale for exact values",
                       setup->options->scale, name);
    return sw_fail(error, SHAPWISE_USAGE, "%s samples against a background; give --background",
                   sw_chosen(setup->options->index, "asymmetric") ? "the asymmetric index"
                                                                  : "that estimator");
}

static shapwise_status finish(const sw_setup *setup, void *state, shapwise_error *error)
{
    const sw_predictor *predictor = &setup->model->predictor;
    explainer *made = state;
    shapwise_status status;

    made->of_loss = setup->options->loss;
    if (made->of_loss && (status = sw_loss_prepare(setup, &made->table.arena, &made->loss, error)))
        return status;
    if (!setup->stand_ins)
        return ask_for_background(setup, error);
    if (sw_chosen(setup->options->interval, "ensemble"))
        return sw_fail(error, SHAPWISE_USAGE,
                       "the values of %s are sampled here, so their interval is of kind sampling; "
                       "an ensemble interval needs a bagged forest's exact values, or several "
                       "models",
                       setup->model->name);
    made->request = sw_request_from_options(setup->options);
    made->request.scale = made->table.scale;
    made->request.cheap_calls = true;
    made->index = sw_interaction_index_from_options(setup->options);
    if (predictor->walker)
        made->walker =
            predictor->walker(predictor->context, &made->table.used.groups, &made->table.arena);
    return sw_table_background_make(setup, &made->table.arena, &made->background, error);
}

static shapwise_status prepare(const sw_setup *setup, void **state, shapwise_error *error)
{
    return sw_table_explainer_make(setup, sizeof(explainer), finish, state, error);
}

static const size_t *choose_outputs(const sw_targets *targets, size_t row, sw_arena *arena)
{
    size_t *outputs = sw_arena_alloc(arena, targets->count, sizeof *outputs);

    for (size_t i = 0; outputs && i < targets->count; i++) {
        outputs[i] = targets->outputs[i];
        if (outputs[i] == SW_PREDICTED)
            outputs[i] = targets->predicted ? targets->predicted[row] : SW_TOP_OUTPUT;
    }
    return outputs;
}

/* Directed pairs are defined by means over all players, so the unused ones play too. */
static bool is_directed(const batch *b)
{
    return b->call->task == SHAPWISE_INTERACTIONS &&
           b->explainer->index == SW_INTERACTION_ASYMMETRIC;
}

/* A pipeline's source cells come first. Their codes vary with the batch, so they seed nothing. */
static size_t columns_only_shown(const sw_signature *signature)
{
    for (size_t j = 0; j < signature->n_columns; j++)
        if (signature->columns[j].derived)
            return j;
    return 0;
}

static shapwise_status estimate(const batch *b, const sw_game *game, const sw_request *request,
                                row_result *result)
{
    return b->call->task == SHAPWISE_INTERACTIONS
               ? sw_estimate_interactions(game, request, b->explainer->index, &result->arena,
                                          &result->found, &result->reason)
               : sw_estimate_shapley(game, request, &result->arena, &result->found.estimate,
                                     &result->reason);
}

static shapwise_status estimate_loss(const batch *b, const sw_row *row, const sw_game *responses,
                                     sw_request *request, row_result *result)
{
    const sw_loss *loss = &b->explainer->loss;
    sw_row_loss own;
    sw_game game;
    shapwise_status status =
        sw_loss_game(loss, row, responses, b->call->task, &own, &game, request, &result->reason);

    if (status == SHAPWISE_OK)
        status = estimate(b, &game, request, result);
    if (status == SHAPWISE_OK && loss->rough && !result->found.estimate.exact)
        result->found.estimate.estimator = "walks"; /* by which summaries know rough values */
    return status;
}

static shapwise_status estimate_row(void *context, size_t task, size_t lane, shapwise_error *error)
{
    const batch *b = context;
    const explainer *e = b->explainer;
    const shapwise_rows *rows = b->call->rows;
    const size_t row = b->first + task;
    const sw_table_game table = {&e->table.model->predictor,
                                 is_directed(b) ? &e->table.players.groups : &e->table.used.groups,
                                 rows->cells + row * rows->n_columns, e->background,
                                 is_directed(b) ? NULL : e->walker};
    const sw_game game = sw_table_game_view(&table);
    row_result *result = &b->wave[task];
    const size_t shown = columns_only_shown(&e->table.model->signature);
    sw_request request = e->request;

    (void)lane;
    if (rows->items[row].error)
        return SHAPWISE_OK;
    request.seed = sw_table_row_seed(request.seed, table.row + shown, rows->n_columns - shown);
    request.n_targets = b->call->targets.count;
    request.outputs = choose_outputs(&b->call->targets, row, &result->arena);
    request.bases = b->bases;
    request.work = b->work;
    if (!request.outputs)
        return sw_no_memory(error);

    const shapwise_status status =
        e->of_loss ? estimate_loss(b, &rows->items[row], &game, &request, result)
                   : estimate(b, &game, &request, result);

    /* Any other failure, such as too small a budget, would be the same for every row. */
    result->failed = status == SHAPWISE_INVALID;
    if (status == SHAPWISE_OK || result->failed)
        return SHAPWISE_OK;
    return sw_fail(error, status, "%s", result->reason.message);
}

/* Shares the previous row's method where it is the same. */
static void describe_method(batch *b, const sw_interactions *found)
{
    sw_builder object = {0};

    sw_put_members(&object, b->explainer->table.method);
    if (b->call->task == SHAPWISE_INTERACTIONS)
        sw_interactions_put_method(found, &object);
    else
        sw_estimate_put_method(&found->estimate, &object);
    sw_put_count(&object, "seed", b->explainer->request.seed);
    b->records.method = sw_build_shared(&object, b->records.method, &b->records.results->arena);
}

static void add_row(batch *b, size_t row, const row_result *result)
{
    const sw_row *item = &b->call->rows->items[row];
    const sw_estimate *estimate = &result->found.estimate;
    shapwise_results *results = b->records.results;

    if (item->error || result->failed) {
        sw_results_add_error(results, item, item->error ? item->error : result->reason.message);
        return;
    }
    describe_method(b, &result->found);
    for (size_t i = 0; i < estimate->n_targets; i++) {
        shapwise_record *record =
            sw_table_records_add(&b->records, row, estimate->targets[i].output);

        if (record && b->call->task == SHAPWISE_INTERACTIONS)
            sw_interactions_to_record(&result->found, i, results, record);
        else if (record)
            sw_estimate_to_record(estimate, i, results, record);
        if (record && b->explainer->of_loss)
            sw_loss_to_record(&b->explainer->loss, &results->arena, record);
        if (record && is_directed(b))
            sw_zero_unused_players(&b->explainer->table.used, record, &results->arena);
        else if (record)
            sw_add_unused_players(&b->explainer->table.used, b->call->task == SHAPWISE_INTERACTIONS,
                                  record, &results->arena);
    }
}

static shapwise_status run_wave(batch *b, size_t count, shapwise_error *error)
{
    const double n_rows = (double)b->call->rows->count;

    b->work = sw_work_slice(&b->call->work, (double)b->first / n_rows,
                            (double)(b->first + count) / n_rows);

    shapwise_status status = count == 1 ? estimate_row(b, 0, 0, error)
                                        : sw_pool_run(&b->work, count, estimate_row, b, error);

    for (size_t i = 0; i < count; i++) {
        if (status == SHAPWISE_OK)
            add_row(b, b->first + i, &b->wave[i]);
        sw_arena_free(&b->wave[i].arena);
        b->wave[i].failed = false;
    }
    return status == SHAPWISE_OK ? sw_work_report(&b->work, 1, error) : status;
}

static shapwise_status run(const void *state, const sw_call *call, shapwise_results *results,
                           shapwise_error *error)
{
    const explainer *e = state;
    const sw_predictor *predictor = &e->table.model->predictor;
    const size_t n_rows = call->rows->count, threads = call->work.threads;
    const sw_work starting = sw_work_slice(&call->work, 0, 0);

    /* A wave of one row stays on this thread, as the caller's own function must. */
    const bool by_rows = predictor->native && threads > 1 && n_rows >= threads;
    const size_t wave_size = by_rows ? ROWS_PER_THREAD * threads : 1;
    sw_arena scratch = {0};
    batch b = {e, call, .wave = sw_arena_alloc(&scratch, wave_size, sizeof *b.wave)};

    if (e->background.count > 1 && !e->of_loss)
        b.bases = sw_arena_alloc(&scratch, predictor->signature->n_outputs, sizeof *b.bases);

    shapwise_status status =
        scratch.failed ? sw_no_memory(error) : sw_table_check_task(call->task, error);

    /* They are found for each run, since the caller's function may have changed. */
    if (status == SHAPWISE_OK && b.bases)
        status = sw_background_means(predictor, e->table.scale, &e->background, &starting, b.bases,
                                     error);
    if (status == SHAPWISE_OK)
        status =
            sw_table_records_begin(&e->table.players, call->rows, NULL, results, &b.records, error);
    for (; status == SHAPWISE_OK && b.first < n_rows; b.first += wave_size)
        status = run_wave(&b, sw_min_size(wave_size, n_rows - b.first), error);
    sw_arena_free(&scratch);
    return status;
}

const sw_method sw_sampled_table_method = {
    .prepare = prepare, .run = run, .free = sw_table_explainer_free, sw_batch_by_thread};
