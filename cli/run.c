/* What each command does. */
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "command.h"

/* Says what the model's file leaves open. That is the same in every run, so only a person at a
 * terminal hears it. */
static shapwise_status load_one(const arguments *given, const char *name, shapwise_model **model,
                                shapwise_error *error)
{
    shapwise_results *facts = NULL;
    shapwise_status status = shapwise_model_load(name, given->options, model, error);

    if (status == SHAPWISE_OK && !flag_value(given, FLAG_QUIET) &&
        given->command->run != run_info && terminal_width(STDERR_FILENO))
        status = shapwise_model_describe(*model, given->options, &facts, error);
    for (size_t i = 0; facts && i < shapwise_results_get(facts, 0)->n_notes; i++)
        say("%s: %s", name, shapwise_results_get(facts, 0)->notes[i]);
    shapwise_results_free(facts);
    return status;
}

static shapwise_status load_ensemble(const arguments *given, shapwise_model **model,
                                     shapwise_error *error)
{
    const values *names = &given->flags[FLAG_MODEL];
    shapwise_model **members = calloc(names->count, sizeof *members);
    shapwise_status status = SHAPWISE_OK;

    if (!members)
        return fail(error, SHAPWISE_NO_MEMORY, "out of memory");
    for (size_t i = 0; i < names->count && status == SHAPWISE_OK; i++)
        status = load_one(given, names->items[i], &members[i], error);
    if (status == SHAPWISE_OK)
        status = shapwise_model_ensemble((const shapwise_model *const *)members, names->count,
                                         given->options, model, error);
    for (size_t i = 0; i < names->count; i++)
        shapwise_model_free(members[i]);
    free((void *)members);
    return status;
}

/* One --model, the ensemble of several, or the surrogate of an --explainer. */
static shapwise_status load_model(const arguments *given, shapwise_model **model,
                                  shapwise_error *error)
{
    const values *names = &given->flags[FLAG_MODEL];
    const char *trained = flag_value(given, FLAG_EXPLAINER);
    shapwise_model *original = NULL;
    shapwise_status status = SHAPWISE_OK;

    if (names->count == 1)
        status = load_one(given, names->items[0], &original, error);
    else if (names->count > 1)
        status = load_ensemble(given, &original, error);
    else if (!trained)
        status = fail(error, SHAPWISE_USAGE, "%s needs --model: a hub name, a folder or a file",
                      given->command->name);
    if (status == SHAPWISE_OK && !trained) {
        *model = original;
        return SHAPWISE_OK;
    }
    if (status == SHAPWISE_OK)
        status = shapwise_model_load_trained(trained, original, model, error);
    shapwise_model_free(original);
    return status;
}

/* ---- The commands that stream rows through a model, a batch at a time ---- */

/* A batch's results stay within a few tens of megabytes. */
enum { MOST_ROWS = 4096, MOST_NUMBERS = 1 << 19, GUESSED_OUTPUTS = 4, TEXTS_PREDICTED = 128 };

typedef struct {
    const arguments *given;
    const shapwise_task *task; /* NULL to predict */
    shapwise_model *model;
    shapwise_explainer *explainer;
    output out;
    checkpoint point;
    size_t numbers; /* in the last batch's results */
} stream;

static shapwise_status serve(stream *flow, const shapwise_rows *rows, shapwise_error *error)
{
    shapwise_results *results = NULL;
    shapwise_status status =
        flow->task ? shapwise_explainer_run(flow->explainer, *flow->task, rows, &results, error)
                   : shapwise_predict(flow->model, rows, flow->given->options, &results, error);

    if (status == SHAPWISE_OK)
        status = output_write(&flow->out, results, error);
    flow->numbers = 0;
    for (size_t i = 0; i < shapwise_results_count(results); i++)
        flow->numbers += shapwise_results_get(results, i)->n_features +
                         shapwise_results_get(results, i)->n_pairs;
    shapwise_results_free(results);
    return status;
}

