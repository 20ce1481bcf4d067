/* Explanations in int8, against the same model's exact values in f32. */
#include <math.h>
#include <string.h>

#include "text/game.h"
#include "text/model.h"
#include "text/text_runs.h"

static const char TEXT[] = "the plot is fun but the cast is not good at all";
static shapwise_model *plain, *reduced;

static int load(void **state)
{
    shapwise_options *options = test_options("precision=int8");

    (void)state;
    plain = load_tiny("distilbert");
    assert_ok(shapwise_model_load(CHECKPOINTS "distilbert", options, &reduced, &test_error));
    shapwise_options_free(options);
    return 0;
}

static int unload(void **state)
{
    (void)state;
    shapwise_model_free(plain);
    shapwise_model_free(reduced);
    return 0;
}

static void assert_precision(const shapwise_record *record, const char *name)
{
    json_object *method = parsed(json_of(record->method));

    assert_string_equal(json_object_get_string(sw_json_get(method, "precision")), name);
    json_object_put(method);
}

static void compare_with_f32(const char *settings, const char *text)
{
    shapwise_results *exact = run_text(&(text_run){plain, .settings = "estimator=exact"}, text);
    shapwise_results *results = run_text(&(text_run){reduced, .settings = settings}, text);
    const shapwise_record *truth = shapwise_results_get(exact, 0);
    const shapwise_record *found = shapwise_results_get(results, 0);
    double sum = found->base, distance = 0;
    size_t missed = 0;

    assert_precision(truth, "f32");
    assert_precision(found, "int8");
    assert_near(found->base, truth->base, 1e-5);
    assert_near(found->prediction, truth->prediction, 1e-5);
    for (size_t i = 0; i < found->n_features; i++) {
        sum += found->values[i];
        distance += fabs(found->values[i] - truth->values[i]);
        missed += truth->values[i] < found->low[i] || truth->values[i] > found->high[i];
        assert_true(found->se[i] > 0);
    }
    assert_near(sum, found->prediction, 1e-12);
    assert_true(distance > 1e-5);
    assert_true(4 * missed <= found->n_features);
    assert_true(method_number(found, "calls") <= method_number(found, "budget"));
    shapwise_results_free(exact);
    shapwise_results_free(results);
}

static void sampled_values_add_up_to_the_true_prediction(void **state)
{
    (void)state;
    compare_with_f32("", TEXT);
}

static void an_enumerated_text_is_exact_whichever_precision_is_named(void **state)
{
    static const char *const settings[] = {"", "estimator=exact", "tolerance=1e-6"};
    static const char text[] = "the plot is not fun";
    shapwise_results *exact = run_text(&(text_run){plain, .settings = ""}, text);
    const shapwise_record *truth = shapwise_results_get(exact, 0);

    (void)state;
    for (size_t k = 0; k < SW_LENGTH(settings); k++) {
        shapwise_results *results = run_text(&(text_run){reduced, .settings = settings[k]}, text);
        const shapwise_record *found = shapwise_results_get(results, 0);

        assert_precision(found, "f32");
        assert_int_equal(found->n_notes, 0);
        for (size_t i = 0; i < found->n_features; i++)
            assert_near(found->values[i], truth->values[i], 1e-5);
        shapwise_results_free(results);
    }
    shapwise_results_free(exact);
}

static void the_checks_count_against_a_budget(void **state)
{
    shapwise_results *results = run_text(&(text_run){reduced, .settings = "budget=150"}, TEXT);
    const shapwise_record *record = shapwise_results_get(results, 0);

    (void)state;
    assert_near(method_number(record, "calls"), 150, 0);
    assert_true(method_number(record, "sequences") <= 150);
    shapwise_results_free(results);
}

static void a_note_says_when_rounding_outweighs_sampling(void **state)
{
    shapwise_results *dense =
        run_text(&(text_run){reduced, .settings = "tolerance=1e-6 budget=2000"}, TEXT);
    shapwise_results *sampled = run_text(&(text_run){reduced, .settings = "budget=100"}, TEXT);
    const shapwise_record *record = shapwise_results_get(dense, 0);

    (void)state;
    assert_int_equal(record->n_notes, 1);
    assert_contains(record->notes[0],
                    "tolerance was not reached after 2000 calls; most of the error");
    assert_contains(record->notes[0], "--precision f32");
    record = shapwise_results_get(sampled, 0);
    for (size_t i = 0; i < record->n_notes; i++)
        assert_null(strstr(record->notes[i], "--precision"));
    shapwise_results_free(dense);
    shapwise_results_free(sampled);
}

static shapwise_status score_nonsense(const sw_classifier *self, const sw_sequences *sequences,
                                      const sw_work *work, double *raw, shapwise_error *error)
{
    (void)self, (void)work, (void)error;
    for (size_t i = 0; i < sequences->count * sw_text_model_classifier(plain)->n_outputs; i++)
        raw[i] = (double)(i % 7);
    return SHAPWISE_OK;
}

static bool reduces_unasked(sw_classifier classifier, const sw_baseline *baseline, const char *text,
                            const char *settings)
{
    shapwise_options *options = test_options(settings);
    const sw_text_rules rules = {.classifier = &classifier, .baseline = baseline};
    const sw_row row = {.text = text};
    sw_arena arena = {0};
    sw_text read;
    sw_text_game game;
    sw_request request = sw_request_from_options(options);

    request.scale = options->scale ? SW_SCALE_LOG_ODDS : SW_SCALE_PROBABILITY;
    classifier.auto_precision = true;
    assert_ok(sw_text_read(&classifier, &row, SW_UNIT_WORD, &arena, &read, &test_error));
    assert_ok(sw_text_game_open(&rules, &read, 0, &game, &test_error));
    assert_ok(sw_text_choose_precision(&game, &request, SHAPWISE_EXPLAIN, &test_error));

    const bool reduces = strcmp(sw_text_game_precision(&game), "f32") != 0;

    sw_text_game_close(&game);
    sw_arena_free(&arena);
    shapwise_options_free(options);
    return reduces;
}

static void auto_reduces_only_where_sampling_errs_more(void **state)
{
    sw_classifier classifier = *sw_text_model_classifier(reduced);
    sw_classifier_kind broken = *classifier.kind;

    (void)state;
    assert_true(reduces_unasked(classifier, &sw_baseline_pad, TEXT, ""));
    assert_false(reduces_unasked(classifier, &sw_baseline_pad, "the plot is fun", ""));
    assert_false(reduces_unasked(classifier, &sw_baseline_mask, TEXT, ""));
    assert_false(reduces_unasked(classifier, &sw_baseline_pad, TEXT, "estimator=exact"));
    assert_false(reduces_unasked(classifier, &sw_baseline_pad, TEXT, "tolerance=0.01"));
    assert_false(reduces_unasked(classifier, &sw_baseline_pad, TEXT, "budget=1000"));
    assert_true(reduces_unasked(classifier, &sw_baseline_pad, TEXT, "scale=log-odds"));
    broken.score = score_nonsense;
    classifier.kind = &broken;
    assert_false(reduces_unasked(classifier, &sw_baseline_pad, TEXT, ""));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sampled_values_add_up_to_the_true_prediction),
        cmocka_unit_test(an_enumerated_text_is_exact_whichever_precision_is_named),
        cmocka_unit_test(the_checks_count_against_a_budget),
        cmocka_unit_test(a_note_says_when_rounding_outweighs_sampling),
        cmocka_unit_test(auto_reduces_only_where_sampling_errs_more),
    };

    return cmocka_run_group_tests(tests, load, unload);
}
