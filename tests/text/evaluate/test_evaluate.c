#include <math.h>
#include <string.h>

#include "text/evaluate/evaluations.h"

#define PLOT "{\"text\": \"plot is fun, but dull\", "
#define PLOT_WORDS "\"words\": [\"plot\", \"is\", \"fun\", \",\", \"but\", \"dull\"], "
#define PLOT_LINE PLOT PLOT_WORDS "\"scores\": [1, 0, 2, 2, -1, 3]}\n"
#define DOG_LINE "{\"text\": \"the dog\", \"words\": [\"the\", \"dog\"], \"scores\": [0, 1]}\n"
#define SPACED_WORDS "\"words\": [\"plot\", \"is\", \"fun,\", \"but\", \"dull\"], "

static shapwise_model *model;

static const char *details(const shapwise_results *scores, size_t line)
{
    return json_of(shapwise_results_get(scores, line)->details);
}

static void defaults_give_five_tops_by_pad_with_both_yardsticks(void **state)
{
    shapwise_results *scores = run_evaluation(&(evaluation){.model = model, .files = {PLOT_LINE}});

    (void)state;
    assert_int_equal(shapwise_results_count(scores), 5 * 3);
    for (size_t line = 0; line < 15; line += 3) {
        assert_near(line_number(scores, line, "top"), (double)line / 3 * 10 + 10, 0);
        assert_contains(details(scores, line), "\"pad\"");
        assert_contains(details(scores, line + 1), "\"floor\"");
        assert_contains(details(scores, line + 2), "\"ceiling\"");
        assert_true(isnan(line_number(scores, line, "sufficiency_se")));
    }
    shapwise_results_free(scores);
}

static void a_rounded_model_is_measured_in_f32_and_says_so(void **state)
{
    shapwise_options *options = test_options("precision=int8");
    shapwise_model *models[2] = {load_tiny("distilbert")};
    shapwise_results *scores[2];

    (void)state;
    assert_ok(shapwise_model_load(CHECKPOINTS "distilbert", options, &models[1], &test_error));
    for (size_t m = 0; m < 2; m++) {
        scores[m] = run_evaluation(&(evaluation){.model = models[m], .files = {PLOT_LINE}});
        assert_contains(details(scores[m], 0), "\"f32\"");
    }
    assert_near(line_number(scores[1], 6, "sufficiency"), line_number(scores[0], 6, "sufficiency"),
                1e-5);
    for (size_t m = 0; m < 2; m++) {
        shapwise_results_free(scores[m]);
        shapwise_model_free(models[m]);
    }
    shapwise_options_free(options);
}

/* With every output in the file, the predicted one counts, and no other. */
static void our_own_files_are_read_by_offsets_and_output(void **state)
{
    static const char *const settings[] = {"target=predicted", "target=all", "unit=token"};
    sw_buffer files[MOST_FILES];

    (void)state;
    for (size_t i = 0; i < MOST_FILES; i++) {
        shapwise_results *results = run_text(&(text_run){.model = model, .settings = settings[i]},
                                             "the dogs, the dog\tfunny end");

        files[i] = written(results, "");
        shapwise_results_free(results);
    }

    shapwise_results *scores =
        run_evaluation(&(evaluation){model,
                                     "top=30 per-row=true remove=pad,random",
                                     {files[1].bytes, files[0].bytes, files[2].bytes},
                                     NULL,
                                     (const char *[]){"a good film", "we eat", NULL}});

    assert_int_equal(shapwise_results_count(scores), 2 * 5);
    assert_near(line_number(scores, 0, "words"), 7, 0);
    assert_near(line_number(scores, 2, "words"), 8, 0);
    assert_near(line_number(scores, 1, "log_odds_diff"), 0, 0);
    assert_near(line_number(scores, 6, "sufficiency_diff"), 0, 0);
    assert_contains(details(scores, 9), "different numbers of words");
    shapwise_results_free(scores);
    for (size_t i = 0; i < MOST_FILES; i++)
        sw_buffer_free(&files[i]);
}

static void a_named_output_is_the_one_measured(void **state)
{
    shapwise_model *binary = load_tiny("distilbert");
    double losses[2];
    static const char *const files[] = {
        PLOT PLOT_WORDS "\"scores\": [1, 0, 2, 2, -1, 3], \"output\": \"NEGATIVE\"}",
        PLOT PLOT_WORDS "\"scores\": [1, 0, 2, 2, -1, 3], \"output\": \"POSITIVE\"}"};
    shapwise_results *scores = NULL;

    (void)state;
    for (size_t i = 0; i < 2; i++) {
        scores = run_evaluation(&(evaluation){binary, "top=50", {files[i]}, NULL, NULL});
        losses[i] = line_number(scores, 0, "comprehensiveness");
        shapwise_results_free(scores);
    }
    assert_true(fabs(losses[0]) > 1e-3);
    assert_near(losses[0], -losses[1], 1e-12);
    assert_fails(
        try_evaluation(&(evaluation){.model = binary, .files = {files[0], files[1]}}, &scores),
        SHAPWISE_INVALID, "same --target");
    assert_fails(try_evaluation(&(evaluation){.model = model, .files = {files[0]}}, &scores),
                 SHAPWISE_INVALID, "not an output of this model");
    shapwise_model_free(binary);
}

