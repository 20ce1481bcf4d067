/* Both indices: enumerated against their definitions, and sampled against enumeration. */
#include <stdio.h>
#include <stdlib.h>

#include "estimators/games.h"
#include "support/check.h"

static sw_interactions run(table_game *table, const sw_request *request, sw_interaction_index index,
                           sw_arena *arena)
{
    sw_interactions found;

    table->calls = 0;
    assert_ok(sw_estimate_interactions(&table->game, request, index, arena, &found, &test_error));
    assert_int_equal(found.estimate.calls, table->calls);
    assert_in_range(table->calls, 1, request->budget ? request->budget : found.estimate.budget);
    return found;
}

static void check_players(const sw_target_interactions *found, const double *g, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        const double importance = g[1U << i] - g[0], influence = brute_influence(g, n, i);

        assert_near(found->importance.values[i], importance, 1e-9);
        assert_near(found->influence.values[i], influence, 1e-9);
        assert_near(found->bias.values[i], importance + influence, 1e-9);
    }
}

static void check_definition(table_game *table, const sw_request *request,
                             sw_interaction_index index)
{
    const size_t n = table->game.n_players, top = table_game_top(table);
    const bool directed = index == SW_INTERACTION_ASYMMETRIC;
    double *v = table_game_worths(table, SW_SCALE_PROBABILITY, top);
    double *g = table_game_worths(table, SW_SCALE_LOG_PROBABILITY, top);
    sw_arena arena = {0};
    const sw_interactions found = run(table, request, index, &arena);

    assert_true(found.estimate.exact);
    assert_int_equal(found.n_pairs, n * (n - 1) / (directed ? 1 : 2));
    for (size_t p = 0; p < found.n_pairs; p++) {
        assert_true(directed ? found.from[p] != found.to[p] : found.from[p] < found.to[p]);
        assert_near(found.targets[0].pairs.values[p],
                    directed ? brute_asymmetric(g, n, found.from[p], found.to[p])
                             : brute_interaction(v, n, found.from[p], found.to[p]),
                    1e-9);
    }
    for (size_t i = 0; i < n; i++)
        assert_near(found.estimate.targets[0].shapley.values[i], brute_shapley(v, n, i), 1e-9);
    if (directed)
        check_players(found.targets, g, n);
    free(v);
    free(g);
    sw_arena_free(&arena);
}

static void enumeration_matches_the_definitions(void **state)
{
    const sw_request request = test_request(NULL, 10000, 0);

    (void)state;
    for (size_t n = 0; n <= 7; n++) {
        for (uint64_t n_draws = 0; n_draws <= 3; n_draws++) {
            table_game table;

            network_game_open(&table, n, n_draws, n);
            check_definition(&table, &request, SW_INTERACTION_SHAPLEY);
            check_definition(&table, &request, SW_INTERACTION_ASYMMETRIC);
            table_game_free(&table);
        }
    }
}

static void sampling_ends_in_the_definitions(void **state)
{
    (void)state;
    for (size_t k = 0; k < 4; k++) {
        sw_request request = test_request(k % 2 ? "proxy" : "regression", 10000, 0);
        table_game table;

        request.tolerance = 1e-30;
        network_game_open(&table, 7 + k / 2, 0, k);
        check_definition(&table, &request, SW_INTERACTION_SHAPLEY);
        check_definition(&table, &request, SW_INTERACTION_ASYMMETRIC);
        table_game_free(&table);
    }
}

static void targets_do_not_mix(void **state)
{
    table_game table;
    sw_arena arena = {0};
    sw_request request = test_request(NULL, 200, 0);

    (void)state;
    network_game_open(&table, 9, 0, 1);
    request.outputs = (const size_t[]){2, 1};

    const sw_interactions alone = run(&table, &request, SW_INTERACTION_ASYMMETRIC, &arena);

    request.n_targets = 2;
    request.outputs = (const size_t[]){0, 2};

    const sw_interactions both = run(&table, &request, SW_INTERACTION_ASYMMETRIC, &arena);

    assert_memory_equal(alone.targets[0].pairs.low, both.targets[1].pairs.low, 72 * sizeof(double));
    assert_memory_equal(alone.targets[0].bias.low, both.targets[1].bias.low, 9 * sizeof(double));
    sw_arena_free(&arena);
    table_game_free(&table);
}

typedef struct {
    const char *estimator;
    size_t n_players;
    uint64_t n_draws, budget;
    sw_interaction_index index;
} setting;

enum { GAMES = 4, SEEDS = 10 };

static void add_game(scorecard cards[2], const setting *how, uint64_t number)
{
    table_game table;
    sw_arena arena = {0};
    sw_request request = test_request("exact", 0, 0);

    network_game_open(&table, how->n_players, how->n_draws, number);

    const sw_target_interactions *truth = run(&table, &request, how->index, &arena).targets;

    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        request = test_request(how->estimator, how->budget, number * SEEDS + seed);

        const sw_interactions found = run(&table, &request, how->index, &arena);

        scorecard_add(&cards[0], &found.targets->pairs, truth->pairs.values, found.n_pairs,
                      table.calls);
        if (how->index == SW_INTERACTION_ASYMMETRIC)
            scorecard_add(&cards[1], &found.targets->bias, truth->bias.values, how->n_players,
                          table.calls);
    }
    sw_arena_free(&arena);
    table_game_free(&table);
}

