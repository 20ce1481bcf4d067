/* Explaining with a trained explainer: by its networks, or by an estimator on its surrogate. */
#include <math.h>

#include "amortized/surrogate_game.h"
#include "amortized/trained_methods.h"
#include "amortized/trained_plan.h"
#include "base/memory.h"
#include "base/pool.h"

enum { VALUES_AT_ONCE = 1 << 18, ROWS_A_PIECE = 96 };

/* How far a surrogate may miss a probability, or any other response, without a note. */
static const double far_probability = 0.1, far_deviations = 0.25;

static bool applies(const sw_setup *setup)
{
    return sw_trained_model_of(setup->model) != NULL;
}

static void free_plan(void *state)
{
    sw_arena_free(&((sw_trained_plan *)state)->arena);
    sw_free(state);
}

static shapwise_status prepare(const sw_setup *setup, void **state, shapwise_error *error)
{
    sw_trained_plan *plan = sw_calloc(1, sizeof *plan);
    const shapwise_status status =
        plan ? sw_trained_plan_make(setup, plan, error) : sw_no_memory(error);

    if (status == SHAPWISE_OK)
        *state = plan;
    else if (plan)
        free_plan(plan);
    return status;
}

/* A call, and the block of its rows that is being explained. */
typedef struct {
    const sw_trained_plan *plan;
    const sw_trained *trained;
    const sw_call *call;
    sw_table_records records;
    size_t first, n_scores;
    double *scores, *values; /* as sw_trained_explain gives them; no values with an estimator */
    double *responses;       /* the original model's, if there is one */
} job;

/* Whether the networks give credit to a column that the model turns out never to read. */
static bool credits_unused(const sw_trained *trained, size_t column)
{
    return trained->signature.columns[column].unused &&
           sw_column_varies(&trained->encoding, column);
}

/* Such a column earned its credit by telling about the others, so they get it, by their sizes. */
static sw_bound without_unused(const sw_trained *trained, sw_bound given, sw_arena *arena)
{
    const size_t n = trained->encoding.n_columns;
    const sw_column *columns = trained->signature.columns;
    double *values = sw_arena_copy(arena, given.values, n, sizeof *values), credit = 0, size = 0;

    if (!values)
        return given;
    for (size_t c = 0; c < n; c++) {
        credit += columns[c].unused ? values[c] : 0;
        size += columns[c].unused ? 0 : fabs(values[c]);
    }
    for (size_t c = 0; credit != 0 && size > 0 && c < n; c++)
        values[c] = columns[c].unused ? 0 : values[c] + credit * fabs(values[c]) / size;
    return (sw_bound){given.base, given.prediction, values};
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
                               : j->plan->bars[output * n + i] + fabs(record->values[i] - own[i]);

        ends[i] = record->values[i] - bar;
        ends[n + i] = record->values[i] + bar;
    }
    record->low = ends;
    record->high = ends + n;
    record->interval = "learned";
    record->level = j->plan->level;
}

static sw_bound part_of(const job *j, size_t row, sw_part part, size_t output)
{
    const size_t score = part * j->trained->heads.n_outputs + output;
    const size_t at = (row - j->first) * j->n_scores + score;

    return (sw_bound){j->trained->base[score], j->scores[at],
                      j->values + at * j->trained->encoding.n_columns};
}

static void add_network_values(const job *j, size_t row, size_t output)
{
    const sw_trained_plan *plan = j->plan;
    const sw_bound middle = part_of(j, row, SW_MIDDLE, output);
    sw_arena *arena = &j->records.results->arena;
    shapwise_record *record = sw_table_records_add(&j->records, row, output);

    if (!record)
        return;
    record->scale = plan->estimation.scale;
    if (plan->estimation.bounds) {
        sw_record_set_bounds(record,
                             without_unused(j->trained, part_of(j, row, SW_LOWER, output), arena),
                             without_unused(j->trained, part_of(j, row, SW_UPPER, output), arena),
                             plan->estimation.level, arena);
        return;
    }
    record->base = middle.base;
    record->prediction = middle.prediction;
    record->values = without_unused(j->trained, middle, arena).values;
    if (plan->bars)
        set_learned(j, middle.values, output, record);
}

