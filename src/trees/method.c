/* The exact tree method: values of a forest's sum of leaves, as records. */
#include <math.h>
#include <string.h>

#include "base/stats.h"
#include "base/system/process.h"
#include "tabular/game.h"
#include "tabular/methods.h"
#include "trees/exact/values.h"
#include "trees/model.h"

typedef struct {
    sw_table_explainer table;
    sw_forest_plan plan;
    const sw_tree_values *values;
    const char *algorithm;
    double *bases; /* [n_outputs] */

    const char *interval; /* "ensemble", "sampling" or NULL */
    double level, t;
} explainer;

static bool applies(const sw_setup *setup)
{
    const shapwise_options *options = setup->options;

    return sw_forest_of(setup->model) && sw_table_scale_is_sum(setup) &&
           (!options->estimator || sw_chosen(options->estimator, "exact")) &&
           !sw_chosen(options->index, "asymmetric");
}

/* The trees' spread is the members' only if no member has two trees for one score. */
static bool members_are_single_trees(const sw_forest *forest, sw_arena *arena)
{
    size_t *last_member = sw_arena_alloc(arena, forest->n_scores, sizeof *last_member);

    for (size_t t = 0; last_member && t < forest->n_trees; t++) {
        const sw_tree *tree = &forest->trees[t];
        const size_t member = 1 + t / (forest->n_trees / forest->n_members);

        for (size_t score = tree->score; score < tree->score + tree->width; score++) {
            if (last_member[score] == member)
                return false;
            last_member[score] = member;
        }
    }
    return true;
}

static shapwise_status choose_interval(const sw_setup *setup, explainer *made,
                                       shapwise_error *error)
{
    const sw_forest *forest = sw_forest_of(setup->model);
    const char *asked = setup->options->interval;
    const bool bagged =
        forest->n_members > 1 && members_are_single_trees(forest, &made->table.arena);

    made->level = setup->options->level;
    if (sw_chosen(asked, "sampling")) {
        made->interval = "sampling";
    } else if (bagged && !sw_chosen(asked, "none")) {
        made->interval = "ensemble";
        made->t = sw_t_critical(made->level, (double)forest->n_members - 1);
    } else if (sw_chosen(asked, "ensemble")) {
        return sw_fail(error, SHAPWISE_USAGE,
                       "%s has no ensemble interval: %s; give several retrained models with "
                       "--model",
                       setup->model->name,
                       forest->depth == 0 && forest->linear.count ? "one linear model has no spread"
                       : forest->n_trees > 1 ? "boosted trees correct one another, so their "
                                               "spread is not an error"
                                             : "one tree has no spread");
    }
    return SHAPWISE_OK;
}

static bool is_linear(const sw_forest *forest)
{
    return forest->linear.count > 0 && !forest->signature.columns[forest->linear.columns[0]].offset;
}

static shapwise_status prepare_paths(const sw_setup *setup, explainer *made, shapwise_error *error)
{
    const sw_work work = sw_options_work(setup->options, "Preparing");

    made->algorithm = "quadrature";
    for (size_t k = 0; k < setup->model->signature.n_outputs; k++) {
        const sw_output_score output = sw_forest_output(made->plan.forest, k);

        made->bases[k] = output.offset + output.sign * made->plan.means[output.score];
    }
    return sw_path_values_prepare(&made->plan, SW_TABLE_BYTES, &work, &made->table.arena,
                                  &made->values, error);
}

static shapwise_status prepare_background(const sw_setup *setup, explainer *made,
                                          shapwise_error *error)
{
    const sw_forest *forest = made->plan.forest;
    const sw_work work = sw_options_work(setup->options, "Reading the background");
    const sw_work averaging = sw_work_slice(&work, 0, 0.2), walking = sw_work_slice(&work, 0.2, 1);
    sw_table_background background;
    sw_arena scratch = {0};
    shapwise_status status;

    made->algorithm = is_linear(forest) ? "linear"
                      : sw_forest_joins_players(forest, made->plan.players->player)
                          ? "mixtures"
                          : "failure-patterns";
    if (!(status = sw_table_background_make(setup, &scratch, &background, error)) &&
        !(status = sw_background_means(&setup->model->predictor, SW_SCALE_RAW, &background,
                                       &averaging, made->bases, error)))
        status = sw_background_values_prepare(&made->plan, &background, SW_KEPT_PATTERN_BYTES,
                                              SW_TABLE_BYTES, &walking, &made->table.arena,
                                              &made->values, error);
    sw_arena_free(&scratch);
    return status;
}