static void intervals_cover(void **state)
{
    static const setting settings[] = {
        {"proxy", 11, 0, 400, SW_INTERACTION_SHAPLEY},
        {"proxy", 11, 0, 400, SW_INTERACTION_ASYMMETRIC},
        {"regression", 11, 0, 400, SW_INTERACTION_SHAPLEY},
        {"regression", 11, 0, 400, SW_INTERACTION_ASYMMETRIC},
        {"permutation", 11, 0, 4000, SW_INTERACTION_SHAPLEY},
        {"permutation", 8, 40, 2000, SW_INTERACTION_SHAPLEY},
        {"permutation", 8, 10, 2000, SW_INTERACTION_SHAPLEY},
        {"proxy", 8, 40, 500, SW_INTERACTION_SHAPLEY},
        {"proxy", 8, 40, 2000, SW_INTERACTION_ASYMMETRIC},
        {"regression", 8, 40, 2000, SW_INTERACTION_SHAPLEY},
        {"regression", 8, 200, 4000, SW_INTERACTION_ASYMMETRIC},
        {"proxy", 10, 5, 1500, SW_INTERACTION_ASYMMETRIC},
    };

    (void)state;
    for (const setting *how = settings; how < settings + SW_LENGTH(settings); how++) {
        scorecard cards[2] = {0};

        for (uint64_t number = 0; number < GAMES; number++)
            add_game(cards, how, number);
        for (size_t k = 0; k < 2 && cards[k].runs > 0; k++) {
            char label[64];

            snprintf(label, sizeof label, "%s, %d draws, %s", how->estimator, (int)how->n_draws,
                     k                                      ? "bias"
                     : how->index == SW_INTERACTION_SHAPLEY ? "Shapley index"
                                                            : "asymmetric");
            scorecard_print(&cards[k], label);
            assert_true(scorecard_coverage(&cards[k]) >= 0.92);
        }

        /* Only the pairs: the bias's intervals are known to be on the wide side. */
        assert_true(scorecard_coverage(&cards[0]) <= 0.99);
    }
}

static void refuses_what_it_cannot_do(void **state)
{
    table_game table;
    sw_arena arena = {0};
    sw_interactions found;
    sw_request request = test_request("kernel", 0, 0);

    (void)state;
    table_game_open(&table, 8, 1, 0, SW_LINK_IDENTITY);
    assert_fails(sw_estimate_interactions(&table.game, &request, SW_INTERACTION_SHAPLEY, &arena,
                                          &found, &test_error),
                 SHAPWISE_USAGE, "does not give this interaction index");
    request = test_request(NULL, 20, 0);
    assert_fails(sw_estimate_interactions(&table.game, &request, SW_INTERACTION_ASYMMETRIC, &arena,
                                          &found, &test_error),
                 SHAPWISE_USAGE, "defined on probabilities");
    assert_fails(sw_estimate_interactions(&table.game, &request, SW_INTERACTION_SHAPLEY, &arena,
                                          &found, &test_error),
                 SHAPWISE_USAGE, "--budget 50 or more");
    table_game_free(&table);
}

/* Few players and many draws leave nothing to sample but the draws. */
static void samples_the_draws_of_tiny_games(void **state)
{
    (void)state;
    for (size_t k = 0; k < 6; k++) {
        const sw_interaction_index index =
            k % 2 ? SW_INTERACTION_ASYMMETRIC : SW_INTERACTION_SHAPLEY;
        table_game table;
        sw_arena arena = {0};
        sw_request request = test_request("exact", 0, 0);

        network_game_open(&table, 1 + k / 2, 2000, k);

        const sw_interactions truth = run(&table, &request, index, &arena);

        request = test_request(NULL, 1000, k);

        const sw_interactions found = run(&table, &request, index, &arena);
        const sw_series *values = &found.estimate.targets->shapley, *pairs = &found.targets->pairs;

        assert_near(values->values[0], truth.estimate.targets->shapley.values[0],
                    4 * values->se[0]);
        for (size_t p = 0; p < found.n_pairs; p++)
            assert_near(pairs->values[p], truth.targets->pairs.values[p], 4 * pairs->se[p]);
        sw_arena_free(&arena);
        table_game_free(&table);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(enumeration_matches_the_definitions),
        cmocka_unit_test(sampling_ends_in_the_definitions),
        cmocka_unit_test(targets_do_not_mix),
        cmocka_unit_test(intervals_cover),
        cmocka_unit_test(refuses_what_it_cannot_do),
        cmocka_unit_test(samples_the_draws_of_tiny_games),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
