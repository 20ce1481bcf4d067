/* What every estimator promises, on games with and without draws. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "estimators/games.h"
#include "support/check.h"
#include "support/system.h"

static const char *const samplers[] = {"proxy", "regression", "permutation", "kernel",
                                       "unbiased-kernel"};

static sw_arena arena;
static table_game fixed, drawn; /* of 12 players; of 7 players and 5 draws */

static int set_up(void **state)
{
    (void)state;
    network_game_open(&fixed, 12, 0, 1);
    network_game_open(&drawn, 7, 5, 2);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    table_game_free(&fixed);
    table_game_free(&drawn);
    sw_arena_free(&arena);
    return 0;
}

/* Every run must add up, count its calls truly, and keep to its budget. */
static sw_estimate run(table_game *table, const sw_request *request)
{
    sw_estimate estimate;

    table->calls = 0;
    assert_ok(sw_estimate_shapley(&table->game, request, &arena, &estimate, &test_error));
    assert_int_equal(estimate.calls, table->calls);
    assert_in_range(estimate.calls, 1, request->budget ? request->budget : estimate.budget);
    for (size_t t = 0; t < estimate.n_targets; t++) {
        double sum = estimate.targets[t].base;

        for (size_t i = 0; i < estimate.n_players; i++)
            sum += estimate.targets[t].shapley.values[i];
        assert_near(sum, estimate.targets[t].prediction, 1e-10);
    }
    return estimate;
}

static sw_estimate run_named(table_game *table, const char *name, uint64_t budget, uint64_t seed)
{
    const sw_request request = test_request(name, budget, seed);

    return run(table, &request);
}

static void lists_auto_and_the_estimators(void **state)
{
    (void)state;
    assert_string_equal(sw_estimator_choice(0), "auto");
    assert_string_equal(sw_estimator_choice(1), "exact");
    for (size_t e = 0; e < SW_LENGTH(samplers); e++)
        assert_string_equal(sw_estimator_choice(e + 2), samplers[e]);
    assert_string_equal(sw_estimator_choice(SW_LENGTH(samplers) + 2), "sparse");
    assert_null(sw_estimator_choice(SW_LENGTH(samplers) + 3));
}

static void auto_suits_the_game(void **state)
{
    sw_request cheap = test_request(NULL, 500, 0);

    (void)state;
    cheap.cheap_calls = true;
    assert_string_equal(run_named(&fixed, NULL, 4096, 0).estimator, "exact");
    assert_string_equal(run_named(&fixed, NULL, 500, 0).estimator, "proxy");
    assert_int_equal(run_named(&fixed, NULL, 0, 0).calls, 24 * 12);
    assert_string_equal(run(&fixed, &cheap).estimator, "regression");
    cheap.budget = 0;
    cheap.default_cap = 100;
    assert_int_equal(run(&fixed, &cheap).calls, 100);
    assert_string_equal(run_named(&drawn, NULL, 5 * 127 + 1, 0).estimator, "exact");
    assert_string_equal(run_named(&drawn, NULL, 5 * 127, 0).estimator, "permutation");
}

static bool takes_draws(const char *estimator)
{
    return strcmp(estimator, "sparse") != 0;
}

/* The budget that a refusal names works, and is the least that does. */
static void check_least_budget(table_game *table, const char *name)
{
    sw_request request = test_request(name, 1, 0);
    sw_estimate estimate;

    assert_fails(sw_estimate_shapley(&table->game, &request, &arena, &estimate, &test_error),
                 SHAPWISE_USAGE, "use --budget ");

    const uint64_t least = strtoull(strstr(test_error.message, "--budget ") + 9, NULL, 10);

    request.budget = least - 1;
    assert_fails(sw_estimate_shapley(&table->game, &request, &arena, &estimate, &test_error),
                 SHAPWISE_USAGE, "too small");
    for (uint64_t budget = least; budget < 2 * least; budget += 1 + (budget - least) * 2) {
        const sw_series found = run_named(table, name, budget, budget).targets[0].shapley;

        for (size_t i = 0; i < table->game.n_players; i++)
            assert_true(isfinite(found.high[i] - found.low[i]) && found.low[i] <= found.high[i]);
    }
}

