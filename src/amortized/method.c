/* From rows to records, by the networks or by an estimator. */
#include <math.h>

#include "amortized/method.h"
#include "base/pool.h"

enum { VALUES_AT_ONCE = 1 << 18, ROWS_A_PIECE = 96 };

/* How far a surrogate may miss a probability, or any other response, without a note. */
static const double far_probability = 0.1, far_deviations = 0.25;

static bool applies(const sw_setup *setup)
{
    return sw_trained_model_of(setup->model) ||
           (setup->model->signature.n_columns && sw_chosen(setup->options->interval, "bounds"));
}

/* A call, and the block of its rows that is being explained. */
typedef struct {
    const sw_amortized_plan *plan;
    const sw_trained *trained;
    const sw_call *call;
    sw_table_records records;
    size_t first, end, n_outputs, n_scores;
    double *responses; /* [row][n_outputs]: the original model's, if there is one */

    /* As sw_trained_explain gives them; without it, the responses and NULL. */
    double *scores, *values;
    shapwise_results *parts; /* an empty one for each piece of a block */
} job;

static const double *scores_of(const job *j, size_t row)
{
    return j->scores + (row - j->first) * j->n_scores;
}

static size_t output_of(const job *j, size_t row, size_t target)
{
    return sw_target_output(&j->call->targets, target, row, scores_of(j, row), j->n_outputs);
}

static void put_pair(sw_builder *object, const char *key, double lower, double upper)
{
    sw_open_list(object, key);
    sw_put_number(object, NULL, lower);
    sw_put_number(object, NULL, upper);
    sw_close(object);
}

/* Gives a record the midpoints, the sorted ends and their flags. */
static void set_bounds(shapwise_record *record, sw_target_estimate lower, sw_target_estimate upper,
                       double level, sw_arena *arena)
{
    const size_t n = record->n_features;
    double *values = sw_arena_alloc(arena, n, 3 * sizeof *values);
    uint8_t *reversed = sw_arena_alloc(arena, n, 1);
    sw_builder object = {0};

    if (arena->failed)
        return;
    for (size_t i = 0; i < n; i++) {
        const double from = lower.shapley.values[i], to = upper.shapley.values[i];

        reversed[i] = from > to;
        values[i] = (from + to) / 2;
        values[n + i] = reversed[i] ? to : from;
        values[2 * n + i] = reversed[i] ? from : to;
    }
    put_pair(&object, "base", lower.base, upper.base);
    put_pair(&object, "prediction", lower.prediction, upper.prediction);
    record->base = (lower.base + upper.base) / 2;
    record->prediction = (lower.prediction + upper.prediction) / 2;
    record->values = values;
    record->low = values + n;
    record->high = values + 2 * n;
    record->reversed = reversed;
    record->interval = "bounds";
    record->level = level;
    record->interval_details = sw_build(&object, arena);
}

/* ---- By the networks ---- */

/* The networks' own values for one of a row's scores. */
static const double *values_of(const job *j, size_t row, size_t score)
{
    return j->values + ((row - j->first) * j->n_scores + score) * j->trained->encoding.n_columns;
}

/* The networks may give credit to a column that the model turns out never to read. It earned that
 * by telling about the others, so they get it, by their sizes. */
static sw_target_estimate part_of(const job *j, size_t row, sw_interval_part part, size_t output)
{
    const size_t n = j->trained->encoding.n_columns, score = part * j->n_outputs + output;
    const sw_column *columns = j->trained->signature.columns;
    double *values =
        sw_arena_copy(&j->records.results->arena, values_of(j, row, score), n, sizeof *values);
    double credit = 0, size = 0;

    for (size_t c = 0; values && c < n; c++) {
        credit += columns[c].unused ? values[c] : 0;
        size += columns[c].unused ? 0 : fabs(values[c]);
    }
    for (size_t c = 0; values && credit != 0 && size > 0 && c < n; c++)
        values[c] = columns[c].unused ? 0 : values[c] + credit * fabs(values[c]) / size;
    return (sw_target_estimate){output, j->trained->base[score], scores_of(j, row)[score],
                                .shapley = {.values = values}};
}

