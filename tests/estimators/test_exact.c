/* Enumeration, against the definition and the axioms. */
#include <stdlib.h>

#include "estimators/games.h"
#include "support/check.h"
#include "support/normal.h"

enum { PLAYERS = 6, COALITIONS = 1 << PLAYERS, SEEDS = 10 };

static const sw_target_estimate *enumerate(const table_game *table, sw_scale scale, sw_arena *arena)
{
    sw_request request = test_request("exact", 0, 0);
    sw_estimate estimate;

    request.scale = scale;
    assert_ok(sw_estimate_shapley(&table->game, &request, arena, &estimate, &test_error));
    assert_true(estimate.exact);
    return estimate.targets;
}

static void open_noise(table_game *table, uint64_t seed)
{
    sw_random random = {seed};

    table_game_open(table, PLAYERS, 1, 0, SW_LINK_IDENTITY);
    for (size_t s = 0; s < COALITIONS; s++)
        table->raw[s] = random_normal(&random);
}

static void check_against_definition(size_t n, uint64_t n_draws, sw_scale scale)
{
    table_game table;
    sw_arena arena = {0};

    network_game_open(&table, n, n_draws, n);

    const sw_target_estimate *found = enumerate(&table, scale, &arena);
    double *worths = table_game_worths(&table, scale, table_game_top(&table));

    assert_int_equal(found->output, table_game_top(&table));
    assert_int_equal(table.calls, ((1U << n) - 1) * (n_draws ? n_draws : 1) + 1);
    assert_near(found->base, worths[0], 1e-12);
    assert_near(found->prediction, worths[(1U << n) - 1], 1e-12);
    for (size_t i = 0; i < n; i++) {
        assert_near(found->shapley.values[i], brute_shapley(worths, n, i), 1e-12);
        assert_true(found->shapley.low[i] == found->shapley.high[i]);
    }
    free(worths);
    sw_arena_free(&arena);
    table_game_free(&table);
}

static void matches_the_definition(void **state)
{
    (void)state;
    for (size_t n = 0; n <= 8; n++)
        for (uint64_t n_draws = 0; n_draws <= 3; n_draws++)
            for (sw_scale scale = SW_SCALE_PROBABILITY; scale <= SW_SCALE_RAW; scale++)
                check_against_definition(n, n_draws, scale);
}

static void spans_batches(void **state)
{
    (void)state;
    check_against_definition(15, 0, SW_SCALE_PROBABILITY);
    check_against_definition(2, 9000, SW_SCALE_PROBABILITY);
}

static void a_dummy_gets_what_it_adds(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        const size_t dummy = seed % PLAYERS, bit = (size_t)1 << dummy;
        table_game table;
        sw_arena arena = {0};

        open_noise(&table, seed);
        for (size_t s = 0; s < COALITIONS; s++)
            if (s & bit)
                table.raw[s] = table.raw[s & ~bit] + (double)seed;
        assert_near(enumerate(&table, SW_SCALE_RAW, &arena)->shapley.values[dummy], (double)seed,
                    1e-13);
        sw_arena_free(&arena);
        table_game_free(&table);
    }
}

static void check_null_player(size_t n, size_t player, uint64_t n_draws)
{
    const size_t bit = (size_t)1 << player, count = (n_draws ? n_draws : 1) << n;
    sw_request request = test_request("exact", 0, 0);
    sw_random random = {n + player};
    table_game table;
    sw_arena arena = {0};
    sw_interactions found;

    table_game_open(&table, n, 1, n_draws, SW_LINK_IDENTITY);
    for (size_t s = 0; s < count; s++) {
        /* Only the full coalition, which ignores its draw, and its like are the same in each. */
        const bool whole = ((s | bit) + 1) % ((size_t)1 << n) == 0;

        table.raw[s] = whole ? 0.3 : s & bit ? table.raw[s & ~bit] : random_normal(&random);
    }
    request.scale = SW_SCALE_RAW;
    assert_ok(sw_estimate_interactions(&table.game, &request, SW_INTERACTION_SHAPLEY, &arena,
                                       &found, &test_error));
    for (size_t i = 0; i < n; i++)
        assert_int_equal(found.estimate.targets->shapley.values[i] == 0, i == player);
    for (size_t p = 0; p < found.n_pairs; p++)
        assert_int_equal(found.targets->pairs.values[p] == 0,
                         found.from[p] == player || found.to[p] == player);
    sw_arena_free(&arena);
    table_game_free(&table);
}