static void a_small_budget_names_the_least(void **state)
{
    static const uint64_t draws[] = {0, 1, 2, 3, 40};

    (void)state;
    for (size_t n = 1; n <= 7; n++) {
        for (size_t d = 0; d < SW_LENGTH(draws); d++) {
            table_game table;

            network_game_open(&table, n, draws[d], n);
            for (size_t e = 0; sw_estimator_choice(e); e++)
                if (draws[d] <= 1 || takes_draws(sw_estimator_choice(e)))
                    check_least_budget(&table, sw_estimator_choice(e));
            table_game_free(&table);
        }
    }
}

static void up_to_two_players_are_exact(void **state)
{
    (void)state;
    for (size_t n = 0; n <= 2; n++) {
        table_game table;

        network_game_open(&table, n, 0, 5);

        double *worths = table_game_worths(&table, SW_SCALE_PROBABILITY, table_game_top(&table));

        for (size_t e = 0; sw_estimator_choice(e); e++) {
            const sw_estimate found = run_named(&table, sw_estimator_choice(e), 0, 0);

            assert_int_equal(found.calls, 1U << n);
            for (size_t i = 0; i < n; i++)
                assert_near(found.targets[0].shapley.values[i], brute_shapley(worths, n, i), 1e-15);
        }
        free(worths);
        table_game_free(&table);
    }
}

/* An unreachable tolerance keeps an estimator sampling where it would enumerate, or stop. */
static double mean_error(table_game *table, const char *name, uint64_t budget)
{
    const double *truth = run_named(table, "exact", 0, 0).targets[0].shapley.values;
    scorecard card = {0};

    for (uint64_t seed = 0; seed < 2; seed++) {
        sw_request request = test_request(name, budget, seed);

        request.tolerance = strcmp(name, "proxy") ? 1e-30 : 0;
        scorecard_add(&card, &run(table, &request).targets[0].shapley, truth, table->game.n_players,
                      0);
    }
    return scorecard_error(&card);
}

/* A hundred times the calls should leave a tenth of the error. */
static void converges_to_enumeration(void **state)
{
    (void)state;
    for (size_t e = 0; e < SW_LENGTH(samplers); e++) {
        assert_true(mean_error(&fixed, samplers[e], 20000) <
                    mean_error(&fixed, samplers[e], 200) / 5);
        assert_true(mean_error(&drawn, samplers[e], 20000) <
                    mean_error(&drawn, samplers[e], 200) / 5);
    }
}

static void sampling_every_coalition_is_exact(void **state)
{
    table_game table;

    (void)state;
    for (size_t n = 7; n <= 8; n++) {
        network_game_open(&table, n, 0, 3);

        const double *truth = run_named(&table, "exact", 0, 0).targets[0].shapley.values;

        for (size_t e = 0; e < 2; e++) {
            sw_request request = test_request(samplers[e], 1000, 0);

            request.tolerance = 1e-30;

            const sw_estimate found = run(&table, &request);

            assert_true(found.exact && !found.unfinished);
            assert_int_equal(found.calls, 1U << n);
            for (size_t i = 0; i < n; i++)
                assert_near(found.targets[0].shapley.values[i], truth[i], 1e-9);
        }
        table_game_free(&table);
    }
}

static void the_proxy_keeps_gaining_past_its_fit(void **state)
{
    table_game table;

    (void)state;
    network_game_open(&table, 16, 0, 4);
    assert_true(mean_error(&table, "proxy", 16000) < mean_error(&table, "proxy", 2050) / 2);
    table_game_free(&table);
}

