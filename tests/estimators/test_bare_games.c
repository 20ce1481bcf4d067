/* shapwise_shapley, on games too large to enumerate whose values are known. */
#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "core/value.h"
#include "support/check.h"

typedef struct {
    size_t n_players, largest_batch;
    bool fails;
} game;

/* Output 0: player i adds i, and players 0 and 1 together add 6 more.
 * Output 1: the airport game, which costs the largest number among those present. */
static int score(void *context, const uint8_t *masks, size_t count, double *scores)
{
    game *own = context;

    own->largest_batch = count > own->largest_batch ? count : own->largest_batch;
    for (size_t k = 0; k < count; k++, masks += own->n_players) {
        scores[2 * k] = own->n_players > 1 && masks[0] && masks[1] ? 6 : 0;
        scores[2 * k + 1] = 0;
        for (size_t i = 0; i < own->n_players; i++) {
            scores[2 * k] += masks[i] * (double)i;
            scores[2 * k + 1] = masks[i] ? (double)i + 1 : scores[2 * k + 1];
        }
    }
    return own->fails;
}

/* Littlechild and Owen, 1973: those who need a stretch of runway share its cost. */
static double airport_value(size_t n_players, size_t player)
{
    double share = 0;

    for (size_t stretch = 0; stretch <= player; stretch++)
        share += 1 / (double)(n_players - stretch);
    return share;
}

static shapwise_status explain(game *own, shapwise_task task, const char *settings,
                               shapwise_results **results)
{
    shapwise_options *options = test_options(settings);
    const shapwise_status status =
        shapwise_shapley(score, own, own->n_players, 2, task, options, results, &test_error);

    shapwise_options_free(options);
    return status;
}

static void check_known_values(game *own, const char *settings, double tolerance)
{
    shapwise_results *results = NULL;

    assert_ok(explain(own, SHAPWISE_EXPLAIN, settings, &results));
    assert_int_equal(shapwise_results_count(results), 2);

    const shapwise_record *sums = shapwise_results_get(results, 0);
    const shapwise_record *airport = shapwise_results_get(results, 1);

    assert_string_equal(airport->output, "1");
    assert_string_equal(airport->scale, "raw");
    assert_string_equal(airport->interval, "sampling");
    assert_int_equal(airport->n_features, own->n_players);
    for (size_t i = 0; i < own->n_players; i++) {
        assert_near(sums->values[i], (double)i + (i < 2 ? 3 : 0), tolerance);
        assert_near(airport->values[i], airport_value(own->n_players, i),
                    5 * airport->se[i] + 1e-12);
    }
    shapwise_results_free(results);
}

static void finds_known_values(void **state)
{
    (void)state;
    check_known_values(&(game){.n_players = 0}, "", 0);
    check_known_values(&(game){.n_players = 11}, "", 1e-12);
    check_known_values(&(game){.n_players = 30}, "budget=1000", 1e-7);
    check_known_values(&(game){.n_players = 90}, "estimator=regression", 1e-7);
    check_known_values(&(game){.n_players = 30}, "estimator=permutation samples=2000", 1e-12);
}

/* More pairs than one round holds. */
static void a_large_budget_comes_in_bounded_batches(void **state)
{
    game own = {.n_players = 40};

    (void)state;
    check_known_values(&own, "estimator=regression budget=500000", 1e-7);
    assert_in_range(own.largest_batch, 1000, 8192);
}

static void gives_the_strongest_pairs(void **state)
{
    shapwise_results *results = NULL;

    (void)state;
    assert_ok(
        explain(&(game){.n_players = 8}, SHAPWISE_INTERACTIONS, "target=0 top-pairs=2", &results));
    assert_int_equal(shapwise_results_count(results), 1);

    const shapwise_record *record = shapwise_results_get(results, 0);

    assert_int_equal(record->n_pairs, 2);
    assert_true(record->pair_from[0] == 0 && record->pair_to[0] == 1);
    assert_near(record->pair_values[0], 6, 1e-12);
    assert_near(record->pair_values[1], 0, 1e-12);
    assert_contains(json_of(record->method), "\"shapley\"");
    shapwise_results_free(results);
}

/* A probability that doubles with each player. */
static int score_doubling(void *context, const uint8_t *masks, size_t count, double *scores)
{
    (void)context;
    for (size_t k = 0; k < count; k++)
        scores[k] = 0.125 * exp2(masks[2 * k] + masks[2 * k + 1]);
    return 0;
}

