/* Tasks through the C interface. tests/python/test_tasks.py compares them with transformers. */
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "text/text_runs.h"

enum { MOST_TOKENS = 32 };

/* A tagger whose tokens are letters. A letter's log-odds of being a name are 2 if it is a capital,
 * else -3, and 1 more for each "x" that is present. */
static int encode_letters(void *context, const char *text, const char *pair, shapwise_token *tokens,
                          size_t *count, int64_t truncated_at[2])
{
    (void)context, (void)pair;
    truncated_at[0] = -1;
    *count = 0;
    for (int64_t i = 0; text[i]; i++)
        if (text[i] != ' ')
            tokens[(*count)++] = (shapwise_token){.id = text[i], .start = i, .end = i + 1};
    return 0;
}

static int tag_letters(void *context, const int64_t (*tokens)[3], const int64_t *starts,
                       size_t count, double *scores)
{
    (void)context;
    for (size_t s = 0; s < count; s++) {
        double hints = 0;

        for (int64_t i = starts[s]; i < starts[s + 1]; i++)
            hints += tokens[i][0] == 'x';
        for (int64_t i = starts[s]; i < starts[s + 1]; i++) {
            scores[2 * i] = 0;
            scores[2 * i + 1] = (tokens[i][0] < 'a' ? 2 : -3) + hints;
        }
    }
    return 0;
}

static int decode_letters(void *context, const int64_t *ids, size_t count, char *text, size_t size)
{
    (void)context;
    for (size_t i = 0; i < count && i + 1 < size; i++)
        text[i] = (char)ids[i];
    return 0;
}

static void a_function_tags_entities(void **state)
{
    const shapwise_text_function function = {.size = sizeof function,
                                             .task = "entities",
                                             .n_outputs = 2,
                                             .outputs = (const char *[]){"O", "I-NAME"},
                                             .max_tokens = MOST_TOKENS,
                                             .mask_id = -1,
                                             .encode = encode_letters,
                                             .score = tag_letters,
                                             .decode = decode_letters};
    shapwise_rows *rows = text_rows((const char *[]){"x AB c D", "x AB c D", NULL});
    shapwise_model *model = NULL;
    shapwise_results *results = NULL;

    (void)state;
    assert_ok(shapwise_model_from_text_function(&function, &model, &test_error));
    assert_ok(shapwise_rows_set_span(rows, 1, NULL, 5, 6, &test_error));
    assert_ok(try_rows(&(text_run){.model = model, .settings = "scale=log-odds target=NAME"}, rows,
                       &results));
    assert_int_equal(shapwise_results_count(results), 3);
    for (size_t i = 0; i < 3; i++) {
        const shapwise_record *record = shapwise_results_get(results, i);
        const shapwise_value *span = shapwise_value_get(record->details, "span");

        assert_near(shapwise_value_number(shapwise_value_get(span, "start")),
                    ((double[]){2, 7, 5})[i], 0);
        assert_int_equal(record->n_features, i < 2 ? 2 : 3);
        assert_near(record->base, i < 2 ? 2 : -3, 1e-12);
        for (size_t k = 0; k < record->n_features; k++)
            assert_near(record->values[k], strcmp(record->names[k], "x") == 0, 1e-12);
    }
    shapwise_results_free(results);
    shapwise_rows_free(rows);
    shapwise_model_free(model);
}

/* An embedding: how many of a text's letters are "a", and how many "b". */
static int count_letters(void *context, const int64_t (*tokens)[3], const int64_t *starts,
                         size_t count, double *scores)
{
    *(size_t *)context += count;
    memset(scores, 0, 2 * count * sizeof *scores);
    for (size_t s = 0; s < count; s++)
        for (int64_t i = starts[s]; i < starts[s + 1]; i++)
            if (tokens[i][0] == 'a' || tokens[i][0] == 'b')
                scores[2 * s + (tokens[i][0] == 'b')]++;
    return 0;
}

static shapwise_model *letter_counter(size_t *n_embedded)
{
    const shapwise_text_function function = {.size = sizeof function,
                                             .context = n_embedded,
                                             .measure = "dot",
                                             .n_outputs = 2,
                                             .outputs = (const char *[]){"a", "b"},
                                             .max_tokens = MOST_TOKENS,
                                             .mask_id = -1,
                                             .encode = encode_letters,
                                             .score = count_letters,
                                             .decode = decode_letters};
    shapwise_model *model = NULL;

    assert_ok(shapwise_model_from_text_function(&function, &model, &test_error));
    return model;
}

/* Each two equal letters add 1 to the product. Where both play, they share it. */
static void a_function_embeds_each_side_alone(void **state)
{
    size_t n_embedded = 0;
    shapwise_model *model = letter_counter(&n_embedded);
    shapwise_results *held = run_text(&(text_run){.model = model, .settings = ""}, "aa b\ta bbb c");

    (void)state;
    assert_int_equal(n_embedded, 1 + 8);
    assert_int_equal(shapwise_results_get(held, 0)->n_features, 3);
    for (size_t i = 0; i < 3; i++)
        assert_near(shapwise_results_get(held, 0)->values[i], ((double[]){2, 3, 0})[i], 1e-12);

    shapwise_results *both =
        run_text(&(text_run){.model = model, .settings = "hold=none"}, "aa b\ta bbb c");

    for (size_t i = 0; i < 5; i++)
        assert_near(shapwise_results_get(both, 0)->values[i], ((double[]){1, 1.5, 1, 1.5, 0})[i],
                    1e-12);
    shapwise_results_free(held);
    shapwise_results_free(both);
    shapwise_model_free(model);
}

