/* Threads share one model, one explainer and one set of results. `make test-threads` runs this
 * under ThreadSanitizer. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/check.h"
#include "support/rewritten.h"
#include "support/system.h"

#define STORED FIXTURES "/../compat/stored/"
#define CHECKPOINTS FIXTURES "/checkpoints/"
#define CORPUS FIXTURES "/../../examples/corpus.txt"

enum { N_CALLERS = 3 };

typedef struct {
    const shapwise_model *model;
    const shapwise_explainer *explainer;
    const shapwise_rows *rows;
    const shapwise_options *options;
    const shapwise_results *common; /* which all callers write */
    sw_buffer text;
    shapwise_task task;
    shapwise_status status;
    shapwise_error error;
} caller;

/* Uses the shared explainer, and then one of its own on the shared model. */
static void call(void *context)
{
    caller *c = context;
    shapwise_results *results[3] = {NULL};
    shapwise_explainer *own = NULL;

    c->status = shapwise_explainer_run(c->explainer, c->task, c->rows, &results[0], &c->error);
    if (c->status == SHAPWISE_OK)
        c->status = shapwise_predict(c->model, c->rows, NULL, &results[1], &c->error);
    if (c->status == SHAPWISE_OK)
        c->status = shapwise_explainer_create(c->model, NULL, c->options, &own, &c->error);
    if (c->status == SHAPWISE_OK)
        c->status = shapwise_explainer_run(own, c->task, c->rows, &results[2], &c->error);
    if (c->status == SHAPWISE_OK)
        c->status = render(c->common, NULL, &c->text, &c->error);
    for (size_t i = 0; i < SW_LENGTH(results); i++) {
        if (c->status == SHAPWISE_OK)
            c->status = render(results[i], NULL, &c->text, &c->error);
        shapwise_results_free(results[i]);
    }
    shapwise_explainer_free(own);
}

/* The threads come first, so that whatever is made on first use is raced for. */
static void check_sharing(shapwise_model *model, const shapwise_rows *rows, shapwise_task task,
                          const char *settings)
{
    shapwise_options *options = test_options(settings);
    shapwise_explainer *explainer = NULL;
    shapwise_results *common = NULL;
    caller callers[N_CALLERS + 1];

    assert_ok(shapwise_options_set(options, "threads", "2", &test_error));
    assert_ok(shapwise_explainer_create(model, NULL, options, &explainer, &test_error));
    assert_ok(shapwise_results_load(STORED "results-1.jsonl", NULL, &common, &test_error));
    for (size_t i = 0; i <= N_CALLERS; i++)
        callers[i] = (caller){model, explainer, rows, options, common, .task = task};
    run_on_threads(call, callers, N_CALLERS, sizeof *callers);
    call(&callers[N_CALLERS]);
    for (size_t i = 0; i <= N_CALLERS; i++) {
        test_error = callers[i].error;
        assert_ok(callers[i].status);
        assert_string_equal(callers[i].text.bytes, callers[N_CALLERS].text.bytes);
        sw_buffer_free(&callers[i].text);
    }
    shapwise_results_free(common);
    shapwise_explainer_free(explainer);
    shapwise_options_free(options);
    shapwise_model_free(model);
}

static shapwise_model *load(const char *path)
{
    return test_model(path, "");
}

static void threads_share_a_text_model(void **state)
{
    shapwise_rows *rows = NULL;

    (void)state;
    assert_ok(shapwise_rows_create(&rows, &test_error));
    assert_ok(shapwise_rows_add_text(rows, "plot is fun", "the cast", &test_error));
    assert_ok(
        shapwise_rows_add_text(rows, "the plot is fun but the cast is not", NULL, &test_error));
    check_sharing(load(CHECKPOINTS "roberta"), rows, SHAPWISE_EXPLAIN, "budget=100");
    check_sharing(test_model(CHECKPOINTS "bert", "precision=int8"), rows, SHAPWISE_EXPLAIN,
                  "budget=100");
    check_sharing(test_model(CHECKPOINTS "bert", "precision=bf16"), rows, SHAPWISE_EXPLAIN,
                  "budget=100");
    check_sharing(load(CHECKPOINTS "distilbert"), rows, SHAPWISE_INTERACTIONS,
                  "budget=200 baseline=random corpus=" CORPUS);
    check_sharing(load(CHECKPOINTS "bert"), rows, SHAPWISE_EXPLAIN,
                  "samples=4 baseline=random reweight=greedy corpus=" CORPUS);
    check_sharing(load(CHECKPOINTS "bert"), rows, SHAPWISE_EXPLAIN,
                  "samples=2 baseline=conditional language-model=" CHECKPOINTS "bert-lm");
    shapwise_rows_free(rows);
}