/* The bars were measured round the networks' own values, so they grow by what those have moved. */
static void set_learned(const job *j, const double *own, size_t output, shapwise_record *record)
{
    const size_t n = record->n_features;
    double *ends = sw_arena_alloc(&j->records.results->arena, n, 2 * sizeof *ends);

    if (j->records.results->arena.failed)
        return;
    for (size_t i = 0; i < n; i++) {
        const double bar = j->trained->signature.columns[i].unused
                               ? 0
                               : sw_trained_error(j->trained, output, i, j->plan->error_rank) +
                                     fabs(record->values[i] - own[i]);

        ends[i] = record->values[i] - bar;
        ends[n + i] = record->values[i] + bar;
    }
    record->low = ends;
    record->high = ends + n;
    record->interval = "learned";
    record->level = j->plan->level;
}

static void add_network_values(const job *j, size_t row, size_t output)
{
    const sw_amortized_plan *plan = j->plan;
    shapwise_record *record = sw_table_records_add(&j->records, row, output);

    if (!record)
        return;
    record->scale = plan->scale;
    if (plan->bounds) {
        set_bounds(record, part_of(j, row, SW_LOWER, output), part_of(j, row, SW_UPPER, output),
                   plan->level, &j->records.results->arena);
        return;
    }

    const sw_target_estimate middle = part_of(j, row, SW_MIDDLE, output);

    record->base = middle.base;
    record->prediction = middle.prediction;
    record->values = middle.shapley.values;
    if (plan->learned)
        set_learned(j, values_of(j, row, output), output, record);
}

/* ---- By an estimator ---- */

static void add_records(const job *j, size_t row, const sw_estimate *estimate)
{
    const size_t n_targets = j->call->targets.count;
    sw_arena *arena = &j->records.results->arena;
    sw_builder object = {0};

    sw_put_members(&object, j->plan->method);
    sw_estimate_put_method(estimate, &object);
    sw_put_count(&object, "seed", j->plan->request.seed);

    const shapwise_value *method = sw_build(&object, arena);

    for (size_t t = 0; t < n_targets; t++) {
        const sw_target_estimate *parts = estimate->targets + t;
        shapwise_record *record = sw_table_records_add(&j->records, row, parts->output);

        if (!record)
            return;
        sw_estimate_to_record(estimate, t, j->records.results, record);
        record->scale = j->plan->scale;
        record->method = method;
        if (j->plan->bounds)
            set_bounds(record, parts[SW_LOWER * n_targets], parts[SW_UPPER * n_targets],
                       j->plan->level, arena);
        sw_add_unused_players(&j->plan->used, false, record, arena);
    }
}

/* Adds a record for each target, or one error if a score is not finite. */
static shapwise_status add_estimates(const job *j, size_t row, shapwise_error *error)
{
    const shapwise_rows *rows = j->call->rows;
    const double *cells = rows->cells + row * rows->n_columns;
    const size_t count = j->call->targets.count;
    sw_request request = j->plan->request;
    sw_arena arena = {0};
    sw_table_game table = j->plan->game;
    sw_estimate estimate;
    shapwise_error reason;
    size_t *outputs = sw_arena_alloc(&arena, count, SW_PARTS * sizeof *outputs);

    table.row = cells;
    request.n_targets = j->plan->bounds ? SW_PARTS * count : count;
    for (size_t i = 0; outputs && i < request.n_targets; i++)
        outputs[i] = i / count * j->n_outputs + output_of(j, row, i % count);
    request.outputs = outputs;
    request.seed = sw_table_row_seed(request.seed, cells, rows->n_columns);
    request.work = sw_work_part(&j->call->work, row, rows->count);

    const sw_game game = j->trained
                             ? sw_surrogate_game(j->trained, &j->plan->used.groups, cells, &arena)
                             : sw_table_game_view(&table);
    const shapwise_status status =
        arena.failed ? sw_no_memory(&reason)
                     : sw_estimate_shapley(&game, &request, &arena, &estimate, &reason);

    if (status == SHAPWISE_OK)
        add_records(j, row, &estimate);
    else if (status == SHAPWISE_INVALID)
        sw_results_add_error(j->records.results, &rows->items[row], reason.message);
    sw_arena_free(&arena);
    if (status != SHAPWISE_OK && status != SHAPWISE_INVALID)
        return sw_fail(error, status, "%s", reason.message);
    return sw_work_report(&request.work, 1, error);
}

/* ---- Where a surrogate should not be trusted ---- */