static int a_less_b(void *context, const double *cells, size_t n_rows, double *scores)
{
    (void)context;
    for (size_t row = 0; row < n_rows; row++)
        scores[row] = cells[2 * row] - cells[2 * row + 1];
    return 0;
}

static void a_head_outlives_its_parts(void **state)
{
    const shapwise_table_function function = {
        .size = sizeof function, .n_columns = 2, .n_outputs = 1, .predict = a_less_b};
    size_t n_embedded = 0;
    shapwise_model *encoder = letter_counter(&n_embedded), *head = NULL, *model = NULL;

    (void)state;
    assert_ok(shapwise_model_from_table_function(&function, &head, &test_error));
    assert_ok(shapwise_model_with_head(encoder, head, &model, &test_error));
    shapwise_model_free(encoder);
    shapwise_model_free(head);

    shapwise_results *results = run_text(&(text_run){.model = model, .settings = ""}, "a bbb c");

    for (size_t i = 0; i < 3; i++)
        assert_near(shapwise_results_get(results, 0)->values[i], ((double[]){1, -3, 0})[i], 1e-12);
    shapwise_results_free(results);
    shapwise_model_free(model);
}

typedef struct {
    const char *model, *settings, *text;
} task_case;

static const task_case cases[] = {
    {CHECKPOINTS "bert-one-output", "task=reranking threads=1", "who\tthe dog"},
    {CHECKPOINTS "roberta", "label=fun label=sad threads=1", "the dog"},
    {CHECKPOINTS "bert-entities", "aggregation=first span=dogs threads=1", "the dogs run"},
    {CHECKPOINTS "roberta-answers", "threads=1", "who\tthe dog"}};

/* In int8 too, the prediction is the model's in f32, and the rest is near. The texts are
 * lengthened, or they would be enumerated in f32. */
static void reduced_precision_keeps_the_prediction(void **state)
{
    (void)state;
    for (const task_case *one = cases; one < cases + SW_LENGTH(cases); one++) {
        shapwise_options *options = test_options(one->settings);
        shapwise_results *results[2];
        char text[64];

        snprintf(text, sizeof text, "%s in the park is not sad at all", one->text);
        for (size_t i = 0; i < 2; i++) {
            shapwise_model *model = NULL;

            assert_ok(shapwise_options_set(options, "precision", i ? "int8" : "f32", &test_error));
            assert_ok(shapwise_model_load(one->model, options, &model, &test_error));
            results[i] = run_text(&(text_run){.model = model, .settings = one->settings}, text);
            shapwise_model_free(model);
        }

        const shapwise_record *full = shapwise_results_get(results[0], 0);
        const shapwise_record *reduced = shapwise_results_get(results[1], 0);

        assert_contains(json_of(reduced->method), "int8");
        assert_near(reduced->prediction, full->prediction, 1e-6);
        assert_true(reduced->values[0] != full->values[0]);
        assert_near(reduced->values[0], full->values[0], 0.03);
        shapwise_results_free(results[0]);
        shapwise_results_free(results[1]);
        shapwise_options_free(options);
    }
}

typedef struct {
    const char *name;
    shapwise_options *options;
    shapwise_rows *rows;
} attempt_parts;

static shapwise_status attempt(void *context)
{
    const attempt_parts *parts = context;
    shapwise_model *model = NULL;
    shapwise_explainer *explainer = NULL;
    shapwise_results *predicted = NULL, *explained = NULL;
    shapwise_status status = shapwise_model_load(parts->name, parts->options, &model, NULL);

    if (status == SHAPWISE_OK)
        status = shapwise_predict(model, parts->rows, parts->options, &predicted, NULL);
    if (status == SHAPWISE_OK)
        status = shapwise_explainer_create(model, NULL, parts->options, &explainer, NULL);
    if (status == SHAPWISE_OK)
        status = shapwise_explainer_run(explainer, SHAPWISE_EXPLAIN, parts->rows, &explained, NULL);
    if (status == SHAPWISE_OK) {
        assert_null(shapwise_results_get(predicted, 0)->error);
        assert_null(shapwise_results_get(explained, 0)->error);
    }
    shapwise_results_free(predicted);
    shapwise_results_free(explained);
    shapwise_explainer_free(explainer);
    shapwise_model_free(model);
    return status;
}

static void starve(const task_case *one)
{
    attempt_parts parts = {one->model, test_options(one->settings),
                           text_rows((const char *[]){one->text, NULL})};

    assert_survives_allocation_failures(attempt, &parts);
    shapwise_options_free(parts.options);
    shapwise_rows_free(parts.rows);
}

/* sentence-transformers' modules, laid over a checkpoint. */
static const char *embedder_folder(void)
{
    const char *folder = scratch_path("embedder");

    copy_all(CHECKPOINTS "roberta", folder);
    copy_all(FIXTURES "/embeddings/dense", folder);
    return folder;
}

static void every_allocation_may_fail(void **state)
{
    const char *embedder = embedder_folder();

    (void)state;
    for (const task_case *one = cases; one < cases + SW_LENGTH(cases); one++)
        starve(one);
    starve(&(task_case){embedder, "prompt=query threads=1", "who\tthe dog"});
    starve(&(task_case){embedder, "hold=none threads=1", "who\tthe dog"});
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_function_tags_entities),
                                       cmocka_unit_test(a_function_embeds_each_side_alone),
                                       cmocka_unit_test(a_head_outlives_its_parts),
                                       cmocka_unit_test(reduced_precision_keeps_the_prediction),
                                       cmocka_unit_test(every_allocation_may_fail)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
