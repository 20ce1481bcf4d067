/* Estimates of games that were recorded in int8, against their exact values in f32. Each line that
 * starts with | is a row of the manual's table. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/random.h"
#include "estimators/games.h"
#include "support/check.h"

#ifdef __SANITIZE_ADDRESS__
enum { SEEDS = 1, MEASURES = 0 };
#else
enum { SEEDS = 10, MEASURES = 1 };
#endif
enum { CHECKS = 8, MOST_OUTPUTS = 6, WORDS = 12, ALL = (1 << WORDS) - 1 };

static const char *const GAMES[] = {"sst2-01", "sst2-21",  "marco-01", "sst2-23",
                                    "sst2-05", "toxic-01", "sst2-15",  "sst2-22"};

/* As text/precision.c chooses them. */
static void check_rounding(const table_game *plain, const table_game *rounded, uint64_t seed,
                           double *errors)
{
    const size_t k = plain->game.n_outputs;
    sw_random random = {sw_mix(seed)};

    for (size_t check = 0; check < CHECKS; check++) {
        uint8_t mask[WORDS];
        size_t coalition = 0;

        sw_random_subset(&random, WORDS, sw_pieces((check + 1) * (WORDS / 2), CHECKS), mask);
        for (size_t i = 0; i < WORDS; i++)
            coalition |= (size_t)mask[i] << i;
        for (size_t c = 0; c < k; c++)
            errors[check * k + c] = rounded->raw[coalition * k + c] - plain->raw[coalition * k + c];
    }
}

static sw_series run(const table_game *table, const sw_request *request, bool pairs,
                     sw_arena *arena)
{
    sw_interactions found;

    if (pairs)
        assert_ok(sw_estimate_interactions(&table->game, request, SW_INTERACTION_SHAPLEY, arena,
                                           &found, &test_error));
    else
        assert_ok(sw_estimate_shapley(&table->game, request, arena, &found.estimate, &test_error));
    return pairs ? found.targets->pairs : found.estimate.targets->shapley;
}

static void add_game(const char *name, sw_request request, bool pairs, scorecard *card)
{
    const sw_request whole = test_request("exact", 0, 0);
    double errors[CHECKS * MOST_OUTPUTS];
    char rounded_name[32];
    table_game plain, rounded;
    sw_arena arena = {0};

    snprintf(rounded_name, sizeof rounded_name, "%s-int8", name);
    recorded_game_open(&plain, name);
    recorded_game_open(&rounded, rounded_name);

    const size_t k = plain.game.n_outputs;
    const double *truth = run(&plain, &whole, pairs, &arena).values;

    memcpy(rounded.raw, plain.raw, k * sizeof(double));
    memcpy(rounded.raw + ALL * k, plain.raw + ALL * k, k * sizeof(double));
    rounded.game.costs = costs_by_words();
    rounded.game.rounding = (sw_rounding){.n_checks = CHECKS, .errors = errors};
    for (request.seed = 0; request.seed < SEEDS; request.seed++) {
        check_rounding(&plain, &rounded, request.seed, errors);

        const sw_series found = run(&rounded, &request, pairs, &arena);

        scorecard_add(card, &found, truth, pairs ? WORDS * (WORDS - 1) / 2 : WORDS, 0);
    }
    sw_arena_free(&arena);
    table_game_free(&plain);
    table_game_free(&rounded);
}

static bool holds(const char *label, const char *estimator, uint64_t budget, bool pairs)
{
    scorecard card = {0};

    for (size_t g = 0; g < (MEASURES ? SW_LENGTH(GAMES) : 1); g++)
        add_game(GAMES[g], test_request(estimator, budget, 0), pairs, &card);
    print_message("| %s | %.3f | %.1f%% | %.1f%% |\n", label, scorecard_error(&card),
                  100 * scorecard_coverage(&card), 100 * scorecard_largest_coverage(&card));
    return scorecard_coverage(&card) >= 0.93 && scorecard_largest_coverage(&card) >= 0.9;
}

static void intervals_hold_however_much_of_the_error_is_rounding(void **state)
{
    bool held = true;

    (void)state;
    held &= holds("The default", NULL, 0, false);
    held &= holds("`--budget 600`", NULL, 600, false);
    held &= holds("`regression`, `--budget 2000`", "regression", 2000, false);
    held &= holds("Its pairs", "regression", 2000, true);
    assert_true(held || !MEASURES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(intervals_hold_however_much_of_the_error_is_rounding)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