static shapwise_rows *table_rows(size_t count)
{
    shapwise_rows *rows = NULL;

    assert_ok(shapwise_rows_create(&rows, &test_error));
    for (size_t i = 0; i < count; i++) {
        const double cells[] = {sin((double)i), cos(3.0 * (double)i)};

        assert_ok(shapwise_rows_add_cells(rows, cells, 1, 2, &test_error));
    }
    return rows;
}

static void threads_share_a_forest(void **state)
{
    static const char forest[] = STORED "forest-1-bagged.safetensors";
    shapwise_rows *many = table_rows(600), *few = table_rows(8);

    (void)state;
    check_sharing(load(forest), many, SHAPWISE_EXPLAIN, "");
    check_sharing(load(forest), many, SHAPWISE_INTERACTIONS, "background=" STORED "rows.csv");
    check_sharing(load(forest), few, SHAPWISE_EXPLAIN,
                  "interval=bounds background=" STORED "rows.csv");
    check_sharing(load(forest), few, SHAPWISE_EXPLAIN,
                  "estimator=permutation background=" STORED "rows.csv");
    shapwise_rows_free(few);
    shapwise_rows_free(many);
}

static int keep_bytes(void *text, const char *bytes, size_t size)
{
    sw_buffer_add(text, bytes, size);
    return 0;
}

/* As the command does: the next batch is read while this one is written. */
static sw_buffer stream(const shapwise_model *model, const char *path, const char *settings)
{
    shapwise_options *options = test_options(settings);
    shapwise_explainer *explainer = NULL;
    shapwise_reader *reader = NULL;
    shapwise_writer *writer = NULL;
    sw_buffer text = {0};

    assert_ok(shapwise_explainer_create(model, NULL, options, &explainer, &test_error));
    assert_ok(shapwise_reader_open(model, path, options, &reader, &test_error));
    assert_ok(shapwise_writer_create(options, keep_bytes, &text, &writer, &test_error));
    for (size_t count = 1; count > 0;) {
        shapwise_rows *rows = NULL;
        shapwise_results *results = NULL;

        assert_ok(shapwise_reader_next(reader, 1100, &rows, &test_error));
        shapwise_reader_prefetch(reader, 1100);
        assert_ok(shapwise_explainer_run(explainer, SHAPWISE_EXPLAIN, rows, &results, &test_error));
        count = shapwise_results_count(results);
        assert_ok(shapwise_writer_write(writer, results, 0, count, &test_error));
        shapwise_results_free(results);
        shapwise_rows_free(rows);
    }
    shapwise_writer_free(writer);
    shapwise_reader_free(reader);
    shapwise_explainer_free(explainer);
    shapwise_options_free(options);
    return text;
}

/* A bad row has one record where the others have two. */
static void threads_stream_a_file_in_its_order(void **state)
{
    enum { N_ROWS = 3000, BAD_EVERY = 400 };
    shapwise_model *model = load(STORED "forest-1-bagged.safetensors");
    sw_buffer table = {0};

    (void)state;
    sw_buffer_add_text(&table, "age,débit\n");
    for (int i = 0; i < N_ROWS; i++)
        sw_buffer_printf(&table, "%.3f,%s\n", sin(i),
                         i % BAD_EVERY == 7 ? "x"
                         : i % 2            ? "1"
                                            : "-1");

    const char *path = scratch_text("rows.csv", table.bytes);
    sw_buffer one = stream(model, path, "target=all threads=1");
    sw_buffer three = stream(model, path, "target=all threads=3");
    const char *at = three.bytes;

    assert_string_equal(one.bytes, three.bytes);
    for (int i = 0; i < N_ROWS; i++) {
        for (int k = i % BAD_EVERY == 7; k < 2; k++) {
            assert_non_null(at = strchr(at, '{'));
            at = strchr(at, 'x'); /* of "index" */
            assert_int_equal(strtol(at + strlen("x\": "), NULL, 10), i);
            at = strchr(at, '\n');
        }
    }
    assert_string_equal(at, "\n");
    sw_buffer_free(&one);
    sw_buffer_free(&three);
    sw_buffer_free(&table);
    shapwise_model_free(model);
}

static void threads_share_a_trained_explainer(void **state)
{
    shapwise_model *original = load(STORED "forest-1-bagged.safetensors"), *trained = NULL;
    shapwise_rows *rows = table_rows(300);

    (void)state;
    assert_ok(shapwise_model_load_trained(STORED "explainer-1.safetensors", original, &trained,
                                          &test_error));
    shapwise_model_free(original);
    check_sharing(trained, rows, SHAPWISE_EXPLAIN, "");
    shapwise_rows_free(rows);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_share_a_text_model),
        cmocka_unit_test(threads_share_a_forest),
        cmocka_unit_test(threads_stream_a_file_in_its_order),
        cmocka_unit_test(threads_share_a_trained_explainer),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
