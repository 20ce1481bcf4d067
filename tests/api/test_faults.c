/* On whole ways through the public functions, each allocation fails in turn, and each report of
 * progress cancels in turn. A call that survives must give the output of an undisturbed one. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/check.h"
#include "support/rewritten.h"
#include "support/system.h"

#define STORED FIXTURES "/../compat/stored/"
#define COMMIT "0123456789012345678901234567890123456789"

/* What an attempt has made so far. After a failure, further steps do nothing. */
typedef struct {
    shapwise_status status;
    shapwise_options *options;
    shapwise_model *model;
    shapwise_rows *rows;
    shapwise_explainer *explainer;
    shapwise_results *results;
    sw_buffer text;
} attempt;

#define STEP(call) (a->status = a->status ? a->status : (call))

typedef struct {
    void (*steps)(attempt *a, const void *given);
    const void *given;
    char *expected;
    int64_t reports_left; /* before the one that cancels; negative afterwards, or for none */
} trial;

static int cancel_once(void *context, const char *stage, double fraction)
{
    trial *t = context;

    assert_true(stage[0] && fraction >= 0 && fraction <= 1 + 1e-9);
    return t->reports_left-- == 0;
}

static shapwise_status run_attempt(void *context)
{
    trial *t = context;
    attempt a = {0};

    a.status = shapwise_options_create(&a.options, &test_error);
    shapwise_options_set_progress(a.options, cancel_once, t);
    t->steps(&a, t->given);
    if (a.status == SHAPWISE_OK && t->expected)
        assert_string_equal(a.text.bytes, t->expected);
    else if (a.status == SHAPWISE_OK)
        t->expected = strdup(a.text.bytes);
    assert_null(a.results);
    sw_buffer_free(&a.text);
    shapwise_explainer_free(a.explainer);
    shapwise_rows_free(a.rows);
    shapwise_model_free(a.model);
    shapwise_options_free(a.options);
    return a.status;
}

static void check_steps(void (*steps)(attempt *, const void *), const void *given,
                        const char *words)
{
    trial t = {steps, given, NULL, -1};

    assert_ok(run_attempt(&t));
    assert_contains(t.expected, words);
    assert_survives_allocation_failures(run_attempt, &t);
    for (int64_t allowed = 0; t.reports_left < 0; allowed++) {
        t.reports_left = allowed;

        const shapwise_status status = run_attempt(&t);

        assert_int_equal(status, t.reports_left < 0 ? SHAPWISE_CANCELLED : SHAPWISE_OK);
    }
    free(t.expected);
}

static void set(attempt *a, const char *name, const char *value)
{
    STEP(shapwise_options_set(a->options, name, value, &test_error));
}

static void take_results(attempt *a)
{
    STEP(render(a->results, a->options, &a->text, &test_error));
    shapwise_results_free(a->results);
    a->results = NULL;
}

/* The rows are their own stand-ins, if `with_stand_ins`. */
static void serve(attempt *a, shapwise_task task, bool with_stand_ins)
{
    STEP(shapwise_model_describe(a->model, a->options, &a->results, &test_error));
    take_results(a);
    STEP(shapwise_explainer_create(a->model, with_stand_ins ? a->rows : NULL, a->options,
                                   &a->explainer, &test_error));
    STEP(shapwise_rows_set_keep(a->rows, 0, "{\"id\": [7]}", &test_error));
    STEP(shapwise_rows_set_error(a->rows, 1, "torn", &test_error));
    STEP(shapwise_predict(a->model, a->rows, a->options, &a->results, &test_error));
    take_results(a);
    STEP(shapwise_explainer_run(a->explainer, task, a->rows, &a->results, &test_error));
    take_results(a);
}

static int multiply(void *context, const double *cells, size_t n_rows, double *scores)
{
    (void)context;
    for (size_t i = 0; i < 2 * n_rows; i++)
        scores[i] = cells[i / 2 * 2] * (cells[i / 2 * 2 + 1] + (double)(i % 2));
    return 0;
}

static void use_table_function(attempt *a, const void *interval)
{
    const shapwise_table_function function = {
        .size = sizeof function,
        .n_columns = 2,
        .columns = (const char *const[]){"age", "job"},
        .n_labels = (const size_t[]){0, 2},
        .labels = (const char *const *const[]){NULL, (const char *const[]){"cook", "nurse"}},
        .n_outputs = 1,
        .n_members = 2,
        .predict = multiply};
    double cells[] = {2, 5, 3, 0};
    size_t positions[2];

    set(a, "interval", interval);
    STEP(shapwise_model_from_table_function(&function, &a->model, &test_error));
    STEP(shapwise_model_find_columns(a->model, function.columns, 2, positions, &test_error));
    STEP(shapwise_model_encode_label(a->model, 1, "nurse", &cells[3], &test_error));
    STEP(shapwise_rows_create(&a->rows, &test_error));
    STEP(shapwise_rows_add_cells(a->rows, cells, 2, 2, &test_error));
    STEP(shapwise_rows_set_label(a->rows, 0, 1, "pilot", &test_error));
    serve(a, SHAPWISE_EXPLAIN, true);
}