static double widest(const sw_estimate *estimate)
{
    double reach = 0;

    for (size_t t = 0; t < estimate->n_targets; t++)
        for (size_t i = 0; i < estimate->n_players; i++)
            reach = fmax(reach, estimate->targets[t].shapley.high[i] -
                                    estimate->targets[t].shapley.values[i]);
    return reach;
}

static void check_tolerance(table_game *table, const char *name)
{
    sw_request request = test_request(name, 300, 0);

    request.n_targets = 3;
    request.outputs = (const size_t[]){0, 1, 2};
    request.tolerance = 1e-9;

    const sw_estimate short_of_it = run(table, &request);

    assert_true(short_of_it.unfinished);
    request.tolerance = 0.7 * widest(&short_of_it);
    request.budget = 100000;

    const sw_estimate within = run(table, &request);

    assert_false(within.unfinished);
    assert_true(widest(&within) < request.tolerance && within.calls < 3000);
}

static void stops_at_the_tolerance(void **state)
{
    (void)state;
    for (size_t e = 0; e < SW_LENGTH(samplers); e++) {
        check_tolerance(&fixed, samplers[e]);
        check_tolerance(&drawn, samplers[e]);
    }
}

static void unbiased_kernel_stops_by_its_rule(void **state)
{
    const sw_estimate found = run_named(&fixed, "unbiased-kernel", 10000000, 0);
    const sw_series *series = &found.targets[0].shapley;
    double least = INFINITY, most = -INFINITY, error = 0;

    (void)state;
    for (size_t i = 0; i < found.n_players; i++) {
        least = fmin(least, series->values[i]);
        most = fmax(most, series->values[i]);
        error = fmax(error, series->se[i]);
    }
    assert_near(error / (most - least), 0.0085, 0.0015);
    assert_false(found.unfinished);
    assert_true(run_named(&fixed, "unbiased-kernel", 100, 0).unfinished);
}

static void assert_same(const sw_series *a, const sw_series *b, size_t count)
{
    assert_memory_equal(a->values, b->values, count * sizeof(double));
    assert_memory_equal(a->low, b->low, count * sizeof(double));
}

static void depends_on_the_seed_but_not_on_threads_or_other_targets(void **state)
{
    (void)state;
    for (size_t e = 0; e < SW_LENGTH(samplers); e++) {
        const sw_series alone = run_named(&fixed, samplers[e], 300, 7).targets[0].shapley;
        sw_request request = test_request(samplers[e], 300, 7);

        request.work.threads = 3;
        request.n_targets = 3;
        request.outputs = (const size_t[]){0, 1, 2};
        assert_same(&alone, &run(&fixed, &request).targets[table_game_top(&fixed)].shapley, 12);
        assert_true(run_named(&fixed, samplers[e], 300, 8).targets[0].shapley.values[0] !=
                    alone.values[0]);
    }
}

static double first_value_on_two_threads(void)
{
    sw_request request = test_request("proxy", 300, 0);
    sw_estimate estimate;

    request.work.threads = 2;
    return sw_estimate_shapley(&fixed.game, &request, &arena, &estimate, NULL) == SHAPWISE_OK
               ? estimate.targets[0].shapley.values[0]
               : NAN;
}

static bool first_value_is(void *before)
{
    return first_value_on_two_threads() == *(double *)before;
}

static void works_after_fork(void **state)
{
    (void)state;
    assert_holds_after_fork(first_value_is, &(double){first_value_on_two_threads()});
}

static void refuses_scores_that_are_not_finite(void **state)
{
    static const double bad[] = {NAN, INFINITY};
    static const size_t places[] = {0, 31, 1}; /* none, all, and a coalition between */

    (void)state;
    for (size_t k = 0; k < SW_LENGTH(bad) * SW_LENGTH(places); k++) {
        table_game table;

        table_game_open(&table, 5, 1, 0, SW_LINK_IDENTITY);
        table.raw[places[k / 2]] = bad[k % 2];
        for (size_t e = 0; sw_estimator_choice(e); e++) {
            const sw_request request = test_request(sw_estimator_choice(e), 500, 0);
            sw_estimate estimate;

            assert_fails(sw_estimate_shapley(&table.game, &request, &arena, &estimate, &test_error),
                         SHAPWISE_INVALID, "finite score");
        }
        table_game_free(&table);
    }
}

