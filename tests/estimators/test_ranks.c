/* The correlations that estimators report, against those of their errors over many seeds; and
 * stopping once an order is settled. */
#include <math.h>
#include <stdlib.h>

#include "estimators/games.h"
#include "support/check.h"

#ifdef __SANITIZE_ADDRESS__
enum { SEEDS = 2, MEASURES = 0 };
#else
enum { SEEDS = 150, MEASURES = 1 };
#endif
enum { PLAYERS = 10 };

/* Two strong players matter as a pair, so their errors are tied. */
static void open_game(table_game *table, uint64_t n_draws)
{
    network_game_open(table, PLAYERS, n_draws, 3);
    for (size_t k = 0; k < sw_max_size(n_draws, 1) << PLAYERS; k++)
        table->raw[3 * k] += k & 3 ? 6 : -2;
}

static sw_estimate run(const table_game *table, sw_request request, sw_arena *arena)
{
    static const size_t first = 0;
    sw_estimate found;

    request.outputs = &first;
    assert_ok(sw_estimate_shapley(&table->game, &request, arena, &found, &test_error));
    return found;
}

static void compare_with_seeds(const char *estimator, uint64_t n_draws, bool costed)
{
    double products[3] = {0}, reported = 0;
    table_game table;
    sw_arena arena = {0};

    open_game(&table, n_draws);
    table.game.costs = costed ? costs_by_words() : NULL;

    const double *truth = run(&table, test_request("exact", 0, 0), &arena).targets->shapley.values;

    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        const uint64_t budget = n_draws ? 1500 : 200;
        const sw_target_estimate *found =
            run(&table, test_request(estimator, budget, seed), &arena).targets;
        const double a = found->shapley.values[0] - truth[0],
                     b = found->shapley.values[1] - truth[1];

        products[0] += a * a;
        products[1] += b * b;
        products[2] += a * b;
        reported += sw_correlation(&found->correlations, 0, 1) / SEEDS;
    }

    const double seen = products[2] / sqrt(products[0] * products[1]);

    print_message("%s, %d draws: reported %.2f, seen %.2f\n", estimator, (int)n_draws, reported,
                  seen);
    if (MEASURES)
        assert_near(reported, seen, 0.25);
    sw_arena_free(&arena);
    table_game_free(&table);
}

static void reported_correlations_are_those_of_the_errors(void **state)
{
    (void)state;
    compare_with_seeds("permutation", 0, false);
    compare_with_seeds("permutation", 4, false);
    compare_with_seeds("regression", 0, false);
    compare_with_seeds("proxy", 0, false);
    compare_with_seeds("proxy", 0, true);
}

/* A tie is the worst case for repeated looks: any order that they settle on is luck. */
static void a_tie_seldom_settles(void **state)
{
    static const char *const estimators[] = {"permutation", "regression"};
    table_game table;

    (void)state;
    network_game_open(&table, 14, 0, 3);
    for (size_t k = 0; k < (size_t)1 << 14; k++)
        for (size_t c = 0; k % 4 == 1 && c < 3; c++)
            table.raw[3 * (k + 1) + c] = table.raw[3 * k + c];
    for (size_t k = 0; k < (size_t)1 << 14; k++)
        table.raw[3 * k] += k & 3 ? 6 : -2;
    for (size_t e = 0; e < SW_LENGTH(estimators); e++) {
        size_t settled = 0;

        for (uint64_t seed = 0; seed < SEEDS; seed++) {
            sw_request request = test_request(estimators[e], 0, seed);
            sw_arena arena = {0};

            request.settle = 1;
            settled += !run(&table, request, &arena).unfinished;
            sw_arena_free(&arena);
        }
        print_message("%s settled %zu of %d ties\n", estimators[e], settled, SEEDS);

        /* Half of them would be the wrong way round, were the tie a near one. */
        assert_true(settled <= SEEDS / 10 || !MEASURES);
    }
    table_game_free(&table);
}

static void a_focused_sample_that_runs_out_is_exact(void **state)
{
    sw_request request = test_request(NULL, 0, 1);
    table_game table;
    sw_arena arena = {0};

    (void)state;
    open_game(&table, 0);
    table.game.costs = costs_by_words();
    request.tolerance = 1e-12;

    const sw_estimate found = run(&table, request, &arena);
    double *worths = table_game_worths(&table, SW_SCALE_PROBABILITY, 0);

    assert_true(found.exact && !found.unfinished);
    assert_int_equal(found.calls, 1 << PLAYERS);
    for (size_t i = 0; i < PLAYERS; i++)
        assert_near(found.targets->shapley.values[i], brute_shapley(worths, PLAYERS, i), 1e-12);
    free(worths);
    sw_arena_free(&arena);
    table_game_free(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reported_correlations_are_those_of_the_errors),
        cmocka_unit_test(a_tie_seldom_settles),
        cmocka_unit_test(a_focused_sample_that_runs_out_is_exact)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