static void a_table_function_survives(void **state)
{
    (void)state;
    check_steps(use_table_function, "auto", "pilot");
    check_steps(use_table_function, "bounds", "\"bounds\"");
}

static int encode(void *context, const char *text, const char *pair, shapwise_token *tokens,
                  size_t *count, int64_t truncated_at[2])
{
    (void)context, (void)pair;
    for (*count = 0; text[*count] && *count < 5; ++*count)
        tokens[*count] =
            (shapwise_token){text[*count], 0, 0, (int64_t)*count, (int64_t)*count + 1, 0};
    truncated_at[0] = text[*count] ? 5 : -1;
    return 0;
}

static int score(void *context, const int64_t (*tokens)[3], const int64_t *starts, size_t count,
                 double *scores)
{
    (void)context;
    memset(scores, 0, 2 * count * sizeof *scores);
    for (size_t i = 0; i < count; i++)
        for (int64_t at = starts[i]; at < starts[i + 1]; at++)
            scores[2 * i + tokens[at][0] % 2] += 1;
    return 0;
}

static int decode(void *context, const int64_t *ids, size_t count, char *text, size_t size)
{
    (void)context;
    return snprintf(text, size, "%c", count ? (int)ids[0] : ' ') < 0;
}

static void use_text_function(attempt *a, const void *task)
{
    const shapwise_text_function function = {.size = sizeof function,
                                             .name = "letters",
                                             .n_outputs = 2,
                                             .outputs = (const char *const[]){"even", "odd"},
                                             .activation = "softmax",
                                             .max_tokens = 5,
                                             .mask_id = -1,
                                             .encode = encode,
                                             .score = score,
                                             .decode = decode};

    set(a, "baseline", "random");
    set(a, "samples", "2");
    STEP(shapwise_model_from_text_function(&function, &a->model, &test_error));
    STEP(shapwise_rows_create(&a->rows, &test_error));
    STEP(shapwise_rows_add_text(a->rows, "a b c d", NULL, &test_error));
    STEP(shapwise_rows_add_text(a->rows, "e f", NULL, &test_error));
    STEP(shapwise_rows_set_words(a->rows, 0, (const char *const[]){"a b", "c", "d"}, 3,
                                 &test_error));
    serve(a, *(const shapwise_task *)task, true);
}

static void a_text_function_survives(void **state)
{
    (void)state;
    check_steps(use_text_function, &(shapwise_task){SHAPWISE_INTERACTIONS}, "\"pairs\"");
    check_steps(use_text_function, &(shapwise_task){SHAPWISE_DIAGNOSE}, "\"diagnosis\"");
}

static void use_cached_model(attempt *a, const void *precision)
{
    set(a, "precision", precision);
    set(a, "model-name", "mine");
    STEP(shapwise_model_load("tiny", a->options, &a->model, &test_error));
    STEP(shapwise_rows_create(&a->rows, &test_error));
    STEP(shapwise_rows_add_text(a->rows, "fun", "plot", &test_error));
    STEP(shapwise_rows_add_text(a->rows, "cast", NULL, &test_error));
    serve(a, SHAPWISE_EXPLAIN, false);
}

static void a_model_from_the_cache_survives(void **state)
{
    (void)state;
    copy_all(FIXTURES "/checkpoints/bert-one-output",
             scratch_path("models--tiny/snapshots/" COMMIT));
    scratch_text("models--tiny/refs/main", COMMIT);
    set_variable("HF_HOME", scratch_path(""));
    set_variable("HF_HUB_CACHE", "${HF_HOME}");
    set_variable("HF_HUB_OFFLINE", "1");
    check_steps(use_cached_model, "f32", COMMIT);
    check_steps(use_cached_model, "bf16", "\"bf16\"");
    check_steps(use_cached_model, "int8", "\"int8\"");
}

static void read_rows(attempt *a)
{
    shapwise_reader *reader = NULL;

    STEP(shapwise_reader_open(a->model, STORED "rows.csv", a->options, &reader, &test_error));
    STEP(shapwise_reader_next(reader, SIZE_MAX, &a->rows, &test_error));
    shapwise_reader_free(reader);
}

/* `setting` is an option's name and value. */
static void use_forest(attempt *a, const void *setting)
{
    const char *const *words = setting;

    set(a, words[0], words[1]);
    STEP(shapwise_model_load(STORED "forest-1-bagged.safetensors", a->options, &a->model,
                             &test_error));
    read_rows(a);
    serve(a, SHAPWISE_EXPLAIN, strcmp(words[0], "format") != 0);
}

