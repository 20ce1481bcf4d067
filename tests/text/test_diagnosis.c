/* Interactions and diagnoses of texts, against their definitions. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "text/definitions.h"

static const word_list review = {5, 0, {"plot", "walks", "fun", "but", "confusing"}};
static shapwise_model *model;

static int load(void **state)
{
    (void)state;
    model = load_tiny("distilbert");
    return 0;
}

static int unload(void **state)
{
    (void)state;
    shapwise_model_free(model);
    return 0;
}

static void log_game(const word_list *text, double *g)
{
    for (unsigned set = 0; set < 1U << text->count; set++)
        g[set] = log(padded_worth(model, text, set, 0));
}

static shapwise_results *run(shapwise_task task, const char *settings, const char *const *corpus,
                             const word_list *text)
{
    char all[256];

    snprintf(all, sizeof all, "target=NEGATIVE threads=1 %s", settings);
    return run_text(&(text_run){.model = model, .settings = all, .corpus = corpus, .task = task},
                    spelled(text));
}

static void shapley_interactions_match(void **state)
{
    shapwise_results *results = run(SHAPWISE_INTERACTIONS, "", NULL, &review);
    const shapwise_record *record = shapwise_results_get(results, 0);
    double v[MOST_SETS];

    (void)state;
    for (unsigned set = 0; set < 1U << review.count; set++)
        v[set] = padded_worth(model, &review, set, 0);
    assert_explains(record, review.count, v);
    assert_int_equal(record->n_pairs, 10);
    for (size_t k = 0; k < record->n_pairs; k++)
        assert_near(record->pair_values[k],
                    shapley_interaction(5, record->pair_from[k], record->pair_to[k], v), 1e-9);
    shapwise_results_free(results);
}

static void asymmetric_interactions_match_between_phrases(void **state)
{
    const char *const phrases[] = {"plot walks", "fun", "but confusing"};
    const unsigned members[] = {3, 4, 24};
    shapwise_rows *rows = text_rows((const char *[]){spelled(&review), NULL});
    shapwise_results *results = NULL;
    double words[MOST_SETS], g[8];

    (void)state;
    log_game(&review, words);
    for (unsigned set = 0; set < 8; set++)
        g[set] =
            words[(set & 1) * members[0] + (set >> 1 & 1) * members[1] + (set >> 2) * members[2]];
    assert_ok(shapwise_rows_set_words(rows, 0, phrases, 3, &test_error));
    assert_ok(try_rows(&(text_run){.model = model,
                                   .settings = "target=NEGATIVE index=asymmetric",
                                   .task = SHAPWISE_INTERACTIONS},
                       rows, &results));

    const shapwise_record *record = shapwise_results_get(results, 0);

    assert_int_equal(record->n_pairs, 6);
    assert_string_equal(record->names[2], "but confusing");
    for (size_t k = 0; k < record->n_pairs; k++)
        assert_near(record->pair_values[k],
                    asymmetric_interaction(3, record->pair_from[k], record->pair_to[k], g), 1e-9);
    shapwise_results_free(results);
    shapwise_rows_free(rows);
}

static double number(const json_object *object, const char *key)
{
    return sw_json_get_number(object, key, NAN);
}

static json_object *replacement(const json_object *details, size_t rank)
{
    return json_object_array_get_idx(sw_json_get(details, "replacements"), rank);
}

static void check_replacement(const word_list *text, size_t i, const json_object *found)
{
    word_list changed = *text;
    double g[MOST_SETS], p[2];

    changed.words[i] = sw_json_get_string(found, "word", NULL);
    log_game(&changed, g);
    predict_string(model, changed.words[i], p);
    assert_near(number(found, "entropy"), normalised_entropy(p, 2), 1e-9);
    assert_near(number(found, "importance"), g[1U << i] - g[0], 1e-9);
    assert_near(number(found, "bias"), directional_bias(text->count, i, g), 1e-9);
    assert_near(number(found, "low"), number(found, "high"), 0);
}

static void short_diagnoses_are_exact(void **state)
{
    const char *const corpus[] = {"a dull film or actors",  "the dull dogs or music",
                                  "the sad film or actors", "one loves cat or end",
                                  "it dull park or there",  NULL};

    (void)state;
    for (word_list text = review; text.count > 0; text.count--) {
        shapwise_results *results = run(SHAPWISE_DIAGNOSE, "baseline=random", corpus, &text);
        const shapwise_record *record = shapwise_results_get(results, 0);
        double g[MOST_SETS];

        log_game(&text, g);
        assert_int_equal(record->kind, SHAPWISE_RECORD_DIAGNOSIS);
        assert_near(method_number(record, "draws"), 5, 0);
        for (size_t i = 0; i < text.count; i++) {
            json_object *details = parsed(json_of(record->feature_details[i]));
            const size_t count = sw_json_length(sw_json_get(details, "replacements"));

            assert_near(record->values[i], directional_bias(text.count, i, g), 1e-9);
            assert_int_equal(count, i == 3 ? 1 : 3);
            for (size_t rank = 0; rank < count; rank++)
                check_replacement(&text, i, replacement(details, rank));
            json_object_put(details);
        }
        assert_contains(json_of(record->feature_details[0]), "[{\"word\": \"the\", \"count\": 2,");
        shapwise_results_free(results);
    }
}

static void sampled_biases_cover_the_exact_ones(void **state)
{
    enum { N = 8, N_SEEDS = 25 };
    const word_list text = {N, 0, {"the", "plot", "is", "fun", "but", "the", "cast", "walks"}};
    const word_list donor = {N, 0, {"a", "dogs", "never", "sad", "or", "bad", "actors", "end"}};
    const char *const corpus[] = {"a dogs never sad or bad actors end", NULL};
    double exact[N], g[MOST_SETS], covered = 0;
    char settings[64];

    (void)state;
    for (size_t i = 0; i < N; i++) {
        const word_list changed = mixed(&text, &donor, ~(1U << i));

        log_game(&changed, g);
        exact[i] = directional_bias(N, i, g);
    }
    for (size_t seed = 0; seed < N_SEEDS; seed++) {
        snprintf(settings, sizeof settings, "baseline=random budget=700 seed=%zu", seed);

        shapwise_results *results = run(SHAPWISE_DIAGNOSE, settings, corpus, &text);
        const shapwise_record *record = shapwise_results_get(results, 0);

        assert_true(method_number(record, "calls") <= 700);
        for (size_t i = 0; i < N; i++) {
            json_object *details = parsed(json_of(record->feature_details[i]));
            const json_object *found = replacement(details, 0);

            covered += number(found, "low") <= exact[i] && exact[i] <= number(found, "high");
            json_object_put(details);
        }
        shapwise_results_free(results);
    }
    assert_near(covered / (N * N_SEEDS), 0.95, 0.04);
}

static void a_small_budget_measures_the_commonest_and_says_so(void **state)
{
    const char *const corpus[] = {"a dull film or actors", "the sad dogs and music", NULL};
    shapwise_results *results =
        run(SHAPWISE_DIAGNOSE, "baseline=random budget=150", corpus, &review);
    const shapwise_record *record = shapwise_results_get(results, 0);
    json_object *details = parsed(json_of(record->feature_details[0]));

    (void)state;
    assert_non_null(sw_json_get(replacement(details, 0), "bias"));
    assert_null(sw_json_get(replacement(details, 1), "bias"));
    assert_non_null(sw_json_get(replacement(details, 1), "entropy"));
    assert_contains(record->notes[0], "--budget");
    assert_true(method_number(record, "calls") <= 150);
    json_object_put(details);
    shapwise_results_free(results);
}

static int keep(void *context, const char *bytes, size_t size)
{
    sw_buffer_add(context, bytes, size);
    return 0;
}

static void the_terminal_shows_each_stand_in_with_its_numbers(void **state)
{
    const char *const corpus[] = {"dull film", "dull dogs", "sad film", "dull end", NULL};
    shapwise_results *results =
        run(SHAPWISE_DIAGNOSE, "baseline=random", corpus, &(word_list){2, 0, {"fun", "plot"}});
    json_object *details = parsed(json_of(shapwise_results_get(results, 0)->feature_details[0]));
    const json_object *dull = replacement(details, 0);
    shapwise_options *options = test_options("format=pretty width=80");
    shapwise_writer *writer = NULL;
    sw_buffer page = {0};
    char *end = NULL;

    (void)state;
    assert_ok(shapwise_writer_create(options, keep, &page, &writer, &test_error));
    assert_ok(shapwise_writer_write(writer, results, 0, 1, &test_error));
    assert_contains(page.bytes, "dull");
    assert_near(strtod(strstr(page.bytes, "dull") + strlen("dull"), &end), 75, 0);
    assert_near(strtod(end + strlen("%"), &end), number(dull, "entropy"), 0.005);
    assert_near(strtod(end, &end), number(dull, "importance"), 0.005);
    assert_near(strtod(end, &end), number(dull, "bias"), 0.005);
    sw_buffer_free(&page);
    shapwise_writer_free(writer);
    shapwise_options_free(options);
    json_object_put(details);
    shapwise_results_free(results);
}

static void the_mask_token_is_a_stand_in_too(void **state)
{
    const word_list text = {3, 0, {"plot", "is", "fun"}};
    shapwise_results *results = run(SHAPWISE_DIAGNOSE, "baseline=mask", NULL, &text);
    json_object *details = parsed(json_of(shapwise_results_get(results, 0)->feature_details[1]));

    (void)state;
    assert_string_equal(sw_json_get_string(replacement(details, 0), "word", ""), "[MASK]");
    check_replacement(&text, 1, replacement(details, 0));
    json_object_put(details);
    shapwise_results_free(results);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shapley_interactions_match),
        cmocka_unit_test(asymmetric_interactions_match_between_phrases),
        cmocka_unit_test(short_diagnoses_are_exact),
        cmocka_unit_test(sampled_biases_cover_the_exact_ones),
        cmocka_unit_test(a_small_budget_measures_the_commonest_and_says_so),
        cmocka_unit_test(the_terminal_shows_each_stand_in_with_its_numbers),
        cmocka_unit_test(the_mask_token_is_a_stand_in_too),
    };

    return cmocka_run_group_tests(tests, load, unload);
}