static void a_constant_game_gives_zeros(void **state)
{
    table_game table;

    (void)state;
    table_game_open(&table, 9, 2, 0, SW_LINK_SOFTMAX);
    for (size_t e = 0; e < SW_LENGTH(samplers); e++) {
        const sw_estimate found = run_named(&table, samplers[e], 100, 0);

        assert_near(widest(&found), 0, 1e-12);
        for (size_t i = 0; i < found.n_players; i++)
            assert_near(found.targets[0].shapley.values[i], 0, 1e-12);
    }
    table_game_free(&table);
}

static shapwise_status attempt(void *context)
{
    sw_arena own = {0};
    sw_estimate estimate;
    const shapwise_status status = sw_estimate_shapley(&drawn.game, context, &own, &estimate, NULL);

    sw_arena_free(&own);
    return status;
}

static shapwise_status attempt_focused(void *context)
{
    const sw_request request = test_request(NULL, 80, 0);
    sw_arena own = {0};
    sw_estimate estimate;
    const shapwise_status status = sw_estimate_shapley(context, &request, &own, &estimate, NULL);

    sw_arena_free(&own);
    return status;
}

static void a_focused_sample_repeats_and_serves_each_target(void **state)
{
    sw_request request = test_request(NULL, 300, 7);
    table_game costed;

    (void)state;
    network_game_open(&costed, 12, 0, 1);
    costed.game.costs = costs_by_words();
    request.n_targets = 3;
    request.outputs = (const size_t[]){0, 1, 2};

    const sw_estimate alone = run(&costed, &request);

    request.work.threads = 3;

    const sw_estimate shared = run(&costed, &request);

    for (size_t t = 0; t < request.n_targets; t++) {
        const sw_series *found = &shared.targets[t].shapley;
        double *worths = table_game_worths(&costed, SW_SCALE_PROBABILITY, t);

        assert_same(&alone.targets[t].shapley, found, 12);
        for (size_t i = 0; i < 12; i++)
            assert_near(found->values[i], brute_shapley(worths, 12, i), 4 * found->se[i]);
        free(worths);
    }
    assert_survives_allocation_failures(attempt_focused, &costed.game);
    table_game_free(&costed);
}

static void survives_allocation_failures(void **state)
{
    (void)state;
    for (size_t e = 0; sw_estimator_choice(e); e++) {
        sw_request request = test_request(sw_estimator_choice(e), e == 1 ? 0 : 100, 0);

        if (takes_draws(request.estimator))
            assert_survives_allocation_failures(attempt, &request);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_auto_and_the_estimators),
        cmocka_unit_test(auto_suits_the_game),
        cmocka_unit_test(a_small_budget_names_the_least),
        cmocka_unit_test(up_to_two_players_are_exact),
        cmocka_unit_test(converges_to_enumeration),
        cmocka_unit_test(sampling_every_coalition_is_exact),
        cmocka_unit_test(the_proxy_keeps_gaining_past_its_fit),
        cmocka_unit_test(stops_at_the_tolerance),
        cmocka_unit_test(unbiased_kernel_stops_by_its_rule),
        cmocka_unit_test(depends_on_the_seed_but_not_on_threads_or_other_targets),
        cmocka_unit_test(a_focused_sample_repeats_and_serves_each_target),
        cmocka_unit_test(works_after_fork),
        cmocka_unit_test(refuses_scores_that_are_not_finite),
        cmocka_unit_test(a_constant_game_gives_zeros),
        cmocka_unit_test(survives_allocation_failures),
    };

    return cmocka_run_group_tests(tests, set_up, tear_down);
}
