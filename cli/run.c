/* What each command does. */
#include <inttypes.h>
#include <stdlib.h>

#include "command.h"

/* A command takes what it needs of these, and run_command frees them. */
struct job {
    const arguments *given;
    const shapwise_task *task; /* NULL to predict */
    shapwise_model *model;
    shapwise_reader *reader;
    shapwise_explainer *explainer;
    output out;
    checkpoint point;
    size_t numbers; /* in the last batch's results */
};

/* Says what the model's file leaves open. That is the same in every run, so only a person at a
 * terminal hears it. */
static shapwise_status load_one(const arguments *given, const char *name, shapwise_model **model,
                                shapwise_error *error)
{
    shapwise_results *facts = NULL;
    shapwise_status status = shapwise_model_load(name, given->options, model, error);

    if (status == SHAPWISE_OK && !flag_value(given, FLAG_QUIET) &&
        given->command->run != run_info && terminal_width(SW_STDERR))
        status = shapwise_model_describe(*model, given->options, &facts, error);
    for (size_t i = 0; facts && i < shapwise_results_get(facts, 0)->n_notes; i++)
        say("%s: %s", name, shapwise_results_get(facts, 0)->notes[i]);
    shapwise_results_free(facts);
    return status;
}

/* One --model, the ensemble of several, or the surrogate of an --explainer. */
static shapwise_status load_model(job *work, shapwise_error *error)
{
    const arguments *given = work->given;
    const values *names = &given->flags[FLAG_MODEL];
    const char *trained = flag_value(given, FLAG_EXPLAINER);

    if (!names->count && !trained)
        return fail(error, SHAPWISE_USAGE, "%s needs --model: a hub name, a folder or a file",
                    given->command->name);

    /* Each is made of those before it, and the last is the one to use. */
    shapwise_model **models = calloc(names->count + 2, sizeof *models);
    shapwise_status status =
        models ? SHAPWISE_OK : fail(error, SHAPWISE_NO_MEMORY, "out of memory");
    size_t count = 0;

    for (; count < names->count && status == SHAPWISE_OK; count++)
        status = load_one(given, names->items[count], &models[count], error);
    if (status == SHAPWISE_OK && count > 1)
        status = shapwise_model_ensemble((const shapwise_model *const *)models, names->count,
                                         given->options, &models[count++], error);
    if (status == SHAPWISE_OK && trained) {
        status = shapwise_model_load_trained(trained, count ? models[count - 1] : NULL,
                                             &models[count], error);
        count++;
    }
    work->model = count ? models[--count] : NULL;
    while (count)
        shapwise_model_free(models[--count]);
    free((void *)models);
    return status;
}

/* Loads the model, and opens any --input for it. */
static shapwise_status open_rows(job *work, shapwise_error *error)
{
    const char *input = flag_value(work->given, FLAG_INPUT);
    const shapwise_status status = load_model(work, error);

    return status == SHAPWISE_OK && input
               ? shapwise_reader_open(work->model, input, work->given->options, &work->reader,
                                      error)
               : status;
}

/* ---- The commands that stream rows through a model, a batch at a time ---- */

/* A batch's results stay within a few tens of megabytes. */
enum { MOST_ROWS = 4096, MOST_NUMBERS = 1 << 19, GUESSED_OUTPUTS = 4, TEXTS_PREDICTED = 128 };

/* `last_count` is 0 before the first batch. */
static size_t next_batch_size(const job *work, size_t last_count)
{
    const size_t columns = shapwise_model_column_count(work->model);
    const bool pairs = work->task && *work->task == SHAPWISE_INTERACTIONS;
    const size_t most = work->task ? shapwise_explainer_batch_size(work->explainer)
                        : columns  ? MOST_ROWS
                                   : TEXTS_PREDICTED;

    if (columns == 0)
        return most;

    const size_t guess = pairs ? columns * (columns + 1) / 2 : columns;
    const size_t seen = last_count ? work->numbers / last_count : GUESSED_OUTPUTS * guess;
    const size_t size = MOST_NUMBERS / (seen > guess ? seen : guess) + 1;

    return size < most ? size : most;
}