static shapwise_status serve_text(stream *flow, shapwise_error *error)
{
    shapwise_rows *rows = NULL;
    shapwise_status status = shapwise_rows_create(&rows, error);

    if (status == SHAPWISE_OK)
        status = shapwise_rows_add_text(rows, flag_value(flow->given, FLAG_TEXT),
                                        flag_value(flow->given, FLAG_TEXT_PAIR), error);
    progress_place(0, 0, 1);
    if (status == SHAPWISE_OK)
        status = serve(flow, rows, error);
    shapwise_rows_free(rows);
    return status;
}

/* `last_count` is 0 before the first batch. */
static size_t next_batch_size(const stream *flow, size_t last_count)
{
    const size_t columns = shapwise_model_column_count(flow->model);
    const bool pairs = flow->task && *flow->task == SHAPWISE_INTERACTIONS;
    const size_t most = flow->task ? shapwise_explainer_batch_size(flow->explainer)
                        : columns  ? MOST_ROWS
                                   : TEXTS_PREDICTED;

    if (columns == 0)
        return most;

    const size_t guess = pairs ? columns * (columns + 1) / 2 : columns;
    const size_t seen = last_count ? flow->numbers / last_count : GUESSED_OUTPUTS * guess;
    const size_t size = MOST_NUMBERS / (seen > guess ? seen : guess) + 1;

    return size < most ? size : most;
}

/* Passes over the rows that the checkpoint counts. The first good one is served again: that gives
 * the writer its columns, and shows that this run writes the same bytes. */
static shapwise_status catch_up(stream *flow, shapwise_reader *reader, shapwise_error *error)
{
    const checkpoint *goal = &flow->point;
    shapwise_status status = SHAPWISE_OK;
    size_t count = 1;

    for (uint64_t done = 0; status == SHAPWISE_OK && count && done < goal->rows; done += count) {
        const bool all_bad = flow->out.bad_rows == done;
        const size_t left = goal->rows - done < MOST_ROWS ? (size_t)(goal->rows - done) : MOST_ROWS;
        shapwise_rows *rows = NULL;

        status = interrupted() ? SHAPWISE_CANCELLED
                               : shapwise_reader_next(reader, all_bad ? 1 : left, &rows, error);
        count = shapwise_rows_count(rows);
        if (status == SHAPWISE_OK && all_bad)
            status = serve(flow, rows, error);
        shapwise_rows_free(rows);
    }
    flow->out.written = goal->written;
    flow->out.bad_rows = goal->bad_rows;
    return status;
}

static shapwise_status resume(stream *flow, shapwise_reader *reader, shapwise_error *error)
{
    const checkpoint *reached = &flow->point;
    shapwise_status status = checkpoint_load(&flow->point, &flow->out, error);

    if (status == SHAPWISE_OK)
        status = catch_up(flow, reader, error);
    if (status != SHAPWISE_OK || flow->out.quiet || !flow->out.kept)
        return status;
    if (reached->rows)
        say("going on after %" PRIu64 " rows, %" PRIu64 " of them bad", reached->rows,
            reached->bad_rows);
    else
        say("%s has no checkpoint that fits, so its rows are computed again and compared",
            flow->out.path);
    return SHAPWISE_OK;
}

static shapwise_status serve_file(stream *flow, shapwise_reader *reader, shapwise_error *error)
{
    const uint64_t first = flow->point.rows;
    shapwise_status status = SHAPWISE_OK;
    size_t size = next_batch_size(flow, 0), done = 0, count = 1;
    double from = first ? shapwise_reader_fraction(reader) : 0;

    while (status == SHAPWISE_OK && count) {
        shapwise_rows *rows = NULL;

        status = shapwise_reader_next(reader, size, &rows, error);
        count = shapwise_rows_count(rows);

        const double to = shapwise_reader_fraction(reader);

        progress_place(done, to < 0 ? to : from, to);
        if (interrupted())
            status = SHAPWISE_CANCELLED;
        if (status == SHAPWISE_OK && count)
            status = serve(flow, rows, error);
        shapwise_rows_free(rows);
        size = next_batch_size(flow, count);
        done += count;
        from = to;
        if (status == SHAPWISE_OK && count)
            checkpoint_save(&flow->point, &flow->out, first + done);
    }
    return status;
}

