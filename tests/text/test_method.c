/* What a user of text models sees: repeatable results, odd rows, and refusals. */
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/hash.h"
#include "support/system.h"
#include "text/text_runs.h"

static const char *const sentence = "The plot is fun but confusing, and the cast never ends.";
static const char *const corpus[] = {"the dull film", "actors love music", "a dog sleeping", NULL};
static shapwise_model *model;

/* Every way to treat a row. Its `model` is filled in later. */
static const text_run ways[] = {
    {.settings = "baseline=pad"},
    {.settings = "baseline=delete estimator=permutation"},
    {.settings = "baseline=random", .corpus = corpus},
    {.settings = "baseline=random reweight=entropy", .corpus = corpus},
    {.settings = "baseline=random reweight=prior candidates=2", .corpus = corpus},
    {.settings = "baseline=conditional", .language_model = "bert-lm"},
    {.settings = "baseline=mask budget=300", .task = SHAPWISE_INTERACTIONS},
    {.settings = "baseline=conditional samples=3 budget=600",
     .language_model = "bert-lm",
     .task = SHAPWISE_DIAGNOSE},
};

static int load(void **state)
{
    (void)state;
    model = load_tiny("bert");
    return 0;
}

static int unload(void **state)
{
    (void)state;
    shapwise_model_free(model);
    return 0;
}

static shapwise_results *run_way(text_run way, const char *settings, const char *const *texts)
{
    char all[256];
    shapwise_rows *rows = text_rows(texts);
    shapwise_results *results = NULL;

    snprintf(all, sizeof all, "%s %s", way.settings ? way.settings : "", settings);
    way.model = model;
    way.settings = all;
    assert_ok(try_rows(&way, rows, &results));
    shapwise_rows_free(rows);
    return results;
}

static bool same_values(const shapwise_record *a, const shapwise_record *b)
{
    bool same = a->n_features == b->n_features && a->n_features > 0;

    for (size_t i = 0; same && i < a->n_features; i++)
        same = a->values[i] == b->values[i] && a->high[i] == b->high[i];
    return same;
}

static void results_depend_on_the_seed_but_not_on_threads_or_neighbours(void **state)
{
    (void)state;
    for (size_t i = 0; i < SW_LENGTH(ways); i++) {
        shapwise_results *alone = run_way(ways[i], "threads=1", (const char *[]){sentence, NULL});
        shapwise_results *among =
            run_way(ways[i], "threads=3", (const char *[]){"bad film", "\xff", sentence, NULL});
        shapwise_results *other = run_way(ways[i], "seed=1", (const char *[]){sentence, NULL});

        assert_true(same_values(shapwise_results_get(alone, 0), shapwise_results_get(among, 2)));
        assert_false(same_values(shapwise_results_get(alone, 0), shapwise_results_get(other, 0)));
        assert_contains(shapwise_results_get(among, 1)->error, "UTF-8");
        shapwise_results_free(alone);
        shapwise_results_free(among);
        shapwise_results_free(other);
    }
}

static bool gives_again(void *before)
{
    const shapwise_results *after = run_way(ways[0], "threads=2", (const char *[]){sentence, NULL});

    return same_values(shapwise_results_get(before, 0), shapwise_results_get(after, 0));
}

static void a_forked_child_gets_the_same_results(void **state)
{
    shapwise_results *before = run_way(ways[0], "threads=2", (const char *[]){sentence, NULL});

    (void)state;
    assert_holds_after_fork(gives_again, before);
    shapwise_results_free(before);
}

static void empty_and_one_word_texts_work_in_every_way(void **state)
{
    (void)state;
    for (size_t i = 0; i < SW_LENGTH(ways); i++) {
        shapwise_results *results = run_way(ways[i], "", (const char *[]){"", " \t ", "fun", NULL});

        for (size_t row = 0; row < 3; row++) {
            const shapwise_record *record = shapwise_results_get(results, row);

            assert_null(record->error);
            assert_int_equal(record->n_features, row == 2);
            if (row < 2)
                assert_near(record->base, record->prediction, 0);
        }
        shapwise_results_free(results);
    }
}

static void a_long_text_is_cut_once_and_says_so(void **state)
{
    shapwise_options *options = test_options("max-length=7");
    shapwise_model *brief = NULL;

    (void)state;
    assert_ok(shapwise_model_load(CHECKPOINTS "bert", options, &brief, &test_error));

    shapwise_results *cut = run_text(&(text_run){.model = brief}, sentence);
    shapwise_results *start = run_text(&(text_run){.model = model}, "The plot is fun but");
    const shapwise_record *record = shapwise_results_get(cut, 0);

    assert_in_range(record->truncated_at, 19, 20);
    assert_contains(record->notes[0], "was cut");
    assert_true(same_values(record, shapwise_results_get(start, 0)));
    shapwise_results_free(cut);
    shapwise_results_free(start);
    shapwise_model_free(brief);
    shapwise_options_free(options);
}

