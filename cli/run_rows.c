/* The commands that stream rows through a model, a batch at a time. */
#include "message.h"
#include "model.h"
#include "output.h"
#include "progress.h"
#include "run.h"

/* A batch's results stay within a few tens of megabytes. */
enum { MOST_ROWS = 4096, MOST_NUMBERS = 1 << 19, GUESSED_OUTPUTS = 4, TEXTS_PREDICTED = 128 };

typedef struct {
    const arguments *given;
    const shapwise_task *task; /* NULL to predict */
    shapwise_model *model;
    shapwise_explainer *explainer;
    output out;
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

/* An explained text fills the cores by itself, and is written at once. Tables go in bulk, since a
 * deep forest walks its background once a batch. `last_count` is 0 before the first batch. */
static size_t next_batch_size(const stream *flow, size_t last_count)
{
    const size_t columns = shapwise_model_column_count(flow->model);
    const bool pairs = flow->task && *flow->task == SHAPWISE_INTERACTIONS;

    if (columns == 0)
        return flow->task ? 1 : TEXTS_PREDICTED;

    const size_t guess = pairs ? columns * (columns + 1) / 2 : columns;
    const size_t seen = last_count ? flow->numbers / last_count : GUESSED_OUTPUTS * guess;
    const size_t size = MOST_NUMBERS / (seen > guess ? seen : guess) + 1;

    return size < MOST_ROWS ? size : MOST_ROWS;
}

static shapwise_status serve_file(stream *flow, shapwise_reader *reader, shapwise_error *error)
{
    shapwise_status status = SHAPWISE_OK;
    size_t size = next_batch_size(flow, 0), done = 0, count = 1;
    double from = 0;

    while (status == SHAPWISE_OK && count) {
        shapwise_rows *rows = NULL;

        status = shapwise_reader_next(reader, size, &rows, error);
        count = shapwise_rows_count(rows);

        const double to = shapwise_reader_fraction(reader);

        progress_place(done, to < 0 ? to : from, to);
        if (progress_interrupted())
            status = SHAPWISE_CANCELLED;
        if (status == SHAPWISE_OK && count)
            status = serve(flow, rows, error);
        shapwise_rows_free(rows);
        size = next_batch_size(flow, count);
        done += count;
        from = to;
    }
    return status;
}

static shapwise_status check_inputs(const arguments *given, shapwise_error *error)
{
    const char *text = flag_value(given, FLAG_TEXT);

    if (!text == !flag_value(given, FLAG_INPUT))
        return fail(error, SHAPWISE_USAGE, "%s needs either --text TEXT or --input FILE",
                    given->command->name);
    if (text && given->file_option)
        return fail(error, SHAPWISE_USAGE, "--%s goes with --input, not --text; leave it out",
                    given->file_option);
    if (!text && flag_value(given, FLAG_TEXT_PAIR))
        return fail(error, SHAPWISE_USAGE,
                    "--text-pair goes with --text; for a file, use --pair-column");
    return SHAPWISE_OK;
}

static shapwise_status run_stream(const arguments *given, const shapwise_task *task,
                                  size_t *bad_rows, shapwise_error *error)
{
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
        status = input ? serve_file(&flow, reader, error) : serve_text(&flow, error);
    *bad_rows = flow.out.bad_rows;
    shapwise_reader_free(reader);
    shapwise_explainer_free(flow.explainer);
    shapwise_model_free(flow.model);
    return output_close(&flow.out, status, error);
}

shapwise_status run_explain(const arguments *given, size_t *bad_rows, shapwise_error *error)
{
    return run_stream(given, &(shapwise_task){SHAPWISE_EXPLAIN}, bad_rows, error);
}

shapwise_status run_predict(const arguments *given, size_t *bad_rows, shapwise_error *error)
{
    return run_stream(given, NULL, bad_rows, error);
}

shapwise_status run_interactions(const arguments *given, size_t *bad_rows, shapwise_error *error)
{
    return run_stream(given, &(shapwise_task){SHAPWISE_INTERACTIONS}, bad_rows, error);
}

shapwise_status run_diagnose(const arguments *given, size_t *bad_rows, shapwise_error *error)
{
    return run_stream(given, &(shapwise_task){SHAPWISE_DIAGNOSE}, bad_rows, error);
}