static shapwise_status compute(job *work, const shapwise_rows *rows, shapwise_results **results,
                               shapwise_error *error)
{
    const shapwise_status status =
        work->task ? shapwise_explainer_run(work->explainer, *work->task, rows, results, error)
                   : shapwise_predict(work->model, rows, work->given->options, results, error);

    work->numbers = 0;
    for (size_t i = 0; i < shapwise_results_count(*results); i++)
        work->numbers += shapwise_results_get(*results, i)->n_features +
                         shapwise_results_get(*results, i)->n_pairs;
    return status;
}

static shapwise_status serve(job *work, const shapwise_rows *rows, shapwise_error *error)
{
    shapwise_results *results = NULL;
    shapwise_status status = compute(work, rows, &results, error);

    if (status == SHAPWISE_OK)
        status = output_write(&work->out, results, error);
    shapwise_results_free(results);
    return status;
}

static shapwise_status serve_text(job *work, shapwise_error *error)
{
    shapwise_rows *rows = NULL;
    shapwise_status status = shapwise_rows_create(&rows, error);

    if (status == SHAPWISE_OK)
        status = shapwise_rows_add_text(rows, flag_value(work->given, FLAG_TEXT),
                                        flag_value(work->given, FLAG_TEXT_PAIR), error);
    progress_place(0, 0, 1);
    if (status == SHAPWISE_OK)
        status = serve(work, rows, error);
    shapwise_rows_free(rows);
    return status;
}

/* Passes over the rows that the checkpoint counts. The first good one is served again: that gives
 * the writer its columns, and shows that this run writes the same bytes. */
static shapwise_status catch_up(job *work, shapwise_error *error)
{
    const checkpoint *goal = &work->point;
    shapwise_status status = SHAPWISE_OK;
    size_t count = 1;

    for (uint64_t done = 0; status == SHAPWISE_OK && count && done < goal->rows; done += count) {
        const bool all_bad = work->out.bad_rows == done;
        const size_t left = goal->rows - done < MOST_ROWS ? (size_t)(goal->rows - done) : MOST_ROWS;
        shapwise_rows *rows = NULL;

        status = sw_interrupted()
                     ? SHAPWISE_CANCELLED
                     : shapwise_reader_next(work->reader, all_bad ? 1 : left, &rows, error);
        count = shapwise_rows_count(rows);
        if (status == SHAPWISE_OK && all_bad)
            status = serve(work, rows, error);
        shapwise_rows_free(rows);
    }
    work->out.written = goal->written;
    work->out.bad_rows = goal->bad_rows;
    return status;
}

static shapwise_status resume(job *work, shapwise_error *error)
{
    const checkpoint *reached = &work->point;
    shapwise_status status = checkpoint_load(&work->point, &work->out, error);

    if (status == SHAPWISE_OK)
        status = catch_up(work, error);
    if (status != SHAPWISE_OK || work->out.quiet || !work->out.kept)
        return status;
    if (reached->rows)
        say("going on after %" PRIu64 " rows, %" PRIu64 " of them bad", reached->rows,
            reached->bad_rows);
    else
        say("%s has no checkpoint that fits, so its rows are computed again and compared",
            work->out.path);
    return SHAPWISE_OK;
}

static shapwise_status serve_file(job *work, shapwise_error *error)
{
    const uint64_t first = work->point.rows;
    shapwise_status status = SHAPWISE_OK;
    size_t size = next_batch_size(work, 0), done = 0, count = 1;
    double from = first ? shapwise_reader_fraction(work->reader) : 0;

    while (status == SHAPWISE_OK && count) {
        shapwise_rows *rows = NULL;
        shapwise_results *results = NULL;

        status = shapwise_reader_next(work->reader, size, &rows, error);
        count = shapwise_rows_count(rows);

        const double to = shapwise_reader_fraction(work->reader);

        progress_place(done, to < 0 ? to : from, to);
        if (sw_interrupted())
            status = SHAPWISE_CANCELLED;
        if (status == SHAPWISE_OK && count)
            status = compute(work, rows, &results, error);
        shapwise_rows_free(rows);
        size = next_batch_size(work, count);
        if (status == SHAPWISE_OK && count) {
            shapwise_reader_prefetch(work->reader, size);
            status = output_write(&work->out, results, error);
        }
        shapwise_results_free(results);
        done += count;
        from = to;
        if (status == SHAPWISE_OK && count)
            checkpoint_save(&work->point, &work->out, first + done);
    }
    return status;
}