static void note_unfamiliar(const job *j, size_t row, shapwise_record *record)
{
    const sw_signature *signature = &j->trained->signature;
    const double *cells = j->call->rows->cells + row * signature->n_columns;
    sw_buffer note = {0};

    for (size_t c = 0; c < signature->n_columns; c++)
        if (!signature->columns[c].unused && sw_is_unfamiliar(&j->trained->encoding, c, cells[c]))
            sw_buffer_printf(&note, "%s\"%s\"",
                             note.size ? ", " : "The explainer has not learned this row's kind of ",
                             signature->columns[c].name);
    if (note.size) {
        sw_buffer_add_text(&note, ", so the values may be far off.");
        sw_results_add_note(j->records.results, record, sw_buffer_text(&note));
    }
    j->records.results->arena.failed |= note.failed;
    sw_buffer_free(&note);
}

static void note_moved_credit(const job *j, shapwise_record *record)
{
    for (size_t c = 0; j->values && c < j->trained->encoding.n_columns; c++) {
        if (j->trained->signature.columns[c].unused && sw_column_varies(&j->trained->encoding, c)) {
            sw_results_add_note(j->records.results, record,
                                "The explainer learned from columns that the model never reads, "
                                "whose values went to the others; train it again.");
            return;
        }
    }
}

/* A range's midpoint is not meant to be the model's prediction, which need only lie within it. */
static void note_distance(const job *j, size_t row, size_t output, double response,
                          shapwise_record *record)
{
    const sw_heads *heads = &j->trained->heads;
    const double *scores = scores_of(j, row) + output;
    const bool range = j->trained->range && heads->n_vectors == 2;
    const double low = range ? scores[SW_LOWER * heads->n_outputs] : record->prediction;
    const double high = range ? scores[SW_UPPER * heads->n_outputs] : record->prediction;
    const double far = heads->kind == SW_HEAD_LINEAR
                           ? far_deviations * heads->scaling[output].spread
                           : far_probability;

    if (fmax(low - response, response - high) > far)
        sw_results_add_note(j->records.results, record,
                            "The surrogate's prediction is far from the model's on this row, so "
                            "these values do not explain the model; explain it directly.");
}

/* A record's own prediction is a surrogate's, or the midpoint of bounds: not the model's. */
static void annotate(const job *j, size_t row, size_t output, shapwise_record *record)
{
    shapwise_results *results = j->records.results;
    const double response =
        j->responses ? j->responses[(row - j->first) * j->n_outputs + output] : NAN;
    sw_builder object = {0};

    if (j->trained) {
        sw_put_string(&object, "explains", "surrogate");
        if (j->trained->warning)
            sw_results_add_note(results, record, j->trained->warning);
        note_unfamiliar(j, row, record);
        note_moved_credit(j, record);
        if (j->responses)
            note_distance(j, row, output, response, record);
    }
    if (j->responses)
        sw_put_number(&object, "model_prediction", response);
    record->details = sw_build_shared(
        &object, record > results->records ? record[-1].details : NULL, &results->arena);
}

/* ---- Rows ---- */

static shapwise_status add_row(const job *j, size_t row, shapwise_error *error)
{
    shapwise_results *results = j->records.results;
    const size_t before = results->count;
    const shapwise_status status = j->values ? SHAPWISE_OK : add_estimates(j, row, error);

    for (size_t t = 0; t < j->call->targets.count && status == SHAPWISE_OK; t++) {
        const size_t output = output_of(j, row, t);

        if (j->values)
            add_network_values(j, row, output);
        if (before + t < results->count && !results->records[before + t].error)
            annotate(j, row, output, &results->records[before + t]);
    }
    return status;
}

/* Bad rows are kept from the original, which may be a function that refuses missing cells. */
static shapwise_status ask_original(const job *j, const sw_work *work, shapwise_error *error)
{
    const shapwise_rows *rows = j->call->rows;
    shapwise_status status = SHAPWISE_OK;

    for (size_t from = j->first, to; from < j->end && status == SHAPWISE_OK; from = to + 1) {
        to = sw_rows_next_bad(rows, from, j->end);
        if (to > from)
            status = sw_predict_responses(j->plan->original, rows->cells + from * rows->n_columns,
                                          to - from, work,
                                          j->responses + (from - j->first) * j->n_outputs, error);
    }
    return status;
}

