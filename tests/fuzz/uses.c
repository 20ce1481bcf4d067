/* A file that loads must also be safe to use. */
#include <math.h>
#include <string.h>

#include "base/utf8.h"
#include "core/model.h"
#include "fuzz/harness.h"

enum { MOST_COLUMNS = 64, MOST_OUTPUTS = 16, N_ROWS = 3 };

static int collect(void *text, const char *bytes, size_t size)
{
    sw_buffer_add(text, bytes, size);
    return 0;
}

static bool write_results(const shapwise_results *results, const shapwise_options *options,
                          bool compares, sw_buffer *text)
{
    shapwise_writer *writer = NULL;

    sw_buffer_truncate(text, 0);
    fuzz_require(!shapwise_writer_create(options, collect, text, &writer, &fuzz_error));

    const size_t count = shapwise_results_count(results);
    bool written = true;

    for (int set = 0; written && set <= compares; set++)
        written = (!compares || fuzz_accepted(shapwise_writer_compare(writer, &fuzz_error))) &&
                  fuzz_accepted(shapwise_writer_write(writer, results, 0, count, &fuzz_error));
    written = written && fuzz_accepted(shapwise_writer_finish(writer, &fuzz_error));
    shapwise_writer_free(writer);
    return written;
}

static void read_back(const shapwise_results *results)
{
    sw_buffer text = {0};
    shapwise_results *again = NULL;

    fuzz_require(write_results(results, NULL, false, &text));
    fuzz_require(sw_utf8_valid_size(sw_buffer_text(&text), text.size) == text.size);
    fuzz_require(!shapwise_results_parse(text.bytes, text.size, NULL, &again, &fuzz_error));
    fuzz_require(shapwise_results_count(again) == shapwise_results_count(results));
    shapwise_results_free(again);
    sw_buffer_free(&text);
}

void fuzz_show(shapwise_results *results)
{
    static const shapwise_options *views[7];
    sw_buffer text = {0};

    if (!views[0]) {
        views[0] = fuzz_options("format", "pretty", "color", "true", "width", "40", NULL);
        views[1] = fuzz_options("format", "csv", NULL);
        views[2] = fuzz_options("format", "html", NULL);
        views[3] = fuzz_options("format", "pretty", "summary", "true", NULL);
        views[4] = fuzz_options("format", "csv", "summary", "true", NULL);
        views[5] = fuzz_options("format", "jsonl", "summary", "true", NULL);
        views[6] = fuzz_options("format", "pretty", "summary", "true", "term", "is fun", NULL);
    }
    read_back(results);
    for (size_t i = 0; i < SW_LENGTH(views); i++)
        write_results(results, views[i], false, &text);
    write_results(results, views[3], true, &text);
    sw_buffer_free(&text);
    shapwise_results_free(results);
}

static void check(shapwise_status status, shapwise_results **results)
{
    if (fuzz_accepted(status)) {
        read_back(*results);
        shapwise_results_free(*results);
    }
}

static void explain(const shapwise_model *model, const shapwise_rows *background,
                    const shapwise_rows *rows, const shapwise_options *options, shapwise_task task)
{
    shapwise_explainer *explainer = NULL;
    shapwise_results *results = NULL;

    if (fuzz_accepted(
            shapwise_explainer_create(model, background, options, &explainer, &fuzz_error)))
        check(shapwise_explainer_run(explainer, task, rows, &results, &fuzz_error), &results);
    shapwise_explainer_free(explainer);
}

static void use_rows(const shapwise_model *model, const shapwise_options *options)
{
    static const double samples[] = {0, 1, NAN, -0.5, 2, 1e30, 40};
    const size_t n_columns = shapwise_model_column_count(model);
    double cells[N_ROWS * MOST_COLUMNS];
    shapwise_rows *rows = NULL;
    shapwise_results *results = NULL;

    for (size_t i = 0; i < N_ROWS * n_columns; i++)
        cells[i] = samples[i % SW_LENGTH(samples)];
    fuzz_require(!shapwise_rows_create(&rows, &fuzz_error) &&
                 !shapwise_rows_add_cells(rows, cells, N_ROWS, n_columns, &fuzz_error));
    check(shapwise_predict(model, rows, options, &results, &fuzz_error), &results);
    explain(model, NULL, rows, options, SHAPWISE_EXPLAIN);
    if (n_columns <= 4) {
        explain(model, rows, rows, options, SHAPWISE_EXPLAIN);
        explain(model, NULL, rows, options, SHAPWISE_INTERACTIONS);
    }
    shapwise_rows_free(rows);
}

void fuzz_use_table_model(shapwise_model *model)
{
    static const shapwise_options *options;
    shapwise_results *results = NULL;

    if (!options)
        options = fuzz_options(NULL);
    if (model->signature.n_columns <= MOST_COLUMNS && model->signature.n_outputs <= MOST_OUTPUTS) {
        check(shapwise_model_describe(model, options, &results, &fuzz_error), &results);
        use_rows(model, options);
    }
    shapwise_model_free(model);
}