shapwise_status run_stream(job *work, shapwise_error *error)
{
    shapwise_status status = open_rows(work, error);

    if (status == SHAPWISE_OK && work->task)
        status = shapwise_explainer_create(work->model, NULL, work->given->options,
                                           &work->explainer, error);
    if (status == SHAPWISE_OK)
        status = output_check(&work->out, error);
    if (status != SHAPWISE_OK)
        return status;
    if (!work->reader)
        return serve_text(work, error);
    if (!work->out.obstacle)
        checkpoint_start(&work->point, work->given, work->model, &work->out);
    if (flag_value(work->given, FLAG_RESUME))
        status = resume(work, error);
    return status == SHAPWISE_OK ? serve_file(work, error) : status;
}

/* Both tables are opened first, so that a fault in the second shows before the long work. */
shapwise_status run_drift(job *work, shapwise_error *error)
{
    const shapwise_options *options = work->given->options;
    const char *const *paths = work->given->flags[FLAG_INPUT].items;
    shapwise_reader *readers[2] = {0};
    shapwise_status status = load_model(work, error);

    if (status == SHAPWISE_OK && !shapwise_model_column_count(work->model))
        return fail(error, SHAPWISE_USAGE,
                    "drift is for tables; for texts, `explain --audit` each set, and `compare`");
    for (size_t i = 0; i < LENGTH(readers) && status == SHAPWISE_OK; i++)
        status = shapwise_reader_open(work->model, paths[i], options, &readers[i], error);
    if (status == SHAPWISE_OK)
        status = shapwise_explainer_create(work->model, NULL, options, &work->explainer, error);
    if (status == SHAPWISE_OK)
        status = output_check(&work->out, error);
    for (size_t i = 0; i < LENGTH(readers); i++) {
        work->reader = readers[i];
        if (status == SHAPWISE_OK)
            status = shapwise_writer_compare(work->out.writer, error);
        if (status == SHAPWISE_OK)
            status = serve_file(work, error);
        shapwise_reader_free(readers[i]);
    }
    work->reader = NULL;
    return status;
}

/* ---- The commands that take their input whole ---- */

static shapwise_status describe(job *work, shapwise_error *error)
{
    shapwise_results *facts = NULL;
    shapwise_status status =
        shapwise_model_describe(work->model, work->given->options, &facts, error);

    if (status == SHAPWISE_OK)
        status = output_write(&work->out, facts, error);
    shapwise_results_free(facts);
    return status;
}

shapwise_status run_info(job *work, shapwise_error *error)
{
    const bool named =
        flag_value(work->given, FLAG_MODEL) || flag_value(work->given, FLAG_EXPLAINER);
    const shapwise_status status = named ? load_model(work, error) : SHAPWISE_OK;

    return status == SHAPWISE_OK ? describe(work, error) : status;
}

shapwise_status run_evaluate(job *work, shapwise_error *error)
{
    const arguments *given = work->given;
    const values *paths = &given->flags[FLAG_INPUT];
    shapwise_results **sets = calloc(paths->count + 1, sizeof *sets), *scores = NULL;
    shapwise_status status = SHAPWISE_OK;

    if (!sets)
        return fail(error, SHAPWISE_NO_MEMORY, "out of memory");
    for (size_t i = 0; i < paths->count && status == SHAPWISE_OK; i++)
        status = shapwise_results_load(paths->items[i], given->options, &sets[i], error);
    if (status == SHAPWISE_OK)
        status = load_model(work, error);
    if (status == SHAPWISE_OK)
        status = output_check(&work->out, error);
    progress_place(0, 0, 1);
    if (status == SHAPWISE_OK)
        status = shapwise_evaluate(work->model, (const shapwise_results *const *)sets, paths->items,
                                   paths->count, NULL, given->options, &scores, error);
    if (status == SHAPWISE_OK)
        status = output_write(&work->out, scores, error);
    shapwise_results_free(scores);
    for (size_t i = 0; i < paths->count; i++)
        shapwise_results_free(sets[i]);
    free((void *)sets);
    return status;
}