static shapwise_status finish(const sw_setup *setup, void *state, shapwise_error *error)
{
    const sw_forest *forest = sw_forest_of(setup->model);
    explainer *made = state;
    sw_arena *arena = &made->table.arena;
    shapwise_status status;

    if (setup->options->samples)
        return sw_fail(error, SHAPWISE_USAGE,
                       "exact tree values draw no samples; drop --samples, or name a sampling "
                       "--estimator");
    if (!setup->stand_ins && is_linear(forest))
        return sw_fail(error, SHAPWISE_USAGE,
                       "%s is linear, and does not record its training rows' means, so it needs a "
                       "background; give rows with --background",
                       setup->model->name);
    if (!setup->stand_ins && !forest->covers)
        return sw_fail(error, SHAPWISE_USAGE,
                       "%s does not record how its training rows were split, which path-dependent "
                       "values need; give rows with --background",
                       setup->model->name);
    if (!(made->bases = sw_arena_alloc(arena, forest->signature.n_outputs, sizeof *made->bases)))
        return sw_no_memory(error);
    if ((status = choose_interval(setup, made, error)) ||
        (status = sw_forest_plan_make(forest, &made->table.players.groups,
                                      sw_tree_kernels_for(forest->isa), arena, &made->plan, error)))
        return status;
    return (setup->stand_ins ? prepare_background : prepare_paths)(setup, made, error);
}

static shapwise_status prepare(const sw_setup *setup, void **state, shapwise_error *error)
{
    return sw_table_explainer_make(setup, sizeof(explainer), finish, state, error);
}

/* ---- A batch. Each score is computed once, for the rows that need it, in the results' memory. */

/* How far a row's sum may be from its prediction, as a share of all that its trees can add. */
static const double sum_tolerance = 1e-5;

/* One row and target. */
typedef struct {
    size_t output;
    const double *totals, *squares; /* [n_terms] of its score, as in sw_values_job */
} answer;

typedef struct {
    const explainer *explainer;
    const sw_forest *forest;
    const sw_call *call;
    shapwise_results *results;
    bool pairs;
    size_t n_players, n_terms;

    sw_arena scratch;
    double *raw;     /* [rows][n_outputs] */
    answer *answers; /* [rows][targets] */
    size_t *chosen;  /* the rows that want the current score */

    /* What the records share. */
    sw_table_records records;
    uint32_t *pair_from, *pair_to;
    const shapwise_value *interval_details;
} batch;

static answer *answers_of(const batch *b, size_t row)
{
    return b->answers + row * b->call->targets.count;
}

/* Lists the rows that want the job's score. Once it has totals, this also hands them out. */
static size_t match_rows(const batch *b, const sw_values_job *job)
{
    const shapwise_rows *rows = b->call->rows;
    size_t count = 0;

    for (size_t row = 0; row < rows->count; row++) {
        bool wanted = false;

        for (size_t i = 0; !rows->items[row].error && i < b->call->targets.count; i++) {
            answer *own = &answers_of(b, row)[i];

            if (sw_forest_output(b->forest, own->output).score != job->score)
                continue;
            own->totals = job->totals ? job->totals + count * b->n_terms : NULL;
            own->squares = job->squares ? job->squares + count * b->n_terms : NULL;
            wanted = true;
        }
        if (wanted)
            b->chosen[count++] = row;
    }
    return count;
}

static shapwise_status explain_score(batch *b, size_t score, const sw_work *work,
                                     shapwise_error *error)
{
    const shapwise_rows *rows = b->call->rows;
    const size_t n = rows->n_columns;
    sw_values_job job = {.score = score, .pairs = b->pairs, .cells = rows->cells};
    double *gathered = NULL;

    if ((job.n_rows = match_rows(b, &job)) == 0)
        return SHAPWISE_OK;
    if (job.n_rows < rows->count)
        job.cells = gathered = sw_aligned_alloc(job.n_rows, n * sizeof *gathered);
    for (size_t i = 0; gathered && i < job.n_rows; i++)
        memcpy(gathered + i * n, rows->cells + b->chosen[i] * n, n * sizeof *gathered);
    job.totals = sw_arena_alloc(&b->results->arena, job.n_rows, b->n_terms * sizeof(double));
    if (sw_chosen(b->explainer->interval, "ensemble"))
        job.squares = sw_arena_alloc(&b->scratch, job.n_rows, b->n_terms * sizeof(double));
    match_rows(b, &job);

    const shapwise_status status = job.cells && job.totals && !b->scratch.failed
                                       ? sw_tree_values_run(b->explainer->values, &job, work, error)
                                       : sw_no_memory(error);

    sw_free(gathered);
    return status;
}

