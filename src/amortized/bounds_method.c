/* Interval Shapley values of an ensemble itself, with absent cells from a background. */
#include <math.h>

#include "amortized/bounds.h"
#include "amortized/bounds_records.h"
#include "amortized/trained_methods.h"
#include "base/memory.h"
#include "tabular/game.h"

typedef struct {
    sw_arena arena;
    sw_bounds bounds;
    sw_predictor predictor;
    sw_table_players players;
    sw_table_game game; /* without its row */
    sw_part_estimation estimation;
} bounds_state;

static bool applies(const sw_setup *setup)
{
    return setup->model->signature.n_columns && sw_chosen(setup->options->interval, "bounds");
}

static void free_state(void *state)
{
    sw_arena_free(&((bounds_state *)state)->arena);
    sw_free(state);
}

static shapwise_status write_method(const sw_setup *setup, bounds_state *self,
                                    shapwise_error *error)
{
    sw_builder object = {0};

    sw_method_open(&object, setup->model);
    sw_put_string(&object, "prediction_interval", self->bounds.range ? "range" : "t");
    sw_put_count(&object, "members", setup->model->predictor.n_members);

    const shapwise_status status = sw_method_put_background(&object, setup->stand_ins, error);

    self->estimation.method = sw_build(&object, &self->arena);
    return status == SHAPWISE_OK && self->arena.failed ? sw_no_memory(error) : status;
}

static shapwise_status fill_state(const sw_setup *setup, bounds_state *self, shapwise_error *error)
{
    const shapwise_options *options = setup->options;
    const sw_signature *signature = &setup->model->signature;
    const shapwise_rows *background = setup->stand_ins;
    const bool range = sw_chosen(options->prediction_interval, "range");

    self->bounds = sw_bounds_of(&setup->model->predictor, range, options->level);
    self->predictor = sw_bounds_predictor(&self->bounds);
    self->game = (sw_table_game){
        .predictor = &self->predictor,
        .groups = &self->estimation.used.groups,
        .background = sw_arena_copy(&self->arena, background->cells, background->count,
                                    background->n_columns * sizeof *background->cells),
        .n_background = background->count};
    self->estimation = (sw_part_estimation){.request = sw_request_from_options(options),
                                            .bounds = true,
                                            .level = range ? NAN : options->level};

    shapwise_status status =
        sw_choose_response_scale(setup, sw_raw_is_response(signature->link), "bounds explain",
                                 &self->estimation.scale, error);

    if (status == SHAPWISE_OK)
        status =
            sw_table_players_read(signature, options->groups, &self->arena, &self->players, error);
    if (status == SHAPWISE_OK)
        self->estimation.used = sw_find_used_players(&self->players, &self->arena);
    return status == SHAPWISE_OK ? write_method(setup, self, error) : status;
}

static shapwise_status prepare(const sw_setup *setup, void **state, shapwise_error *error)
{
    if (setup->model->predictor.n_members < 2)
        return sw_fail(error, SHAPWISE_USAGE,
                       "%s is a single model, so its prediction has no bounds; give a bagged "
                       "forest or several models",
                       setup->model->name);
    if (!setup->stand_ins)
        return sw_fail(error, SHAPWISE_USAGE,
                       "--interval bounds needs rows to stand in for absent cells; give "
                       "--background, or a trained --explainer");

    bounds_state *self = sw_calloc(1, sizeof *self);
    const shapwise_status status = self ? fill_state(setup, self, error) : sw_no_memory(error);

    if (status == SHAPWISE_OK)
        *state = self;
    else if (self)
        free_state(self);
    return status;
}

/* A record's own prediction is the midpoint of the bounds, which need not be the model's. */
static void add_model_prediction(shapwise_record *record, double response, sw_arena *arena)
{
    sw_builder object = {0};

    sw_put_number(&object, "model_prediction", response);
    record->details = sw_build(&object, arena);
}

static shapwise_status explain_row(const bounds_state *self, const sw_call *call, size_t row,
                                   double *responses, const sw_table_records *records,
                                   shapwise_error *error)
{
    const sw_work quiet = {.threads = 1};
    sw_table_game table = self->game;

    table.row = call->rows->cells + row * call->rows->n_columns;

    const sw_game game = sw_table_game_view(&table);
    shapwise_results *results = records->results;
    const size_t n_outputs = self->players.signature->n_outputs, before = results->count;
    shapwise_status status =
        sw_predict_responses(self->bounds.ensemble, table.row, 1, &quiet, responses, error);

    if (status == SHAPWISE_OK)
        status = sw_estimate_parts(&self->estimation, &game, call, row, responses, records, error);
    for (size_t t = 0; before + t < results->count && !results->records[before + t].error; t++)
        add_model_prediction(
            &results->records[before + t],
            responses[sw_target_output(&call->targets, t, row, responses, n_outputs)],
            &results->arena);
    return status;
}

static shapwise_status run(const void *state, const sw_call *call, shapwise_results *results,
                           shapwise_error *error)
{
    const bounds_state *self = state;
    sw_table_records records;

    if (call->task != SHAPWISE_EXPLAIN)
        return sw_fail(error, SHAPWISE_USAGE,
                       "--interval bounds serves only `explain`; choose another interval");

    double *responses = sw_calloc(self->players.signature->n_outputs, sizeof *responses);
    shapwise_status status = responses ? sw_table_records_begin(&self->players, call->rows, NULL,
                                                                results, &records, error)
                                       : sw_no_memory(error);

    for (size_t row = 0; row < call->rows->count && status == SHAPWISE_OK; row++) {
        const sw_row *item = &call->rows->items[row];

        if (item->error)
            sw_results_add_error(results, item, item->error);
        else
            status = explain_row(self, call, row, responses, &records, error);
    }
    sw_free(responses);
    return status;
}

const sw_method sw_bounds_method = {applies, prepare, run, free_state, sw_batch_by_thread};