shapwise_status run_train(job *work, shapwise_error *error)
{
    const char *path = flag_value(work->given, FLAG_OUTPUT);
    shapwise_rows *rows = NULL;
    shapwise_file *claim = NULL; /* until training takes its own */
    shapwise_status status = check_is_no_argument(work->given, path, error);

    if (status == SHAPWISE_OK)
        status = shapwise_file_open(path, SHAPWISE_FILE_WHOLE, NULL, &claim, error);
    if (status == SHAPWISE_OK)
        status = open_rows(work, error);
    if (status == SHAPWISE_OK)
        status = shapwise_reader_next(work->reader, SIZE_MAX, &rows, error);
    shapwise_file_free(claim);
    progress_place(0, 0, 1);
    if (status == SHAPWISE_OK)
        status = shapwise_model_train(work->model, rows, work->given->options, path, error);
    shapwise_rows_free(rows);
    if (status != SHAPWISE_OK || !can_be_read_back(path))
        return status;
    shapwise_model_free(work->model);
    work->model = NULL;
    status = shapwise_model_load_trained(path, NULL, &work->model, error);
    return status == SHAPWISE_OK ? describe(work, error) : status;
}

shapwise_status run_report(job *work, shapwise_error *error)
{
    const values *paths = &work->given->flags[FLAG_INPUT];
    shapwise_status status = SHAPWISE_OK;

    work->out.quiet = true; /* the run that made the notes has said them */
    for (size_t i = 0; i < paths->count && status == SHAPWISE_OK; i++) {
        if (work->given->command->compares)
            status = shapwise_writer_compare(work->out.writer, error);
        if (status == SHAPWISE_OK)
            status = shapwise_results_stream(paths->items[i], work->given->options, output_write,
                                             &work->out, error);
    }
    work->out.bad_rows = 0; /* and has failed for its bad rows */
    return status;
}

/* ---- What they all do ---- */

static shapwise_status check_flags(const arguments *given, shapwise_error *error)
{
    const command *chosen = given->command;
    const char *text = flag_value(given, FLAG_TEXT);
    const char *file_option = option_value(given, "keep") ? "keep" : "input-format";

    for (flag which = 0; which < FLAG_COUNT; which++)
        if ((chosen->needs >> which & 1) && !flag_value(given, which))
            return fail(error, SHAPWISE_USAGE, "%s needs --%s; usage: shapwise %s %s", chosen->name,
                        flags[which].name, chosen->name, chosen->usage);
    if (chosen->compares && given->flags[FLAG_INPUT].count != 2)
        return fail(error, SHAPWISE_USAGE, "%s needs two %s: --input BEFORE AFTER", chosen->name,
                    chosen->task ? "tables" : "results files");
    if (chosen->run == run_stream && !text == !flag_value(given, FLAG_INPUT))
        return fail(error, SHAPWISE_USAGE, "%s needs either --text TEXT or --input FILE",
                    chosen->name);
    if (text && option_value(given, file_option))
        return fail(error, SHAPWISE_USAGE, "--%s goes with --input, not --text; leave it out",
                    file_option);
    if (!text && flag_value(given, FLAG_TEXT_PAIR))
        return fail(error, SHAPWISE_USAGE,
                    "--text-pair goes with --text; for a file, use --pair-column");
    return SHAPWISE_OK;
}

shapwise_status run_command(const arguments *given, size_t *bad_rows, shapwise_error *error)
{
    run_fn *run = given->command->run;
    job work = {.given = given, .task = given->command->task};
    shapwise_status status = check_flags(given, error);

    if (status == SHAPWISE_OK) /* training's --output is the explainer */
        status =
            output_open(&work.out, given, run == run_train ? NULL : flag_value(given, FLAG_OUTPUT),
                        run == run_report && !given->command->compares ? "html" : NULL, error);
    if (status == SHAPWISE_OK)
        status = run(&work, error);
    *bad_rows = work.out.bad_rows;
    shapwise_reader_free(work.reader);
    shapwise_explainer_free(work.explainer);
    shapwise_model_free(work.model);
    status = output_close(&work.out, status, error);
    if (work.point.file && (status == SHAPWISE_CANCELLED || status == SHAPWISE_IO))
        say("%" PRIu64 " rows are finished; to go on, add --resume", work.point.rows);
    checkpoint_close(&work.point, status == SHAPWISE_OK);
    return status;
}
