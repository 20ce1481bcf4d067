/* What the model is given under windows, and that levels and windows survive a lack of memory. */
#include <string.h>

#include "text/text_runs.h"

enum { LENGTH = 12, MOST_SEEN = 4096 };

static char seen[MOST_SEEN];
static size_t n_windows;

/* A token for each word, whose id is its first letter. */
static int encode(void *context, const char *text, const char *pair, shapwise_token *tokens,
                  size_t *count, int64_t truncated_at[2])
{
    (void)context;
    truncated_at[0] = -1;
    *count = 0;
    tokens[(*count)++] = (shapwise_token){.id = '[', .side = -1};
    for (int64_t side = 0; text; side++, text = pair, pair = NULL) {
        for (int64_t at = 0; text[at]; at++)
            if (text[at] != ' ' && (at == 0 || text[at - 1] == ' '))
                tokens[(*count)++] =
                    (shapwise_token){.id = text[at], .side = side, .start = at, .end = at + 1};
        tokens[(*count)++] = (shapwise_token){.id = ']', .side = -1};
    }
    return 0;
}

/* Counts a window's "x". It writes the first windows into `seen`, with "_" for a hidden token. */
static int score(void *context, const int64_t (*tokens)[3], const int64_t *starts, size_t count,
                 double *scores)
{
    (void)context;
    for (size_t s = 0; s < count; s++, n_windows++) {
        char window[LENGTH + 1] = "";

        scores[s] = 0;
        memset(window, '_', (size_t)tokens[starts[s + 1] - 1][1]);
        for (int64_t i = starts[s]; i < starts[s + 1]; i++) {
            assert_in_range(tokens[i][1], 0, LENGTH - 1);
            window[tokens[i][1]] = (char)tokens[i][0];
            scores[s] += tokens[i][0] == 'x';
        }
        if (strlen(seen) + sizeof window < sizeof seen)
            memcpy(seen + strlen(seen), window, sizeof window);
    }
    return 0;
}

static int decode(void *context, const int64_t *ids, size_t count, char *text, size_t size)
{
    (void)context;
    (void)ids;
    (void)count;
    memset(text, 0, size);
    return 0;
}

static shapwise_status explain(const char *settings, const char *text, shapwise_results **results)
{
    shapwise_options *options = test_options(settings);
    const shapwise_text_function function = {.size = sizeof function,
                                             .n_outputs = 1,
                                             .outputs = (const char *[]){"x"},
                                             .max_tokens = LENGTH,
                                             .mask_id = '?',
                                             .hides_tokens = 1,
                                             .encode = encode,
                                             .score = score,
                                             .decode = decode,
                                             .options = options};
    shapwise_model *model = NULL;
    shapwise_status status = shapwise_model_from_text_function(&function, &model, &test_error);

    seen[0] = '\0';
    n_windows = 0;
    if (status == SHAPWISE_OK)
        status = try_text(&(text_run){.model = model, .settings = settings}, text, results);
    shapwise_model_free(model);
    shapwise_options_free(options);
    return status;
}

static void check_first_windows(const char *settings, const char *text, const char *expected)
{
    shapwise_results *results;

    assert_ok(explain(settings, text, &results));
    assert_null(shapwise_results_get(results, 0)->error);
    seen[strlen(expected)] = '\0';
    assert_string_equal(seen, expected);
    shapwise_results_free(results);
}

/* The whole text is scored first, and then none of it, whose equal windows are scored once. */
static void windows_overlap_and_stay_in_place(void **state)
{
    (void)state;
    check_first_windows("windows=mean", "a b c d e f g h i j k l m n o p q r",
                        "[abcdefghij][hijklmnopq][opqr][__________][____]");
    check_first_windows("windows=max overlap=1 hold=first estimator=permutation",
                        "y z\ta b c d e f g h i", "[yz]abcdefg][yz]ghi][yz]_______][yz]___]");
    check_first_windows("windows=max overlap=0 baseline=mask estimator=permutation",
                        "a b c d e f g h i j\tz", "[abcdefgh]z][ij]z][????????]?][??]?]");
}

static void a_mean_gives_each_word_its_share_of_the_windows(void **state)
{
    const double expected[18] = {[0] = 1.0 / 3, [8] = 2.0 / 3, [17] = 1.0 / 3};
    shapwise_results *results;

    (void)state;
    assert_ok(explain("windows=mean estimator=permutation", "x b c d e f g h x j k l m n o p q x",
                      &results));
    for (size_t i = 0; i < SW_LENGTH(expected); i++)
        assert_near(shapwise_results_get(results, 0)->values[i], expected[i], 1e-12);
    shapwise_results_free(results);
}

static void a_hidden_word_costs_only_its_own_windows(void **state)
{
    sw_buffer text = {0};
    shapwise_results *results;

    (void)state;
    for (size_t i = 0; i < 200; i++)
        sw_buffer_printf(&text, "%c ", (char)('a' + i * i % 23));
    assert_ok(explain("windows=max overlap=2 unit=word budget=802", text.bytes, &results));

    /* Of 25 windows, a word is in 1.25. */
    assert_in_range(n_windows, 200, 1.3 * method_number(shapwise_results_get(results, 0), "calls"));
    shapwise_results_free(results);
    sw_buffer_free(&text);
}

typedef struct {
    shapwise_model *model;
    shapwise_options *options;
    shapwise_rows *rows;
} long_run;

static shapwise_status explain_by_levels(void *context)
{
    const long_run *run = context;
    shapwise_explainer *explainer = NULL;
    shapwise_results *results = NULL;
    shapwise_status status =
        shapwise_explainer_create(run->model, NULL, run->options, &explainer, &test_error);

    if (status == SHAPWISE_OK)
        status =
            shapwise_explainer_run(explainer, SHAPWISE_EXPLAIN, run->rows, &results, &test_error);
    if (status == SHAPWISE_OK)
        assert_non_null(shapwise_value_get(shapwise_results_get(results, 0)->details, "sections"));
    shapwise_results_free(results);
    shapwise_explainer_free(explainer);
    return status;
}

static void any_allocation_may_fail(void **state)
{
    long_run run = {.options = test_options(
                        "windows=mean max-length=16 budget=96 estimator=permutation threads=1"),
                    .rows = text_rows((const char *[]){
                        "The plot is fun. A dull film! Actors love music. So sad.", NULL})};

    (void)state;
    assert_ok(shapwise_model_load(CHECKPOINTS "bert", run.options, &run.model, &test_error));
    assert_survives_allocation_failures(explain_by_levels, &run);
    shapwise_rows_free(run.rows);
    shapwise_model_free(run.model);
    shapwise_options_free(run.options);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(windows_overlap_and_stay_in_place),
        cmocka_unit_test(a_mean_gives_each_word_its_share_of_the_windows),
        cmocka_unit_test(a_hidden_word_costs_only_its_own_windows),
        cmocka_unit_test(any_allocation_may_fail),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
