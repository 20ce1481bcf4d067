/* The proxy on games too long to enumerate, against a regression with a hundred times the calls.
 * As under attention, a player's effect fades as others join, which the proxy's kernel cannot
 * express: uncorrected, it shrinks the largest values by several standard errors. */
#include <math.h>

#include "estimators/games.h"
#include "support/check.h"
#include "support/normal.h"

enum { PLAYERS = 40, WIDTH = 3, SEEDS = 2, BUDGET = 24 * PLAYERS };

/* The sanitizers look for faults, on too few games to measure anything. */
#ifdef __SANITIZE_ADDRESS__
enum { GAMES = 1, MEASURES = 0 };
#else
enum { GAMES = 8, MEASURES = 1 };
#endif

typedef struct {
    double weight, vector[WIDTH];
    bool negated; /* by the word before it */
} word;

static double pooled_logit(const word *words, const uint8_t *mask)
{
    double total = 1, pooled[WIDTH] = {0.3};

    for (size_t i = 0; i < PLAYERS; i++) {
        const double sign = words[i].negated && mask[i - 1] ? -1 : 1;

        total += mask[i] * words[i].weight;
        for (size_t d = 0; d < WIDTH; d++)
            pooled[d] += mask[i] * sign * words[i].weight * words[i].vector[d];
    }
    return 8 * tanh(2 * (pooled[0] + fabs(pooled[1]) - fabs(pooled[2])) / total);
}

static shapwise_status score(void *context, const sw_coalitions *coalitions, const sw_work *work,
                             double *raw, shapwise_error *error)
{
    (void)work, (void)error;
    for (size_t k = 0; k < coalitions->count; k++)
        raw[k] = pooled_logit(context, coalitions->masks + k * PLAYERS);
    return SHAPWISE_OK;
}

static sw_series run(word *words, const double *costs, const char *estimator, uint64_t budget,
                     uint64_t seed, sw_arena *arena)
{
    const sw_game game = {PLAYERS,       1, SW_LINK_SIGMOID, .score = score, .context = words,
                          .costs = costs};
    const sw_request request = test_request(estimator, budget, seed);
    sw_estimate estimate;

    assert_ok(sw_estimate_shapley(&game, &request, arena, &estimate, &test_error));
    return estimate.targets->shapley;
}

static void invent_words(sw_random *random, word *words)
{
    for (size_t i = 0; i < PLAYERS; i++) {
        words[i].weight = exp(1.2 * random_normal(random));
        words[i].negated = i > 0 && sw_random_uniform(random) < 0.1;
        for (size_t d = 0; d < WIDTH; d++)
            words[i].vector[d] = random_normal(random);
    }
}

static void the_largest_values_are_not_shrunk(void **state)
{
    sw_random random = {2024};
    scorecard proxy = {0}, focused = {0}, regression = {0};

    (void)state;
    for (size_t game = 0; game < GAMES; game++) {
        word words[PLAYERS];
        sw_arena arena = {0};

        invent_words(&random, words);

        const double *truth = run(words, NULL, "regression", 100 * BUDGET, SEEDS, &arena).values;

        for (uint64_t seed = 0; seed < SEEDS; seed++) {
            const sw_series ours = run(words, NULL, "proxy", BUDGET, seed, &arena);
            const sw_series plain = run(words, NULL, "regression", BUDGET, seed, &arena);
            const sw_series costed = run(words, costs_by_words(), "proxy", BUDGET, seed, &arena);

            scorecard_add(&focused, &costed, truth, PLAYERS, BUDGET);
            scorecard_add(&proxy, &ours, truth, PLAYERS, BUDGET);
            scorecard_add(&regression, &plain, truth, PLAYERS, BUDGET);
        }
        sw_arena_free(&arena);
    }
    scorecard_print(&proxy, "proxy, 40 players");
    scorecard_print(&focused, "proxy, focused, 40 players");
    scorecard_print(&regression, "regression, 40 players");
    if (!MEASURES)
        return;
    assert_true(scorecard_error(&proxy) < 0.8 * scorecard_error(&regression));
    assert_true(scorecard_coverage(&proxy) >= 0.93);
    assert_true(scorecard_largest_coverage(&proxy) >= 0.8);
    assert_true(scorecard_error(&focused) < scorecard_error(&proxy));
    assert_true(scorecard_coverage(&focused) >= 0.93);
    assert_true(scorecard_largest_coverage(&focused) >= 0.8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_largest_values_are_not_shrunk)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