static void another_tool_s_pieces_join_into_tokens(void **state)
{
    shapwise_results *scores = run_evaluation(
        &(evaluation){.model = model,
                      .settings = "top=20 per-row=true",
                      .files = {PLOT "\"words\": [\"plot\", \"is\", \"fun\", \",\", \"but\", "
                                     "\"dull\"], \"scores\": [4, 0, 2, 2, -1, 3]}",
                                PLOT "\"words\": [\"\", \"pl\", \"ot \", \"is \", \"fun\", \", \", "
                                     "\"but \", \"dull\", \"\"], "
                                     "\"scores\": [9, 2, 2, 0, 2, 2, -1, 3, 9]}"}});

    (void)state;
    assert_near(line_number(scores, 1, "words"), 6, 0);
    assert_near(line_number(scores, 1, "comprehensiveness_diff"), 0, 0);
    shapwise_results_free(scores);
}

static void a_reference_is_aligned_by_offsets(void **state)
{
    shapwise_results *scores = run_evaluation(
        &(evaluation){model,
                      "top=20,40",
                      {PLOT_LINE DOG_LINE},
                      PLOT SPACED_WORDS "\"scores\": [0, 0, 1, 0, 1]}\n{\"text\": \"the dog\", "
                                        "\"words\": [\"the\", \"dog\"], \"scores\": [0, 0]}",
                      NULL});

    /* Our sums are 1, 0, 4, -1, 3: centred ranks 0, -1, 2, -2, 1 against -1, -1, 1.5, -1, 1.5. */
    (void)state;
    assert_near(line_number(scores, 0, "spearman"), 7.5 / sqrt(10 * 7.5), 1e-12);
    assert_near(line_number(scores, 0, "overlap"), 0.5, 1e-12);
    assert_near(line_number(scores, 3, "overlap"), 1, 1e-12);
    assert_near(line_number(scores, 0, "spearman_texts"), 1, 0);
    assert_near(line_number(scores, 0, "texts"), 2, 0);
    assert_true(isfinite(line_number(scores, 1, "spearman")) &&
                isnan(line_number(scores, 2, "spearman")));
    shapwise_results_free(scores);
}

static void bad_lines_and_unshared_texts_lose_no_others(void **state)
{
    static const char wrong[] =
        "{\"text\": \"the end\", \"words\": [\"the\", \"##d\"], \"scores\": [0, 1]}\n" PLOT_LINE
            PLOT_LINE;
    static const char first[] = DOG_LINE PLOT_LINE
        "{\"index\": 7, \"error\": \"unreadable\"}\n"
        "{\"text\": \"the end\", \"words\": [\"end\"], \"scores\": [1]}\n" PLOT_LINE;
    shapwise_results *scores = run_evaluation(
        &(evaluation){.model = model, .settings = "top=50", .files = {first, wrong}});
    shapwise_results *alone =
        run_evaluation(&(evaluation){.model = model, .settings = "top=50", .files = {PLOT_LINE}});

    (void)state;
    assert_int_equal(shapwise_results_count(scores), 2 + 4);
    assert_string_equal(shapwise_results_get(scores, 0)->error, "a: unreadable");
    assert_int_equal(shapwise_results_get(scores, 0)->index, 7);
    assert_contains(shapwise_results_get(scores, 1)->error, "b: word 2, \"##d\"");
    assert_near(line_number(scores, 2, "texts"), 1, 0);
    assert_near(line_number(scores, 2, "log_odds"), line_number(alone, 0, "log_odds"), 0);
    assert_near(line_number(scores, 4, "log_odds"), line_number(alone, 1, "log_odds"), 0);
    assert_contains(details(scores, 5), "Only 1 of the 3 texts of a");
    shapwise_results_free(scores);
    shapwise_results_free(alone);
}