static void a_small_budget_coarsens_or_fails_its_own_row_only(void **state)
{
    const char *const texts[] = {sentence, "fun", NULL};
    shapwise_results *spans = run_way(ways[0], "budget=40", texts);
    shapwise_results *failed = run_way(ways[0], "budget=5", texts);
    const shapwise_record *record = shapwise_results_get(spans, 0);

    (void)state;
    assert_int_equal(record->n_features, 5);
    assert_contains(record->notes[0], "5 spans");
    assert_contains(json_of(record->method), "\"span\"");
    assert_contains(shapwise_results_get(failed, 0)->error, "--budget");
    assert_int_equal(shapwise_results_get(failed, 1)->n_features, 1);
    shapwise_results_free(spans);
    shapwise_results_free(failed);
}

static void the_default_budget_is_18_calls_a_word_or_24_under_a_mask(void **state)
{
    shapwise_results *results = run_text(&(text_run){.model = model}, sentence);
    shapwise_results *masked =
        run_text(&(text_run){.model = model, .settings = "baseline=mask"}, sentence);
    const shapwise_record *record = shapwise_results_get(results, 0);

    (void)state;
    assert_int_equal(record->n_features, 13);
    assert_near(method_number(record, "calls"), 18 * 13, 1);
    assert_near(method_number(shapwise_results_get(masked, 0), "calls"), 24 * 13, 1);
    shapwise_results_free(results);
    shapwise_results_free(masked);
}

static void assert_holds_digest(const char *method, const sw_buffer *bytes)
{
    char digest[SW_DIGEST_SIZE];

    assert_ok(sw_digest(bytes->bytes, bytes->size, digest, &test_error));
    assert_contains(method, digest);
}

static void the_method_identifies_the_models_and_the_corpus(void **state)
{
    const text_run way = {.corpus = corpus, .language_model = "bert-lm"};
    shapwise_results *results = run_way(way, "baseline=conditional reweight=prior interval=none",
                                        (const char *[]){"fun", NULL});
    const shapwise_record *record = shapwise_results_get(results, 0);
    const char *const files[] = {"config.json", "tokenizer.json", "tokenizer_config.json",
                                 "model.safetensors"};
    sw_buffer bytes[3] = {{0}};

    (void)state;
    sw_buffer_add_text(&bytes[0], "the dull film\nactors love music\na dog sleeping\n");
    for (size_t i = 0; i < 2 * SW_LENGTH(files); i++) {
        char path[sizeof CHECKPOINTS + 64];

        (void)snprintf(path, sizeof path, CHECKPOINTS "%s/%s", i % 2 ? "bert-lm" : "bert",
                       files[i / 2]);
        assert_ok(sw_file_read(path, &bytes[1 + i % 2], &test_error));
    }
    for (size_t i = 0; i < SW_LENGTH(bytes); i++) {
        assert_holds_digest(json_of(record->method), &bytes[i]);
        sw_buffer_free(&bytes[i]);
    }
    assert_near(method_number(record, "candidates"), 16, 0);
    assert_true(!record->interval && !record->low);
    shapwise_results_free(results);
}

static void options_that_cannot_be_honoured_are_refused(void **state)
{
    const char *const blank[] = {" ", "", NULL};
    const struct {
        const char *model, *words;
        text_run run;
    } cases[] = {
        {"bert", "give --corpus", {.settings = "baseline=random"}},
        {"bert", "no words", {.settings = "baseline=random", .corpus = blank}},
        {"bert", "uses no corpus", {.corpus = corpus}},
        {"bert", "uses no language model", {.language_model = "bert-lm"}},
        {"bert", "give --language-model", {.settings = "baseline=conditional"}},
        {"bert",
         "vocabulary",
         {.settings = "baseline=conditional", .language_model = "roberta-lm"}},
        {"bert",
         "the language model",
         {.settings = "baseline=conditional", .language_model = "bert"}},
        {"bert",
         "lower --candidates",
         {.settings = "baseline=conditional candidates=9999", .language_model = "bert-lm"}},
        {"bert", "prior needs a corpus", {.settings = "baseline=conditional reweight=prior"}},
        {"bert", "is fixed", {.settings = "baseline=mask reweight=entropy"}},
        {"bert", "--samples", {.settings = "samples=5"}},
        {"bert", "--candidates", {.settings = "candidates=5"}},
        {"bert", "--interval sampling", {.settings = "interval=bounds"}},
        {"bert", "--scale", {.settings = "baseline=random reweight=entropy scale=raw"}},
        {"bert", "--estimator", {.settings = "baseline=random reweight=entropy estimator=exact"}},
        {"bert", "no stand-ins", {.task = SHAPWISE_DIAGNOSE}},
        {"bert",
         "only ranks",
         {.settings = "baseline=random reweight=entropy",
          .corpus = corpus,
          .task = SHAPWISE_INTERACTIONS}},
        {"roberta-multi-label", "softmax", {.settings = "baseline=random reweight=entropy"}},
        {"bert-one-output", "softmax", {.settings = "baseline=random reweight=greedy"}},
    };

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(cases); i++) {
        shapwise_model *own = load_tiny(cases[i].model);
        text_run run = cases[i].run;
        shapwise_results *results = NULL;

        run.model = own;
        assert_int_not_equal(try_text(&run, "fun", &results), SHAPWISE_OK);
        assert_contains(test_error.message, cases[i].words);
        shapwise_model_free(own);
    }
}

