/* A language model through the C interface. tests/python/test_prompts.py holds the game's rules. */
#include <string.h>

#include "base/memory.h"
#include "support/check.h"

/* The first sentence needs Rome, and the second nothing. */
static int score(void *context, const shapwise_prompts *prompts, double *scores)
{
    assert_string_equal(prompts->query, "Where?");
    for (size_t i = 0; i < prompts->n_contexts; i++)
        for (size_t k = 0; k < prompts->n_spans; k++)
            *scores++ = prompts->spans[k][0] || strstr(prompts->contexts[i], "Rome") ? -1 : -4;
    return *(const int *)context;
}

static shapwise_status explain(int fails, shapwise_results **results)
{
    static const char *const sources[] = {"It rains. It is cold.", "She is in Rome."};
    const shapwise_language_function function = {
        .size = sizeof function, .prompt_template = "{context}", .score = score, .context = &fails};
    shapwise_error *error = &test_error;
    shapwise_model *model = NULL;
    shapwise_explainer *explainer = NULL;
    shapwise_rows *rows = NULL;
    shapwise_status status = shapwise_model_from_language_function(&function, &model, error);

    status = status ? status : shapwise_explainer_create(model, NULL, NULL, &explainer, error);
    status = status ? status : shapwise_rows_create(&rows, error);
    for (int row = 0; row < 2 && !status; row++)
        status =
            shapwise_rows_add_text(rows, "It rains. It is cold.\n\nShe is in Rome.", NULL, error);
    status = status ? status : shapwise_rows_set_words(rows, 0, sources, 2, error);
    status = status ? status : shapwise_rows_set_response(rows, 0, "Where?", "Rome. Yes.", error);
    if (status == SHAPWISE_OK)
        status = shapwise_explainer_run(explainer, SHAPWISE_EXPLAIN, rows, results, error);
    shapwise_rows_free(rows);
    shapwise_explainer_free(explainer);
    shapwise_model_free(model);
    return status;
}

static void explains_each_sentence_or_fails_whole(void **state)
{
    shapwise_results *results = NULL;

    (void)state;
    assert_int_equal(explain(1, &results), SHAPWISE_CALLBACK);
    for (int64_t count = 0; !results; count++) {
        sw_fail_allocation_after(count);

        const shapwise_status status = explain(0, &results);

        assert_int_equal(status, sw_fail_allocation_after(-1) ? SHAPWISE_OK : SHAPWISE_NO_MEMORY);
    }
    assert_int_equal(shapwise_results_count(results), 3);
    assert_string_equal(shapwise_results_get(results, 0)->output, "Rome.");
    assert_near(shapwise_results_get(results, 0)->values[1], 3, 1e-12);
    assert_near(shapwise_results_get(results, 1)->values[1], 0, 1e-12);
    assert_non_null(strstr(shapwise_results_get(results, 2)->error, "no response"));
    shapwise_results_free(results);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(explains_each_sentence_or_fails_whole)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