static shapwise_status serve_input(stream *flow, shapwise_reader *reader, shapwise_error *error)
{
    shapwise_status status = SHAPWISE_OK;

    if (!flow->out.obstacle)
        checkpoint_start(&flow->point, flow->given, flow->model, &flow->out);
    if (flag_value(flow->given, FLAG_RESUME))
        status = resume(flow, reader, error);
    return status == SHAPWISE_OK ? serve_file(flow, reader, error) : status;
}

static shapwise_status finish(stream *flow, shapwise_status status, shapwise_error *error)
{
    status = output_close(&flow->out, status, error);
    if (flow->point.file && (status == SHAPWISE_CANCELLED || status == SHAPWISE_IO))
        say("%" PRIu64 " rows are finished; to go on, add --resume", flow->point.rows);
    checkpoint_close(&flow->point, status == SHAPWISE_OK);
    return status;
}

static shapwise_status check_inputs(const arguments *given, shapwise_error *error)
{
    const char *text = flag_value(given, FLAG_TEXT);
    const char *file_option = option_value(given, "keep") ? "keep" : "input-format";

    if (!text == !flag_value(given, FLAG_INPUT))
        return fail(error, SHAPWISE_USAGE, "%s needs either --text TEXT or --input FILE",
                    given->command->name);
    if (text && option_value(given, file_option))
        return fail(error, SHAPWISE_USAGE, "--%s goes with --input, not --text; leave it out",
                    file_option);
    if (!text && flag_value(given, FLAG_TEXT_PAIR))
        return fail(error, SHAPWISE_USAGE,
                    "--text-pair goes with --text; for a file, use --pair-column");
    return SHAPWISE_OK;
}

shapwise_status run_stream(const arguments *given, size_t *bad_rows, shapwise_error *error)
{
    const shapwise_task *task = given->command->task;
    const char *input = flag_value(given, FLAG_INPUT);
    stream flow = {.given = given, .task = task};
    shapwise_reader *reader = NULL;
    shapwise_status status = check_inputs(given, error);

    if (status == SHAPWISE_OK)
        status = output_open(&flow.out, given, flag_value(given, FLAG_OUTPUT), NULL, error);
    if (status == SHAPWISE_OK)
        status = load_model(given, &flow.model, error);
    if (status == SHAPWISE_OK && input)
        status = shapwise_reader_open(flow.model, input, given->options, &reader, error);
    if (status == SHAPWISE_OK && task)
        status =
            shapwise_explainer_create(flow.model, NULL, given->options, &flow.explainer, error);
    if (status == SHAPWISE_OK)
        status = output_check(&flow.out, error);
    if (status == SHAPWISE_OK)
        status = input ? serve_input(&flow, reader, error) : serve_text(&flow, error);
    *bad_rows = flow.out.bad_rows;
    shapwise_reader_free(reader);
    shapwise_explainer_free(flow.explainer);
    shapwise_model_free(flow.model);
    return finish(&flow, status, error);
}

/* ---- The commands that take their input whole ---- */

static shapwise_status describe(const arguments *given, const shapwise_model *model, output *out,
                                shapwise_error *error)
{
    shapwise_results *facts = NULL;
    shapwise_status status = shapwise_model_describe(model, given->options, &facts, error);

    if (status == SHAPWISE_OK)
        status = output_write(out, facts, error);
    shapwise_results_free(facts);
    return status;
}

shapwise_status run_info(const arguments *given, size_t *bad_rows, shapwise_error *error)
{
    output out;
    shapwise_model *model = NULL;
    shapwise_status status = output_open(&out, given, flag_value(given, FLAG_OUTPUT), NULL, error);

    if (status == SHAPWISE_OK &&
        (flag_value(given, FLAG_MODEL) || flag_value(given, FLAG_EXPLAINER)))
        status = load_model(given, &model, error);
    if (status == SHAPWISE_OK)
        status = describe(given, model, &out, error);
    shapwise_model_free(model);
    *bad_rows = 0;
    return output_close(&out, status, error);
}

