/* Explains a batch exactly. Each of the forest's scores is computed once, for the rows that need
 * it, straight into the results' memory. */
#include "trees/method.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"

/* How far a row's sum may be from its prediction, as a share of all that its trees can add. */
static const double sum_tolerance = 1e-5;

/* One row and target. */
typedef struct {
    size_t output;
    const double *totals, *squares; /* [n_terms] of its score, as in sw_values_job */
} answer;

typedef struct {
    const sw_exact_explainer *explainer;
    const sw_forest *forest;
    const sw_call *call;
    shapwise_results *results;
    bool pairs;
    size_t n_players, n_terms;

    sw_arena scratch;
    double *raw;     /* [rows][n_outputs] */
    answer *answers; /* [rows][targets] */
    size_t *demands; /* [n_scores]: how many answers want each */
    size_t *chosen;  /* the rows that want the current score */

    /* What the records share. */
    sw_table_records records;
    const uint32_t *pair_from, *pair_to;
    const double *zeros;
    const shapwise_value *interval_details;
} batch;

static answer *answers_of(const batch *b, size_t row)
{
    return b->answers + row * b->call->targets.count;
}

static size_t score_of(const batch *b, const answer *wanted)
{
    return sw_forest_output(b->forest, wanted->output).score;
}

/* Returns the number of answers wanted. */
static size_t choose_outputs(const batch *b)
{
    const shapwise_rows *rows = b->call->rows;
    const size_t n_outputs = b->forest->signature.n_outputs;
    size_t count = 0;

    for (size_t row = 0; row < rows->count; row++) {
        for (size_t i = 0; !rows->items[row].error && i < b->call->targets.count; i++, count++) {
            answer *wanted = &answers_of(b, row)[i];

            wanted->output =
                sw_target_output(&b->call->targets, i, row, b->raw + row * n_outputs, n_outputs);
            b->demands[score_of(b, wanted)]++;
        }
    }
    return count;
}

static size_t choose_rows(const batch *b, size_t score)
{
    const shapwise_rows *rows = b->call->rows;
    size_t count = 0;

    for (size_t row = 0; row < rows->count; row++) {
        bool wanted = false;

        for (size_t i = 0; !rows->items[row].error && i < b->call->targets.count; i++)
            wanted |= score_of(b, &answers_of(b, row)[i]) == score;
        if (wanted)
            b->chosen[count++] = row;
    }
    return count;
}

static const double *gather_cells(const batch *b, size_t count, sw_arena *arena)
{
    const shapwise_rows *rows = b->call->rows;
    const size_t row_size = rows->n_columns * sizeof *rows->cells;

    if (count == rows->count)
        return rows->cells;

    double *cells = sw_arena_alloc(arena, count, row_size);

    for (size_t i = 0; cells && i < count; i++)
        memcpy(cells + i * rows->n_columns, rows->cells + b->chosen[i] * rows->n_columns, row_size);
    return cells;
}

static void hand_out(const batch *b, const sw_values_job *job)
{
    for (size_t i = 0; i < job->n_rows; i++) {
        answer *answers = answers_of(b, b->chosen[i]);

        for (size_t target = 0; target < b->call->targets.count; target++) {
            if (score_of(b, &answers[target]) != job->score)
                continue;
            answers[target].totals = job->totals + i * b->n_terms;
            answers[target].squares = job->squares ? job->squares + i * b->n_terms : NULL;
        }
    }
}

static shapwise_status explain_score(batch *b, size_t score, const sw_work *work,
                                     shapwise_error *error)
{
    const sw_exact_explainer *explainer = b->explainer;
    sw_values_job job = {.score = score, .pairs = b->pairs, .n_rows = choose_rows(b, score)};
    sw_arena gathered = {0};
    shapwise_status status;

    job.cells = gather_cells(b, job.n_rows, &gathered);
    job.totals = sw_arena_alloc(&b->results->arena, job.n_rows, b->n_terms * sizeof(double));
    if (explainer->interval == SW_EXACT_ENSEMBLE)
        job.squares = sw_arena_alloc(&b->scratch, job.n_rows, b->n_terms * sizeof(double));
    if (!job.cells || !job.totals || b->scratch.failed)
        status = sw_no_memory(error);
    else if (explainer->background)
        status = sw_background_values_run(explainer->background, &job, work, error);
    else
        status = sw_path_values_run(explainer->paths, &job, work, error);
    if (status == SHAPWISE_OK)
        hand_out(b, &job);
    sw_arena_free(&gathered);
    return status;
}