static shapwise_status explain_scores(batch *b, shapwise_error *error)
{
    const shapwise_rows *rows = b->call->rows;
    const sw_targets *targets = &b->call->targets;
    const sw_predictor *predictor = &b->explainer->table.model->predictor;
    const size_t n = b->forest->signature.n_outputs, n_scores = b->forest->n_scores;
    const sw_work predicting = sw_work_slice(&b->call->work, 0, 0.05);
    const sw_work explaining = sw_work_slice(&b->call->work, 0.05, 1);
    shapwise_status status =
        predictor->score(predictor->context, rows->cells, rows->count, &predicting, b->raw, error);

    for (size_t row = 0; status == SHAPWISE_OK && row < rows->count; row++)
        for (size_t i = 0; !rows->items[row].error && i < targets->count; i++)
            answers_of(b, row)[i].output = sw_target_output(targets, i, row, b->raw + row * n, n);
    for (size_t score = 0; status == SHAPWISE_OK && score < n_scores; score++) {
        const sw_work part = sw_work_part(&explaining, score, n_scores);

        status = explain_score(b, score, &part, error);
    }
    return status == SHAPWISE_OK ? sw_work_report(&explaining, 1, error) : status;
}

/* The prediction comes from a walk that shares no code with the values. Returns NULL if they add
 * up to it, or else a message. */
static const char *check_sum(batch *b, size_t row, const answer *given)
{
    const sw_output_score view = sw_forest_output(b->forest, given->output);
    const double prediction = b->raw[row * b->forest->signature.n_outputs + given->output];
    const double *cells = b->call->rows->cells + row * b->call->rows->n_columns;
    const double reach =
        sw_linear_reach(&b->forest->linear, view.score, cells, b->explainer->values->linear_means);
    const double rounding =
        1e-11 * (fabs(prediction) + fabs(b->forest->base[view.score]) + reach + 1e-300);
    double sum = b->explainer->bases[given->output];
    sw_buffer message = {0};

    for (size_t player = 0; player < b->n_players; player++)
        sum += view.sign * given->totals[player];
    if (fabs(sum - prediction) <= sum_tolerance * b->explainer->plan.scales[view.score] + rounding)
        return NULL;
    sw_buffer_printf(
        &message,
        "the values of row %llu add up to %.15g, but its prediction is %.15g; unless the "
        "model's numbers overflow, this is a fault in shapwise, so please report it",
        (unsigned long long)b->call->rows->items[row].index, sum, prediction);
    return sw_buffer_move(&message, &b->scratch);
}

/* The members' values are n times their trees' parts, so their mean's variance follows from the
 * parts' sum and sum of squares. Without those, the interval is sampling's, and has no width. */
static void set_interval(const batch *b, const double *squares, shapwise_record *record)
{
    const double n = (double)b->forest->n_members, *values = record->values;
    double *se = sw_arena_alloc(&b->results->arena, b->n_terms, 3 * sizeof *se);

    if (!se)
        return;

    double *low = se + b->n_terms, *high = low + b->n_terms;

    for (size_t i = 0; i < b->n_terms; i++) {
        se[i] = squares ? sqrt(fmax(n * squares[i] - values[i] * values[i], 0) / (n - 1)) : 0;
        low[i] = values[i] - b->explainer->t * se[i];
        high[i] = values[i] + b->explainer->t * se[i];
    }
    record->se = se;
    record->low = low;
    record->high = high;
    record->interval = b->explainer->interval;
    record->level = b->explainer->level;
    record->interval_details = squares ? b->interval_details : NULL;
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
    record->scale = sw_scale_name(b->explainer->table.scale);
    record->prediction = b->raw[row * b->forest->signature.n_outputs + given->output];
    record->base = b->explainer->bases[given->output];
    if (b->explainer->interval)
        set_interval(b, given->squares, record);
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
    const double *cells = b->call->rows->cells + row * b->call->rows->n_columns;
    const char *failure = item->error ? item->error
                                      : sw_linear_fault(&b->forest->linear, &b->forest->signature,
                                                        cells, &b->scratch);

    for (size_t i = 0; !failure && i < b->call->targets.count; i++)
        failure = check_sum(b, row, &answers_of(b, row)[i]);
    if (failure)
        sw_results_add_error(b->results, item, failure);
    for (size_t i = 0; !failure && i < b->call->targets.count; i++)
        add_record(b, row, &answers_of(b, row)[i]);
}