shapwise_status run_evaluate(const arguments *given, size_t *bad_rows, shapwise_error *error)
{
    const values *paths = &given->flags[FLAG_INPUT];
    shapwise_results **sets = calloc(paths->count + 1, sizeof *sets), *scores = NULL;
    output out = {0};
    shapwise_model *model = NULL;

    if (!sets)
        return fail(error, SHAPWISE_NO_MEMORY, "out of memory");

    shapwise_status status = output_open(&out, given, flag_value(given, FLAG_OUTPUT), NULL, error);

    for (size_t i = 0; i < paths->count && status == SHAPWISE_OK; i++)
        status = shapwise_results_load(paths->items[i], given->options, &sets[i], error);
    if (status == SHAPWISE_OK)
        status = load_model(given, &model, error);
    if (status == SHAPWISE_OK)
        status = output_check(&out, error);
    progress_place(0, 0, 1);
    if (status == SHAPWISE_OK)
        status = shapwise_evaluate(model, (const shapwise_results *const *)sets, paths->items,
                                   paths->count, NULL, given->options, &scores, error);
    if (status == SHAPWISE_OK)
        status = output_write(&out, scores, error);
    shapwise_results_free(scores);
    shapwise_model_free(model);
    for (size_t i = 0; i < paths->count; i++)
        shapwise_results_free(sets[i]);
    free((void *)sets);
    *bad_rows = out.bad_rows;
    return output_close(&out, status, error);
}

static shapwise_status train(const arguments *given, const char *path, shapwise_error *error)
{
    shapwise_model *model = NULL;
    shapwise_reader *reader = NULL;
    shapwise_rows *rows = NULL;
    shapwise_file *claim = NULL; /* until training takes its own */
    shapwise_status status = shapwise_file_open(path, SHAPWISE_FILE_WHOLE, NULL, &claim, error);

    if (status == SHAPWISE_OK)
        status = load_model(given, &model, error);
    if (status == SHAPWISE_OK)
        status = shapwise_reader_open(model, flag_value(given, FLAG_INPUT), given->options, &reader,
                                      error);
    if (status == SHAPWISE_OK)
        status = shapwise_reader_next(reader, SIZE_MAX, &rows, error);
    shapwise_file_free(claim);
    progress_place(0, 0, 1);
    if (status == SHAPWISE_OK)
        status = shapwise_model_train(model, rows, given->options, path, error);
    shapwise_rows_free(rows);
    shapwise_reader_free(reader);
    shapwise_model_free(model);
    return status;
}

shapwise_status run_train(const arguments *given, size_t *bad_rows, shapwise_error *error)
{
    const char *path = flag_value(given, FLAG_OUTPUT);
    output out = {0};
    shapwise_model *trained = NULL;
    shapwise_status status = check_is_no_argument(given, path, error);

    if (status == SHAPWISE_OK)
        status = output_open(&out, given, NULL, NULL, error);
    if (status == SHAPWISE_OK)
        status = train(given, path, error);
    if (status == SHAPWISE_OK && can_be_read_back(path)) {
        status = shapwise_model_load_trained(path, NULL, &trained, error);
        if (status == SHAPWISE_OK)
            status = describe(given, trained, &out, error);
    }
    shapwise_model_free(trained);
    *bad_rows = 0;
    return output_close(&out, status, error);
}

shapwise_status run_report(const arguments *given, size_t *bad_rows, shapwise_error *error)
{
    const values *paths = &given->flags[FLAG_INPUT];
    output out = {0};
    shapwise_status status =
        output_open(&out, given, flag_value(given, FLAG_OUTPUT), "html", error);

    out.quiet = true; /* the run that made the notes has said them */
    for (size_t i = 0; i < paths->count && status == SHAPWISE_OK; i++)
        status =
            shapwise_results_stream(paths->items[i], given->options, output_write, &out, error);
    *bad_rows = 0;
    return output_close(&out, status, error);
}