static shapwise_status explain_rows(const job *j, size_t first, size_t end, const sw_work *work,
                                    shapwise_error *error)
{
    const shapwise_rows *rows = j->call->rows;
    const size_t at = (first - j->first) * j->n_scores;
    shapwise_status status =
        !j->trained
            ? SHAPWISE_OK
            : sw_trained_explain(j->trained, rows->cells + first * rows->n_columns, end - first,
                                 work, j->scores + at,
                                 j->values ? j->values + at * rows->n_columns : NULL, error);

    for (size_t row = first; row < end && status == SHAPWISE_OK; row++) {
        if (rows->items[row].error)
            sw_results_add_error(j->records.results, &rows->items[row], rows->items[row].error);
        else
            status = add_row(j, row, error);
    }
    return status;
}

/* Small networks cost less than their records, so the threads share both. */
static shapwise_status explain_piece(void *context, size_t task, size_t lane, shapwise_error *error)
{
    const job *j = context;
    const size_t first = j->first + task * ROWS_A_PIECE;
    shapwise_results part = {0};
    job own = *j;

    (void)lane;
    own.records.results = &part;

    const shapwise_status status = explain_rows(
        &own, first, sw_min_size(first + ROWS_A_PIECE, j->end), &(sw_work){.threads = 1}, error);

    j->parts[task] = part;
    return status;
}

static shapwise_status run_block(job *j, shapwise_error *error)
{
    const size_t n_rows = j->call->rows->count,
                 n_pieces = sw_pieces(j->end - j->first, ROWS_A_PIECE);
    const sw_work quiet = {.threads = j->call->work.threads};
    shapwise_status status = j->responses ? ask_original(j, &quiet, error) : SHAPWISE_OK;

    if (status == SHAPWISE_OK && j->values && n_pieces > 1) {
        status = sw_pool_run_light(&quiet, n_pieces, explain_piece, j, error);
        for (size_t i = 0; i < n_pieces; i++)
            sw_results_adopt(j->records.results, &j->parts[i]);
    } else if (status == SHAPWISE_OK) {
        status = explain_rows(j, j->first, j->end, &quiet, error);
    }
    if (status == SHAPWISE_OK && j->end < n_rows)
        status = sw_work_report(&j->call->work, (double)j->end / (double)n_rows, error);
    return status;
}

static shapwise_status run(const void *state, const sw_call *call, shapwise_results *results,
                           shapwise_error *error)
{
    const sw_amortized_plan *plan = state;
    const size_t n = plan->players.signature->n_columns,
                 n_outputs = plan->players.signature->n_outputs;
    const size_t n_scores = plan->trained ? sw_score_count(&plan->trained->heads) : n_outputs;
    const size_t block = sw_min_size(call->rows->count, sw_pieces(VALUES_AT_ONCE, n_scores * n));
    job j = {plan, plan->trained, call, .n_outputs = n_outputs, .n_scores = n_scores};

    if (call->task != SHAPWISE_EXPLAIN)
        return sw_fail(
            error, SHAPWISE_USAGE, "%s",
            plan->trained
                ? "a trained explainer serves only `explain` and `predict`; give the model "
                  "without --explainer"
                : "--interval bounds serves only `explain`; choose another interval");
    j.scores = sw_aligned_alloc(block, n_scores * (n + 2) * sizeof(double));
    if (!j.scores || !(j.parts = sw_calloc(sw_pieces(block, ROWS_A_PIECE), sizeof *j.parts))) {
        sw_free(j.scores);
        return sw_no_memory(error);
    }
    if (plan->original)
        j.responses = plan->trained ? j.scores + block * n_scores : j.scores;
    j.values = plan->by_networks ? j.scores + 2 * block * n_scores : NULL;

    shapwise_status status = sw_table_records_begin(&plan->players, call->rows, plan->method,
                                                    results, &j.records, error);

    for (; j.first < call->rows->count && status == SHAPWISE_OK; j.first = j.end) {
        j.end = sw_min_size(j.first + block, call->rows->count);
        status = run_block(&j, error);
    }
    sw_free(j.parts);
    sw_free(j.scores);
    return status;
}

static size_t batch_size(const void *state, size_t threads)
{
    const sw_amortized_plan *plan = state;

    return (plan->trained ? sw_batch_in_bulk : sw_batch_by_thread)(state, threads);
}

const sw_method sw_amortized_method = {applies, sw_amortized_plan_make, run, sw_amortized_plan_free,
                                       batch_size};