static shapwise_status explain_scores(batch *b, shapwise_error *error)
{
    const shapwise_rows *rows = b->call->rows;
    const sw_work predicting = sw_work_slice(&b->call->work, 0, 0.05);
    const sw_work explaining = sw_work_slice(&b->call->work, 0.05, 1);
    shapwise_status status =
        sw_forest_predict(b->forest, rows->cells, rows->count, &predicting, b->raw, error);
    const double all = status == SHAPWISE_OK ? (double)choose_outputs(b) : 0;
    double done = 0;

    for (size_t score = 0; status == SHAPWISE_OK && score < b->forest->n_scores; score++) {
        const double from = done;

        if (b->demands[score] == 0)
            continue;
        done += (double)b->demands[score];

        const sw_work part = sw_work_slice(&explaining, from / all, done / all);

        status = explain_score(b, score, &part, error);
    }
    return status;
}

static double base_of(const batch *b, size_t output)
{
    const sw_output view = sw_forest_output(b->forest, output);

    return view.offset + view.sign * b->explainer->means[view.score];
}

/* The prediction comes from a walk that shares no code with the values. Returns NULL if they add
 * up to it, or else a message. */
static const char *check_sum(batch *b, size_t row, const answer *given)
{
    const sw_output view = sw_forest_output(b->forest, given->output);
    const double prediction = b->raw[row * b->forest->signature.n_outputs + given->output];
    const double rounding = 1e-11 * (fabs(prediction) + fabs(b->forest->base[view.score]) + 1e-300);
    double sum = base_of(b, given->output);
    char texts[2][SW_NUMBER_SIZE];

    for (size_t player = 0; player < b->n_players; player++)
        sum += view.sign * given->totals[player];
    if (fabs(sum - prediction) <= sum_tolerance * b->explainer->plan.scales[view.score] + rounding)
        return NULL;
    sw_number_format(sum, texts[0]);
    sw_number_format(prediction, texts[1]);

    const char *message = sw_arena_printf(
        &b->scratch,
        "the values of row %llu add up to %s, but its prediction is %s; unless the model's numbers "
        "overflow, this is a fault in shapwise, so please report it",
        (unsigned long long)b->call->rows->items[row].index, texts[0], texts[1]);

    return message ? message : "";
}

/* The members' values are n times their trees' parts, so their mean's variance follows from the
 * parts' sum and sum of squares. */
static void set_ensemble_interval(const batch *b, const double *squares, shapwise_record *record)
{
    const double n = (double)b->forest->n_members, *values = record->values;
    double *se = sw_arena_alloc(&b->results->arena, b->n_terms, 3 * sizeof *se);

    if (!se)
        return;

    double *low = se + b->n_terms, *high = low + b->n_terms;

    for (size_t i = 0; i < b->n_terms; i++) {
        se[i] = sqrt(fmax(n * squares[i] - values[i] * values[i], 0) / (n - 1));
        low[i] = values[i] - b->explainer->t * se[i];
        high[i] = values[i] + b->explainer->t * se[i];
    }
    record->se = se;
    record->low = low;
    record->high = high;
    record->interval = "ensemble";
    record->interval_details = b->interval_details;
}

static void set_interval(const batch *b, const answer *given, shapwise_record *record)
{
    if (b->explainer->interval == SW_EXACT_ENSEMBLE) {
        set_ensemble_interval(b, given->squares, record);
    } else if (b->explainer->interval == SW_EXACT_SAMPLING) {
        record->se = b->zeros;
        record->low = record->high = record->values;
        record->interval = "sampling";
    }
    record->level = record->interval ? b->explainer->level : 0;
}

static const double *signed_values(const batch *b, const answer *given)
{
    if (sw_forest_output(b->forest, given->output).sign > 0)
        return given->totals;

    double *values = sw_arena_alloc(&b->results->arena, b->n_terms, sizeof *values);

    for (size_t i = 0; values && i < b->n_terms; i++)
        values[i] = 0 - given->totals[i]; /* never -0 */
    return values;
}

