/* Games with draws: how the draws are used, and whether the intervals cover. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "estimators/coalitions.h"
#include "estimators/games.h"
#include "support/check.h"

enum { PLAYERS = 8, GAMES = 4, SEEDS = 50 };

static sw_estimate run(const sw_game *game, const sw_request *request, sw_arena *arena)
{
    sw_estimate estimate;

    assert_ok(sw_estimate_shapley(game, request, arena, &estimate, &test_error));
    return estimate;
}

static void each_pass_of_a_shuffle_holds_every_item(void **state)
{
    (void)state;
    for (uint64_t count = 1; count <= 64; count++) {
        for (uint64_t pass = 0; pass < 3; pass++) {
            uint64_t seen = 0;

            for (uint64_t i = 0; i < count; i++)
                seen |= (uint64_t)1 << sw_shuffled(count, count, pass * count + i);
            assert_int_equal(seen, UINT64_MAX >> (64 - count));
        }
    }
    assert_true(sw_shuffled(1, SW_ENDLESS_DRAWS, 0) != sw_shuffled(1, SW_ENDLESS_DRAWS, 1));
}

static void a_small_background_is_used_evenly(void **state)
{
    table_game table;
    sw_arena arena = {0};
    sw_request request = test_request("permutation", 0, 0);

    (void)state;
    network_game_open(&table, PLAYERS, 10, 1);
    request.samples = 60;

    const sw_estimate sampled = run(&table.game, &request, &arena);

    assert_int_equal(sampled.draws, 60);
    for (size_t draw = 0; draw < 10; draw++)
        assert_int_equal(table.uses[draw], 3 * (2 * PLAYERS - 1) + (draw == 0));
    request = test_request("exact", 0, 0);
    assert_near(sampled.targets[0].base, run(&table.game, &request, &arena).targets[0].base, 1e-14);
    sw_arena_free(&arena);
    table_game_free(&table);
}

static void each_sample_is_a_new_draw_and_one_walk(void **state)
{
    table_game table;
    sw_arena arena = {0};
    sw_request request = test_request(NULL, 0, 0);

    (void)state;
    network_game_open(&table, 5, 400, 1);
    request.samples = 40;
    assert_int_equal(run(&table.game, &request, &arena).calls, 40 * 5 + 1);
    for (size_t draw = 1; draw < 400; draw++)
        assert_true(table.uses[draw] == 0 || table.uses[draw] == 5);
    request.budget = 100;
    assert_fails(sw_estimate_shapley(&table.game, &request, &arena, &(sw_estimate){0}, &test_error),
                 SHAPWISE_USAGE, "only one of --samples and --budget");
    request.samples = 0;
    assert_int_equal(run(&table.game, &request, &arena).draws, 19);
    sw_arena_free(&arena);
    table_game_free(&table);
}

/* The table's draws, with replacement. */
static shapwise_status score_endlessly(void *context, const sw_coalitions *coalitions,
                                       const sw_work *work, double *raw, shapwise_error *error)
{
    const sw_game *finite = context;

    for (size_t k = 0; k < coalitions->count; k++) {
        const uint64_t draw = coalitions->draws[k] % finite->n_draws;
        const sw_coalitions one = {1, coalitions->masks + k * finite->n_players, &draw};

        finite->score(finite->context, &one, work, raw + k * finite->n_outputs, error);
    }
    return SHAPWISE_OK;
}

static sw_game endless(table_game *table)
{
    sw_game game = table->game;

    game.n_draws = SW_ENDLESS_DRAWS;
    game.score = score_endlessly;
    game.context = &table->game;
    return game;
}

static void endless_draws_cannot_be_enumerated(void **state)
{
    table_game table;
    sw_arena arena = {0};
    sw_estimate estimate;
    const sw_request request = test_request("exact", 0, 0);

    (void)state;
    network_game_open(&table, 3, 2, 1);

    const sw_game game = endless(&table);

    assert_fails(sw_estimate_shapley(&game, &request, &arena, &estimate, &test_error),
                 SHAPWISE_USAGE, "too many to enumerate");
    table_game_free(&table);
}

typedef struct {
    const char *estimator;
    uint64_t n_draws, samples;
    bool endless;
    double tolerance;
} setting;

static void add_game(scorecard *card, const setting *how, uint64_t number)
{
    table_game table;
    sw_arena arena = {0};
    sw_request request = test_request("exact", 0, 0);

    network_game_open(&table, PLAYERS, how->n_draws, number);

    const double *truth = run(&table.game, &request, &arena).targets[0].shapley.values;
    const sw_game game = how->endless ? endless(&table) : table.game;

    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        request = test_request(how->estimator, 0, number * SEEDS + seed);
        request.samples = how->samples;
        request.tolerance = how->tolerance;

        const sw_estimate found = run(&game, &request, &arena);

        scorecard_add(card, &found.targets[0].shapley, truth, PLAYERS, found.calls);
    }
    sw_arena_free(&arena);
    table_game_free(&table);
}

static void intervals_cover(void **state)
{
    static const setting settings[] = {
        {"permutation", 300, 30, false, 0},     {"permutation", 100, 30, false, 0},
        {"permutation", 100, 100, false, 0},    {"permutation", 100, 200, false, 0},
        {"permutation", 100, 300, false, 0},    {"permutation", 20, 100, false, 0},
        {"permutation", 4, 100, false, 0},      {"permutation", 20, 100, true, 0},
        {"permutation", 100, 0, false, 0.02},   {"regression", 20, 100, false, 0},
        {"regression", 20, 100, true, 0},       {"kernel", 20, 100, false, 0},
        {"unbiased-kernel", 20, 100, false, 0}, {"proxy", 20, 40, false, 0},
    };

    (void)state;
    for (const setting *how = settings; how < settings + SW_LENGTH(settings); how++) {
        scorecard card = {0};
        char label[64];

        for (uint64_t number = 0; number < GAMES; number++)
            add_game(&card, how, number);
        snprintf(label, sizeof label, "%s, %d%s draws, %d samples", how->estimator,
                 (int)how->n_draws, how->endless ? " endless" : "", (int)how->samples);
        scorecard_print(&card, label);
        assert_near(scorecard_coverage(&card), 0.95, 0.03);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_pass_of_a_shuffle_holds_every_item),
        cmocka_unit_test(a_small_background_is_used_evenly),
        cmocka_unit_test(each_sample_is_a_new_draw_and_one_walk),
        cmocka_unit_test(endless_draws_cannot_be_enumerated),
        cmocka_unit_test(intervals_cover),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