static void loading_refuses_what_the_model_cannot_do(void **state)
{
    shapwise_options *too_long = test_options("max-length=129");
    shapwise_options *softmax = test_options("activation=softmax");
    shapwise_model *loaded = NULL;

    (void)state;
    assert_fails(shapwise_model_load(CHECKPOINTS "bert", too_long, &loaded, &test_error),
                 SHAPWISE_USAGE, "at most 128 tokens");
    assert_fails(shapwise_model_load(CHECKPOINTS "bert-one-output", softmax, &loaded, &test_error),
                 SHAPWISE_USAGE, "always 1");
    shapwise_options_free(too_long);
    shapwise_options_free(softmax);
}

typedef struct {
    shapwise_options *options;
    shapwise_rows *rows, *corpus;
    shapwise_task task;
    shapwise_explainer *explainer; /* or NULL, to make one in each attempt */
} attempt_parts;

static shapwise_status attempt(void *context)
{
    const attempt_parts *parts = context;
    shapwise_explainer *made = NULL;
    shapwise_results *results = NULL;
    shapwise_status status =
        parts->explainer
            ? shapwise_explainer_run(parts->explainer, parts->task, parts->rows, &results,
                                     &test_error)
            : shapwise_explainer_create(model, parts->corpus, parts->options, &made, &test_error);

    if (results && shapwise_results_get(results, 0)->error)
        status = SHAPWISE_INVALID;
    shapwise_results_free(results);
    shapwise_explainer_free(made);
    return status;
}

static void every_allocation_may_fail(void **state)
{
    (void)state;
    for (size_t i = 0; i < SW_LENGTH(ways); i++) {
        attempt_parts parts = {
            test_options(ways[i].settings), text_rows((const char *[]){"plots\tfun", NULL}),
            ways[i].corpus ? text_rows(ways[i].corpus) : NULL, ways[i].task, NULL};

        assert_ok(shapwise_options_set(parts.options, "threads", "1", &test_error));
        if (ways[i].language_model)
            assert_ok(shapwise_options_set(parts.options, "language-model", CHECKPOINTS "bert-lm",
                                           &test_error));
        if (ways[i].task == SHAPWISE_EXPLAIN)
            assert_survives_allocation_failures(attempt, &parts);
        assert_ok(shapwise_explainer_create(model, parts.corpus, parts.options, &parts.explainer,
                                            &test_error));
        assert_survives_allocation_failures(attempt, &parts);
        shapwise_explainer_free(parts.explainer);
        shapwise_options_free(parts.options);
        shapwise_rows_free(parts.rows);
        shapwise_rows_free(parts.corpus);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_depend_on_the_seed_but_not_on_threads_or_neighbours),
        cmocka_unit_test(a_forked_child_gets_the_same_results),
        cmocka_unit_test(empty_and_one_word_texts_work_in_every_way),
        cmocka_unit_test(a_long_text_is_cut_once_and_says_so),
        cmocka_unit_test(a_small_budget_coarsens_or_fails_its_own_row_only),
        cmocka_unit_test(the_default_budget_is_18_calls_a_word_or_24_under_a_mask),
        cmocka_unit_test(the_method_identifies_the_models_and_the_corpus),
        cmocka_unit_test(options_that_cannot_be_honoured_are_refused),
        cmocka_unit_test(loading_refuses_what_the_model_cannot_do),
        cmocka_unit_test(every_allocation_may_fail),
    };

    return cmocka_run_group_tests(tests, load, unload);
}