enum { ROWS_A_PART = 512 };

typedef struct {
    const batch *whole;
    shapwise_results *parts;
} recording;

static shapwise_status record_part(void *context, size_t part, size_t lane, shapwise_error *error)
{
    const recording *job = context;
    const size_t first = part * ROWS_A_PART;
    const size_t end = sw_min_size(first + ROWS_A_PART, job->whole->call->rows->count);
    shapwise_results own = job->parts[part]; /* neighbours would share a cache line */
    batch b = *job->whole;

    (void)lane;
    b.scratch = (sw_arena){0};
    b.results = b.records.results = &own;
    for (size_t row = first; row < end; row++)
        add_row(&b, row);
    job->parts[part] = own;
    return sw_end_task(&b.scratch, error);
}

static shapwise_status add_rows(batch *b, shapwise_error *error)
{
    const size_t n_rows = b->call->rows->count, n_parts = sw_pieces(n_rows, ROWS_A_PART);
    const size_t n_targets = b->call->targets.count;
    const sw_work work = sw_work_slice(&b->call->work, 1, 1);
    recording job = {b, sw_arena_alloc(&b->scratch, n_parts, sizeof *job.parts)};

    if (!job.parts || !sw_results_reserve(b->results, n_rows * n_targets))
        return sw_no_memory(error);
    sw_advise_huge_pages(b->results->records, b->results->capacity * sizeof(shapwise_record));
    for (size_t part = 0; part < n_parts; part++)
        job.parts[part] = sw_results_lend(b->results, part * ROWS_A_PART * n_targets);

    const shapwise_status status = sw_pool_run_short(&work, n_parts, record_part, &job, error);

    for (size_t part = 0; part < n_parts; part++)
        sw_results_take_back(b->results, &job.parts[part]);
    return status;
}

static shapwise_status begin(batch *b, shapwise_error *error)
{
    const sw_table_explainer *table = &b->explainer->table;
    const size_t n_rows = b->call->rows->count, n_pairs = b->n_terms - b->n_players;
    sw_builder method = {0}, interval = {0};
    sw_arena *arena = &b->results->arena;

    b->raw = sw_arena_alloc(&b->scratch, n_rows, b->forest->signature.n_outputs * sizeof *b->raw);
    b->answers = sw_arena_alloc(&b->scratch, n_rows, b->call->targets.count * sizeof *b->answers);
    b->chosen = sw_arena_alloc(&b->scratch, n_rows, sizeof *b->chosen);
    b->pair_from = sw_arena_alloc(arena, n_pairs, sizeof *b->pair_from);
    b->pair_to = sw_arena_alloc(arena, n_pairs, sizeof *b->pair_to);
    if (b->scratch.failed || arena->failed)
        return sw_no_memory(error);
    sw_put_members(&method, table->method);
    sw_put_string(&method, "estimator", "exact");
    sw_put_string(&method, "algorithm", b->explainer->algorithm);
    if (b->pairs) {
        sw_put_string(&method, "index", "shapley");
        sw_groups_list_pairs(&table->players.groups, b->pair_from, b->pair_to);
    }
    sw_put_count(&interval, "members", b->forest->n_members);
    b->interval_details = sw_build(&interval, arena);
    return sw_table_records_begin(&table->players, b->call->rows, sw_build(&method, &b->scratch),
                                  b->results, &b->records, error);
}

static shapwise_status run(const void *state, const sw_call *call, shapwise_results *results,
                           shapwise_error *error)
{
    batch b = {.explainer = state, .call = call, .results = results};
    shapwise_status status = sw_table_check_task(call->task, error);

    b.forest = b.explainer->plan.forest;
    b.pairs = call->task == SHAPWISE_INTERACTIONS;
    b.n_players = b.explainer->plan.players->n_players;
    b.n_terms = sw_term_count(b.n_players, b.pairs);
    if (status == SHAPWISE_OK)
        status = begin(&b, error);
    if (status == SHAPWISE_OK)
        status = explain_scores(&b, error);
    if (status == SHAPWISE_OK)
        status = add_rows(&b, error);
    if (status == SHAPWISE_OK && b.scratch.failed)
        status = sw_no_memory(error);
    sw_arena_free(&b.scratch);
    return status;
}

const sw_method sw_exact_tree_method = {applies, prepare, run, sw_table_explainer_free,
                                        sw_batch_in_bulk};
