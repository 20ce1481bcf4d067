/* The sparse estimator, against the definitions. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "estimators/games.h"
#include "support/check.h"

/* A log-probability. Either of two sources holds the answer, a third is a rival, and the others
 * matter a little, each by itself and in noise. */
static void open_answer(table_game *table, size_t n, uint64_t seed)
{
    sw_random random = {seed};
    double effects[20];

    table_game_open(table, n, 1, 0, SW_LINK_IDENTITY);
    for (size_t i = 0; i < n; i++)
        effects[i] = i == 2 ? -2 : sw_random_uniform(&random) - 0.5;
    for (size_t members = 0; members < (size_t)1 << n; members++) {
        double log_odds = (members & 3 ? 3 : -5) + 0.3 * sw_random_uniform(&random);

        for (size_t i = 0; i < n; i++)
            log_odds += members >> i & 1 ? effects[i] : 0;
        table->raw[members] = -log1p(exp(-log_odds));
    }
}

static sw_request request_of(uint64_t budget, uint64_t seed)
{
    sw_request request = test_request(NULL, budget, seed);

    request.sparse = true;
    request.scale = SW_SCALE_RAW;
    return request;
}

static void intervals_hold_from_two_calls_a_player(void **state)
{
    enum { N = 16, RUNS = 16 };
    scorecard cards[2] = {0};

    (void)state;
    for (uint64_t seed = 0; seed < RUNS; seed++) {
        table_game table;
        sw_arena arena = {0};
        double truth[N];

        open_answer(&table, N, seed);
        for (size_t i = 0; i < N; i++)
            truth[i] = brute_shapley(table.raw, N, i);
        for (size_t usual = 0; usual < 2; usual++) {
            const sw_request request = request_of(usual ? 0 : 2 * N, seed);
            sw_estimate found;
            double sum = 0;

            table.calls = 0;
            assert_ok(sw_estimate_shapley(&table.game, &request, &arena, &found, &test_error));
            assert_string_equal(found.estimator, "sparse");
            assert_int_equal(table.calls, usual ? 4 * N : 2 * N);
            for (size_t i = 0; i < N; i++)
                sum += found.targets->shapley.values[i];
            assert_near(sum, table.raw[(1 << N) - 1] - table.raw[0], 1e-9);
            scorecard_add(&cards[usual], &found.targets->shapley, truth, N, found.calls);
        }
        sw_arena_free(&arena);
        table_game_free(&table);
    }
    for (size_t usual = 0; usual < 2; usual++) {
        scorecard_print(&cards[usual], usual ? "four calls a player" : "two calls a player");
        assert_true(scorecard_coverage(&cards[usual]) >= 0.92);
    }
    assert_true(scorecard_error(&cards[1]) < scorecard_error(&cards[0]) / 2);
}

/* With all but one coalition known, little is left to the model, and so this tests its integrals.
 */
static void pairs_hold_and_approach_the_definition(void **state)
{
    enum { N = 7, PAIRS = N * (N - 1) / 2, RUNS = 8 };
    scorecard few = {0}, most = {0};

    (void)state;
    for (uint64_t seed = 0; seed < RUNS; seed++) {
        table_game table;
        sw_arena arena = {0};

        open_answer(&table, N, seed);
        for (size_t dense = 0; dense < 2; dense++) {
            const sw_request request = request_of(dense ? 127 : 8 * N, seed);
            sw_interactions found;
            double truth[PAIRS];

            assert_ok(sw_estimate_interactions(&table.game, &request, SW_INTERACTION_SHAPLEY,
                                               &arena, &found, &test_error));
            assert_string_equal(found.estimate.estimator, "sparse");
            for (size_t p = 0; p < PAIRS; p++)
                truth[p] = brute_interaction(table.raw, N, found.from[p], found.to[p]);
            scorecard_add(dense ? &most : &few, &found.targets->pairs, truth, PAIRS, table.calls);
        }
        sw_arena_free(&arena);
        table_game_free(&table);
    }
    scorecard_print(&few, "pairs");
    assert_true(scorecard_coverage(&few) >= 0.92);
    assert_true(scorecard_error(&most) < 0.002);
}

static void a_constant_game_has_no_values(void **state)
{
    const sw_request request = request_of(24, 0);
    table_game table;
    sw_arena arena = {0};
    sw_estimate found;

    (void)state;
    table_game_open(&table, 9, 1, 0, SW_LINK_IDENTITY);
    assert_ok(sw_estimate_shapley(&table.game, &request, &arena, &found, &test_error));
    for (size_t i = 0; i < 9; i++)
        assert_true(found.targets->shapley.low[i] == 0 && found.targets->shapley.high[i] == 0);
    sw_arena_free(&arena);
    table_game_free(&table);
}

static void what_it_cannot_do_is_refused_or_left_to_others(void **state)
{
    sw_request requests[] = {request_of(2000, 0), request_of(100, 0), request_of(100, 0)};
    table_game fixed, drawn;
    sw_arena arena = {0};
    sw_estimate found;

    (void)state;
    network_game_open(&fixed, 12, 0, 1);
    network_game_open(&drawn, 7, 5, 2);
    requests[1].tolerance = 0.1;
    for (size_t k = 0; k < SW_LENGTH(requests); k++) {
        const sw_game *game = k == 2 ? &drawn.game : &fixed.game;

        assert_ok(sw_estimate_shapley(game, &requests[k], &arena, &found, &test_error));
        assert_string_not_equal(found.estimator, "sparse");
        requests[k].estimator = "sparse";
        assert_int_equal(sw_estimate_shapley(game, &requests[k], &arena, &found, &test_error),
                         SHAPWISE_USAGE);
        assert_non_null(strstr(test_error.message, "use --estimator auto"));
    }
    sw_arena_free(&arena);
    table_game_free(&fixed);
    table_game_free(&drawn);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(intervals_hold_from_two_calls_a_player),
        cmocka_unit_test(pairs_hold_and_approach_the_definition),
        cmocka_unit_test(a_constant_game_has_no_values),
        cmocka_unit_test(what_it_cannot_do_is_refused_or_left_to_others)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