static void a_null_player_gets_exactly_zero(void **state)
{
    (void)state;
    for (size_t player = 0; player < PLAYERS; player++)
        check_null_player(PLAYERS, player, player % 2 * 3);
    check_null_player(15, 13, 0);
    check_null_player(15, 14, 0);
}

static void players_who_matter_only_together_are_not_null(void **state)
{
    table_game table;
    sw_arena arena = {0};

    (void)state;
    table_game_open(&table, PLAYERS, 1, 0, SW_LINK_IDENTITY);
    for (size_t s = 0; s < COALITIONS; s++)
        table.raw[s] = (s & 7) == 7 ? 3e-30 : 0;

    const double *values = enumerate(&table, SW_SCALE_RAW, &arena)->shapley.values;

    for (size_t i = 0; i < PLAYERS; i++)
        assert_near(values[i], i < 3 ? 1e-30 : 0, i < 3 ? 1e-44 : 0);
    sw_arena_free(&arena);
    table_game_free(&table);
}

static void symmetric_players_get_the_same(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        const size_t partner = 1 + seed % (PLAYERS - 1), both = 1 | (size_t)1 << partner;
        table_game table;
        sw_arena arena = {0};

        open_noise(&table, seed);
        for (size_t s = 0; s < COALITIONS; s++)
            if ((s & both) == 1)
                table.raw[s] = table.raw[s ^ both];

        const double *values = enumerate(&table, SW_SCALE_RAW, &arena)->shapley.values;

        assert_near(values[0], values[partner], 1e-13);
        sw_arena_free(&arena);
        table_game_free(&table);
    }
}

static void is_linear(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        table_game a, b;
        sw_arena arena = {0};

        open_noise(&a, seed);
        open_noise(&b, seed + SEEDS);

        const double *of_a = enumerate(&a, SW_SCALE_RAW, &arena)->shapley.values;
        const double *of_b = enumerate(&b, SW_SCALE_RAW, &arena)->shapley.values;

        for (size_t s = 0; s < COALITIONS; s++)
            a.raw[s] = 2 * a.raw[s] - 3 * b.raw[s];

        const double *of_mix = enumerate(&a, SW_SCALE_RAW, &arena)->shapley.values;

        for (size_t i = 0; i < PLAYERS; i++)
            assert_near(of_mix[i], 2 * of_a[i] - 3 * of_b[i], 1e-13);
        sw_arena_free(&arena);
        table_game_free(&a);
        table_game_free(&b);
    }
}

/* "Suboptimal Shapley Value Explanations", Appendix A: f = x1 + x2, where both are fair coins that
 * always agree. A draw is a toss. */
static void check_coins(int x1, int x2, bool conditional, double first, double second)
{
    table_game table;
    sw_arena arena = {0};

    table_game_open(&table, 2, 1, 2, SW_LINK_IDENTITY);
    for (size_t toss = 0; toss < 2; toss++) {
        double *raw = table.raw + 4 * toss;

        raw[0] = 2 * (double)toss;
        raw[1] = x1 + (conditional ? x1 : (double)toss);
        raw[2] = x2 + (conditional ? x2 : (double)toss);
        raw[3] = x1 + x2;
    }

    const double *values = enumerate(&table, SW_SCALE_RAW, &arena)->shapley.values;

    assert_near(values[0], first, 1e-15);
    assert_near(values[1], second, 1e-15);
    sw_arena_free(&arena);
    table_game_free(&table);
}

static void gives_the_papers_worked_cases(void **state)
{
    (void)state;
    for (int x1 = 0; x1 < 2; x1++) {
        for (int x2 = 0; x2 < 2; x2++)
            check_coins(x1, x2, false, x1 - 0.5, x2 - 0.5);
        check_coins(x1, x1, true, x1 - 0.5, x1 - 0.5);
    }
    check_coins(1, 0, true, 1, -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matches_the_definition),
        cmocka_unit_test(spans_batches),
        cmocka_unit_test(a_dummy_gets_what_it_adds),
        cmocka_unit_test(a_null_player_gets_exactly_zero),
        cmocka_unit_test(players_who_matter_only_together_are_not_null),
        cmocka_unit_test(symmetric_players_get_the_same),
        cmocka_unit_test(is_linear),
        cmocka_unit_test(gives_the_papers_worked_cases),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