static shapwise_status add_estimates(const job *j, size_t row, const double *scores,
                                     shapwise_error *error)
{
    const shapwise_rows *rows = j->call->rows;
    sw_arena arena = {0};
    sw_surrogate_game state;
    sw_game game;
    shapwise_status status =
        sw_surrogate_game_create(j->trained, &j->plan->estimation.used.groups,
                                 rows->cells + row * rows->n_columns, &arena, &state, &game, error);

    if (status == SHAPWISE_OK)
        status = sw_estimate_parts(&j->plan->estimation, &game, j->call, row, scores, &j->records,
                                   error);
    sw_arena_free(&arena);
    return status;
}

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
        if (credits_unused(j->trained, c)) {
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
    const double *scores = j->scores + (row - j->first) * j->n_scores + output;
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

/* Says that the record explains the surrogate, and where that should not be trusted. */
static void annotate(const job *j, size_t row, size_t output, shapwise_record *record)
{
    shapwise_results *results = j->records.results;
    sw_builder object = {0};

    sw_put_string(&object, "explains", "surrogate");
    if (j->trained->warning)
        sw_results_add_note(results, record, j->trained->warning);
    note_unfamiliar(j, row, record);
    note_moved_credit(j, record);
    if (j->responses) {
        const double response =
            j->responses[(row - j->first) * j->trained->heads.n_outputs + output];

        note_distance(j, row, output, response, record);
        sw_put_number(&object, "model_prediction", response);
    }
    record->details = sw_build_shared(
        &object, record > results->records ? record[-1].details : NULL, &results->arena);
}

static shapwise_status add_row(const job *j, size_t row, shapwise_error *error)
{
    const sw_targets *targets = &j->call->targets;
    const double *scores = j->scores + (row - j->first) * j->n_scores;
    const size_t n_outputs = j->trained->heads.n_outputs;
    shapwise_results *results = j->records.results;
    const size_t before = results->count;
    const shapwise_status status = j->values ? SHAPWISE_OK : add_estimates(j, row, scores, error);

    for (size_t t = 0; t < targets->count && status == SHAPWISE_OK; t++) {
        const size_t output = sw_target_output(targets, t, row, scores, n_outputs);

        if (j->values)
            add_network_values(j, row, output);
        if (before + t < results->count && !results->records[before + t].error)
            annotate(j, row, output, &results->records[before + t]);
    }
    return status;
}

/* Bad rows are kept from the original, which may be a function that refuses missing cells. */
static shapwise_status ask_original(const job *j, size_t end, const sw_work *work,
                                    shapwise_error *error)
{
    const shapwise_rows *rows = j->call->rows;
    shapwise_status status = SHAPWISE_OK;

    for (size_t from = j->first, to; from < end && status == SHAPWISE_OK; from = to + 1) {
        to = sw_rows_next_bad(rows, from, end);
        if (to > from)
            status = sw_predict_responses(
                &j->plan->model->original->predictor, rows->cells + from * rows->n_columns,
                to - from, work, j->responses + (from - j->first) * j->trained->heads.n_outputs,
                error);
    }
    return status;
}

static shapwise_status explain_rows(const job *j, size_t first, size_t end, const sw_work *work,
                                    shapwise_error *error)
{
    const shapwise_rows *rows = j->call->rows;
    const size_t at = (first - j->first) * j->n_scores;
    shapwise_status status = sw_trained_explain(
        j->trained, rows->cells + first * rows->n_columns, end - first, work, j->scores + at,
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
typedef struct {
    const job *whole;
    size_t end;
    shapwise_results *parts;
} pieces;

static shapwise_status explain_piece(void *context, size_t task, size_t lane, shapwise_error *error)
{
    const pieces *p = context;
    const size_t first = p->whole->first + task * ROWS_A_PIECE;
    shapwise_results part = {0};
    job own = *p->whole;

    (void)lane;
    own.records.results = &part;

    const shapwise_status status = explain_rows(
        &own, first, sw_min_size(first + ROWS_A_PIECE, p->end), &(sw_work){.threads = 1}, error);

    p->parts[task] = part;
    return status;
}

static shapwise_status explain_in_pieces(const job *j, size_t end, const sw_work *work,
                                         shapwise_error *error)
{
    const size_t count = sw_pieces(end - j->first, ROWS_A_PIECE);
    pieces p = {j, end, sw_calloc(count, sizeof *p.parts)};

    if (!p.parts)
        return sw_no_memory(error);

    const shapwise_status status = sw_pool_run_light(work, count, explain_piece, &p, error);

    for (size_t i = 0; i < count; i++)
        sw_results_adopt(j->records.results, &p.parts[i]);
    sw_free(p.parts);
    return status;
}

static shapwise_status run_block(const job *j, size_t end, shapwise_error *error)
{
    const size_t n_rows = j->call->rows->count;
    const sw_work quiet = {.threads = j->call->work.threads};
    shapwise_status status = j->responses ? ask_original(j, end, &quiet, error) : SHAPWISE_OK;

    if (status == SHAPWISE_OK)
        status = j->values && end - j->first > ROWS_A_PIECE
                     ? explain_in_pieces(j, end, &quiet, error)
                     : explain_rows(j, j->first, end, &quiet, error);
    if (status == SHAPWISE_OK && end < n_rows)
        status = sw_work_report(&j->call->work, (double)end / (double)n_rows, error);
    return status;
}

static shapwise_status run(const void *state, const sw_call *call, shapwise_results *results,
                           shapwise_error *error)
{
    const sw_trained_plan *plan = state;
    const sw_trained *trained = &plan->model->trained;
    const size_t n_scores = sw_score_count(&trained->heads), n = trained->encoding.n_columns;
    const size_t block = sw_min_size(call->rows->count, sw_pieces(VALUES_AT_ONCE, n_scores * n));
    job j = {.plan = plan, .trained = trained, .call = call, .n_scores = n_scores};

    if (call->task != SHAPWISE_EXPLAIN)
        return sw_fail(error, SHAPWISE_USAGE,
                       "a trained explainer serves only `explain` and `predict`; give the model "
                       "without --explainer");
    if (!(j.scores = sw_aligned_alloc(block, n_scores * (n + 2) * sizeof(double))))
        return sw_no_memory(error);
    j.responses = plan->model->original ? j.scores + block * n_scores : NULL;
    j.values = plan->estimation.request.estimator ? NULL : j.scores + 2 * block * n_scores;

    shapwise_status status = sw_table_records_begin(
        &plan->players, call->rows, plan->estimation.method, results, &j.records, error);

    for (; j.first < call->rows->count && status == SHAPWISE_OK; j.first += block)
        status = run_block(&j, sw_min_size(j.first + block, call->rows->count), error);
    sw_free(j.scores);
    return status;
}

const sw_method sw_trained_method = {applies, prepare, run, free_plan, sw_batch_in_bulk};