static shapwise_status explain_doubling(void *options)
{
    shapwise_results *results = NULL;
    const shapwise_status status = shapwise_shapley(score_doubling, NULL, 2, 1,
                                                    SHAPWISE_INTERACTIONS, options, &results, NULL);

    if (status == SHAPWISE_OK) {
        const shapwise_record *record = shapwise_results_get(results, 0);

        assert_int_equal(record->n_pairs, 2);
        assert_near(sw_get_number(record->feature_details[1], "importance", 0), 0.693147180559,
                    1e-12);
        assert_non_null(sw_get(record->feature_details[1], "influence_high"));
    }
    shapwise_results_free(results);
    return status;
}

static void importance_is_in_the_details_even_when_memory_is_short(void **state)
{
    shapwise_options *options = test_options("index=asymmetric");

    (void)state;
    assert_ok(explain_doubling(options));
    assert_survives_allocation_failures(explain_doubling, options);
    shapwise_options_free(options);
}

static void check_note(const char *settings, const char *words)
{
    shapwise_results *results = NULL;

    assert_ok(explain(&(game){.n_players = 30}, SHAPWISE_EXPLAIN, settings, &results));

    const shapwise_record *record = shapwise_results_get(results, 1);

    assert_int_equal(record->n_notes, words != NULL);
    if (words)
        assert_contains(record->notes[0], words);
    assert_true((record->low == NULL) == (strstr(settings, "interval=none") != NULL));
    assert_true((record->low == NULL) == (record->interval == NULL));
    shapwise_results_free(results);
}

static void notes_name_the_remedy(void **state)
{
    (void)state;
    check_note("estimator=regression", NULL);
    check_note("estimator=regression interval=none", NULL);
    check_note("budget=200 tolerance=1e-6", "not reached after 200 calls; --budget 800 would");
    check_note("estimator=unbiased-kernel budget=200", "stopping rule was not met");
    check_note("estimator=permutation samples=4", "too wide to rank the features after 118 calls; "
                                                  "--samples 16 would");
}

static int cancel(void *context, const char *stage, double fraction)
{
    (void)context, (void)stage;
    return fraction > 0.5;
}

static void refuses_and_stops(void **state)
{
    game own = {.n_players = 30};
    shapwise_results *results = NULL;
    shapwise_options *options = test_options("");

    (void)state;
    assert_fails(explain(&own, SHAPWISE_DIAGNOSE, "", &results), SHAPWISE_USAGE, "task");
    assert_fails(explain(&own, SHAPWISE_EXPLAIN, "unit=word", &results), SHAPWISE_USAGE, "--unit");
    assert_fails(explain(&own, SHAPWISE_EXPLAIN, "interval=bounds", &results), SHAPWISE_USAGE,
                 "no bounds interval");
    assert_fails(explain(&own, SHAPWISE_EXPLAIN, "estimator=exact", &results), SHAPWISE_USAGE,
                 "--budget 1073741824");
    assert_fails(
        explain(&(game){.n_players = 100000}, SHAPWISE_EXPLAIN, "estimator=kernel", &results),
        SHAPWISE_USAGE, "too many");
    assert_fails(explain(&own, SHAPWISE_EXPLAIN, "samples=2", &results), SHAPWISE_USAGE,
                 "--samples 4 or more");
    assert_fails(explain(&own, SHAPWISE_EXPLAIN, "scale=log-odds", &results), SHAPWISE_INVALID,
                 "outside 0 to 1");
    shapwise_options_set_progress(options, cancel, NULL);
    assert_fails(
        shapwise_shapley(score, &own, 30, 2, SHAPWISE_EXPLAIN, options, &results, &test_error),
        SHAPWISE_CANCELLED, "cancelled");
    own.fails = true;
    assert_fails(explain(&own, SHAPWISE_EXPLAIN, "", &results), SHAPWISE_CALLBACK, "failed");
    assert_null(results);
    shapwise_options_free(options);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_known_values),
        cmocka_unit_test(a_large_budget_comes_in_bounded_batches),
        cmocka_unit_test(gives_the_strongest_pairs),
        cmocka_unit_test(importance_is_in_the_details_even_when_memory_is_short),
        cmocka_unit_test(notes_name_the_remedy),
        cmocka_unit_test(refuses_and_stops),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