static void a_forest_survives(void **state)
{
    (void)state;
    check_steps(use_forest, (const char *[]){"format", "jsonl"}, "quadrature");
    check_steps(use_forest, (const char *[]){"target", "all"}, "failure-patterns");
    check_steps(use_forest, (const char *[]){"interval", "bounds"}, "\"bounds\"");
    check_steps(use_forest, (const char *[]){"scale", "log-odds"}, "log-odds");
}

static void use_scorecard(attempt *a, const void *scale)
{
    set(a, "scale", scale);
    set(a, "target", "predicted");
    STEP(shapwise_model_load(STORED "forest-2-scorecard.safetensors", a->options, &a->model,
                             &test_error));
    read_rows(a);
    serve(a, SHAPWISE_EXPLAIN, true);
}

static void a_linear_pipeline_survives(void **state)
{
    (void)state;
    check_steps(use_scorecard, "log-odds", "\"linear\"");
    check_steps(use_scorecard, "probability", "probability");
}

static void use_trained(attempt *a, const void *path)
{
    STEP(shapwise_model_load_trained(path, NULL, &a->model, &test_error));
    read_rows(a);
    serve(a, SHAPWISE_EXPLAIN, false);
}

static void a_trained_explainer_survives(void **state)
{
    (void)state;
    check_steps(use_trained, STORED "explainer-1.safetensors", "\"explains\": \"surrogate\"");
}

typedef struct {
    const char *lines, *format, *summary;
} conversion;

static void convert(attempt *a, const void *given)
{
    const conversion *c = given;

    set(a, "format", c->format);
    set(a, "summary", c->summary);
    STEP(c->lines ? shapwise_results_parse(c->lines, strlen(c->lines), a->options, &a->results,
                                           &test_error)
                  : shapwise_results_load(FIXTURES "/results/kinds.jsonl", NULL, &a->results,
                                          &test_error));
    take_results(a);
}

static void results_of_each_kind_survive_in_each_format(void **state)
{
    static const char *const formats[] = {"jsonl", "pretty", "html", "csv"};
    static const char explained[] =
        "{\"index\": 0, \"keep\": {\"value\": 1}, \"error\": \"torn\"}\n"
        "{\"text\": \"fun\", \"words\": [\"fun\"], \"scores\": [1], \"keep\": {\"value\": 2}}\n";
    static const char evaluated[] = "{\"file\": \"fun\", \"top\": 10, \"log_odds\": -2.5}\n{\n";

    (void)state;
    check_steps(convert, &(conversion){NULL, "jsonl", "false"}, "fun");
    check_steps(convert, &(conversion){NULL, "pretty", "false"}, "fun");
    check_steps(convert, &(conversion){evaluated, "csv", "false"}, "fun");
    for (size_t i = 0; i < SW_LENGTH(formats); i++) {
        check_steps(convert, &(conversion){explained, formats[i], "false"}, "fun");
        check_steps(convert, &(conversion){explained, formats[i], "true"}, "fun");
    }
}

static const char *long_file(const char *header, const char *line)
{
    sw_buffer text = {0};

    sw_buffer_add_text(&text, header);
    while (text.size < 3 << 20)
        sw_buffer_add_text(&text, line);

    const char *path = scratch_text("long", text.bytes);

    sw_buffer_free(&text);
    return path;
}

static void reading_a_long_file_can_be_cancelled(void **state)
{
    shapwise_options *options = test_options("");
    shapwise_model *model = NULL;
    shapwise_reader *reader = NULL;
    shapwise_rows *rows = NULL;
    shapwise_results *results = NULL;
    trial t = {0};

    (void)state;
    shapwise_options_set_progress(options, cancel_once, &t);
    assert_ok(shapwise_model_load(STORED "forest-1-bagged.safetensors", NULL, &model, &test_error));
    assert_ok(shapwise_reader_open(model, long_file("age,débit\n", "1,2\n"), options, &reader,
                                   &test_error));
    assert_fails(shapwise_reader_next(reader, 1000000, &rows, &test_error), SHAPWISE_CANCELLED,
                 NULL);
    t.reports_left = 0;
    assert_fails(shapwise_results_load(long_file("", "{\"index\": 0, \"error\": \"torn\"}\n"),
                                       options, &results, &test_error),
                 SHAPWISE_CANCELLED, NULL);
    shapwise_reader_free(reader);
    shapwise_model_free(model);
    shapwise_options_free(options);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_function_survives),
        cmocka_unit_test(a_text_function_survives),
        cmocka_unit_test(a_model_from_the_cache_survives),
        cmocka_unit_test(a_forest_survives),
        cmocka_unit_test(a_linear_pipeline_survives),
        cmocka_unit_test(a_trained_explainer_survives),
        cmocka_unit_test(results_of_each_kind_survive_in_each_format),
        cmocka_unit_test(reading_a_long_file_can_be_cancelled),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