static void add_record(const batch *b, size_t row, const answer *given)
{
    shapwise_record *record = sw_table_records_add(&b->records, row, given->output);

    if (!record || !(record->values = signed_values(b, given)))
        return;
    record->scale = sw_scale_name(b->explainer->options.scale);
    record->prediction = b->raw[row * b->forest->signature.n_outputs + given->output];
    record->base = base_of(b, given->output);
    set_interval(b, given, record);
    if (!b->pairs)
        return;
    record->n_pairs = b->n_terms - b->n_players;
    record->pair_from = b->pair_from;
    record->pair_to = b->pair_to;
    record->pair_values = record->values + b->n_players;
    record->pair_low = record->low ? record->low + b->n_players : NULL;
    record->pair_high = record->high ? record->high + b->n_players : NULL;
}

static void add_row(batch *b, size_t row)
{
    const sw_row *item = &b->call->rows->items[row];
    const char *failure = item->error;

    for (size_t i = 0; !failure && i < b->call->targets.count; i++)
        failure = check_sum(b, row, &answers_of(b, row)[i]);
    if (failure)
        sw_results_add_error(b->results, item, failure);
    for (size_t i = 0; !failure && i < b->call->targets.count; i++)
        add_record(b, row, &answers_of(b, row)[i]);
}

static void list_pairs(batch *b)
{
    const size_t n_pairs = b->n_terms - b->n_players;
    uint32_t *from = sw_arena_alloc(&b->results->arena, n_pairs, sizeof *from);
    uint32_t *to = sw_arena_alloc(&b->results->arena, n_pairs, sizeof *to);

    b->pair_from = from;
    b->pair_to = to;
    if (from && to)
        sw_groups_list_pairs(b->explainer->plan.groups, from, to);
}

static const shapwise_value *describe_method(batch *b)
{
    sw_builder object = {0};

    sw_put_members(&object, b->explainer->options.method);
    sw_put_string(&object, "estimator", "exact");
    sw_put_string(&object, "algorithm", b->explainer->paths ? "quadrature" : "failure-patterns");
    if (b->pairs)
        sw_put_string(&object, "index", "shapley");
    return sw_build(&object, &b->scratch);
}

static shapwise_status begin(batch *b, shapwise_error *error)
{
    const size_t n_rows = b->call->rows->count;
    const shapwise_value *method = describe_method(b);
    sw_builder interval = {0};
    sw_arena *arena = &b->results->arena;

    b->raw = sw_arena_alloc(&b->scratch, n_rows, b->forest->signature.n_outputs * sizeof *b->raw);
    b->answers = sw_arena_alloc(&b->scratch, n_rows, b->call->targets.count * sizeof *b->answers);
    b->demands = sw_arena_alloc(&b->scratch, b->forest->n_scores, sizeof *b->demands);
    b->chosen = sw_arena_alloc(&b->scratch, n_rows, sizeof *b->chosen);
    if (b->scratch.failed)
        return sw_no_memory(error);
    b->zeros = sw_arena_alloc(arena, b->n_players, sizeof *b->zeros);
    sw_put_count(&interval, "members", b->forest->n_members);
    b->interval_details = sw_build(&interval, arena);
    if (b->pairs)
        list_pairs(b);
    return sw_table_records_begin(&b->explainer->options.players, b->call->rows, method, b->results,
                                  &b->records, error);
}

shapwise_status sw_exact_run(const void *explainer, const sw_call *call, shapwise_results *results,
                             shapwise_error *error)
{
    batch b = {.explainer = explainer, .call = call, .results = results};
    shapwise_status status = sw_table_check_task(call->task, error);

    b.forest = b.explainer->plan.forest;
    b.pairs = call->task == SHAPWISE_INTERACTIONS;
    b.n_players = b.explainer->plan.groups->n_players;
    b.n_terms = sw_term_count(b.n_players, b.pairs);
    if (status == SHAPWISE_OK)
        status = begin(&b, error);
    if (status == SHAPWISE_OK)
        status = explain_scores(&b, error);
    for (size_t row = 0; status == SHAPWISE_OK && row < call->rows->count; row++)
        add_row(&b, row);
    if (status == SHAPWISE_OK && b.scratch.failed)
        status = sw_no_memory(error);
    sw_arena_free(&b.scratch);
    return status;
}