static void unusable_requests_are_refused(void **state)
{
    const struct {
        evaluation run;
        shapwise_status status;
        const char *message;
    } cases[] = {
        {{model, "top=0", {PLOT_LINE}, NULL, NULL}, SHAPWISE_USAGE, "--top"},
        {{model, "top=10,0.5", {PLOT_LINE}, NULL, NULL}, SHAPWISE_USAGE, "--top"},
        {{model, "remove=random", {PLOT_LINE}, NULL, NULL}, SHAPWISE_USAGE, "--corpus FILE"},
        {{model, "samples=4", {PLOT_LINE}, NULL, NULL}, SHAPWISE_USAGE, "--remove random"},
        {{model, "remove=random", {PLOT_LINE}, NULL, (const char *[]){NULL}},
         SHAPWISE_INVALID,
         "empty"},
        {{model, "", {NULL}, NULL, NULL}, SHAPWISE_USAGE, "at least one"},
        {{model, "", {"{\"index\": 0, \"outputs\": {\"x\": 1}}"}, NULL, NULL},
         SHAPWISE_INVALID,
         "no explanation of a text"},
        {{model, "", {PLOT_LINE, DOG_LINE}, NULL, NULL}, SHAPWISE_INVALID, "no text is in all"},
        {{model, "", {"{\"text\": \"\", \"words\": [], \"scores\": []}"}, NULL, NULL},
         SHAPWISE_INVALID,
         "no text has a word"},
        {{model, "", {PLOT_LINE}, DOG_LINE, NULL}, SHAPWISE_INVALID, "rates none"},
        {{model, "", {PLOT_LINE}, PLOT "\"words\": [\"is\", \"plot\"], \"scores\": [0, 1]}", NULL},
         SHAPWISE_INVALID,
         "word 2, \"plot\""},
    };
    shapwise_results *scores = NULL;

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(cases); i++)
        assert_fails(try_evaluation(&cases[i].run, &scores), cases[i].status, cases[i].message);
    assert_null(scores);
}

static void the_terminal_shows_files_side_by_side(void **state)
{
    shapwise_results *scores =
        run_evaluation(&(evaluation){model,
                                     "top=50 remove=pad,mask",
                                     {PLOT_LINE DOG_LINE, PLOT_LINE DOG_LINE},
                                     PLOT_LINE DOG_LINE,
                                     NULL});
    sw_buffer shown = written(scores, "format=pretty width=80"), number = {0};
    const char *agreement = strstr(shown.bytes, "Agreement with the reference (2 texts)");

    (void)state;
    sw_buffer_printf(&number, "%.3f ±%.3f", line_number(scores, 4, "sufficiency"),
                     line_number(scores, 4, "sufficiency_se"));
    assert_contains(strstr(shown.bytes, "removing words by mask (2 texts)"), number.bytes);
    assert_contains(shown.bytes, "Difference from a");
    assert_contains(shown.bytes, "(greedy ceiling)");
    assert_contains(agreement, "1.000 ±0.000");
    assert_null(strstr(agreement + 1, "Agreement"));
    sw_buffer_free(&shown);
    sw_buffer_free(&number);
    shapwise_results_free(scores);
}

typedef struct {
    const shapwise_results *set;
    shapwise_options *options;
} request;

static shapwise_status evaluate_once(void *context)
{
    const request *asked = context;
    shapwise_results *scores = NULL;
    const shapwise_status status = shapwise_evaluate(model, &asked->set, (const char *[]){"a"}, 1,
                                                     NULL, asked->options, &scores, &test_error);

    if (status == SHAPWISE_OK)
        assert_int_equal(shapwise_results_count(scores), 3);
    shapwise_results_free(scores);
    return status;
}

static int cancel(void *context, const char *stage, double fraction)
{
    (void)context, (void)stage, (void)fraction;
    return 1;
}

static void it_survives_failed_allocations_and_cancelling(void **state)
{
    shapwise_results *set = NULL;

    (void)state;
    assert_ok(shapwise_results_parse(DOG_LINE, strlen(DOG_LINE), NULL, &set, &test_error));

    request asked = {set, test_options("top=50 threads=1")};

    assert_ok(shapwise_options_set(asked.options, "reference", scratch_text("dog.jsonl", DOG_LINE),
                                   &test_error));
    assert_survives_allocation_failures(evaluate_once, &asked);
    shapwise_options_set_progress(asked.options, cancel, NULL);
    assert_int_equal(evaluate_once(&asked), SHAPWISE_CANCELLED);
    shapwise_options_free(asked.options);
    shapwise_results_free(set);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_give_five_tops_by_pad_with_both_yardsticks),
        cmocka_unit_test(our_own_files_are_read_by_offsets_and_output),
        cmocka_unit_test(a_rounded_model_is_measured_in_f32_and_says_so),
        cmocka_unit_test(a_named_output_is_the_one_measured),
        cmocka_unit_test(another_tool_s_pieces_join_into_tokens),
        cmocka_unit_test(a_reference_is_aligned_by_offsets),
        cmocka_unit_test(bad_lines_and_unshared_texts_lose_no_others),
        cmocka_unit_test(unusable_requests_are_refused),
        cmocka_unit_test(the_terminal_shows_files_side_by_side),
        cmocka_unit_test(it_survives_failed_allocations_and_cancelling),
    };

    model = load_tiny("bert");

    const int failures = cmocka_run_group_tests(tests, NULL, NULL);

    shapwise_model_free(model);
    return failures;
}
