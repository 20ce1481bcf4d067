/* Error and coverage on real classifiers' games, whose exact values are known. It prints the
 * errors and coverage that the manual gives; with the argument "all", also those that have no
 * bound. */
#include <stdio.h>
#include <string.h>

#include "estimators/games.h"
#include "support/check.h"

/* The sanitizers look for faults, on too few games to measure anything. */
#ifdef __SANITIZE_ADDRESS__
enum { SENTENCES = 2, PAIRS = 1, SEEDS = 2, MEASURES = 0 };
#else
enum { SENTENCES = 20, PAIRS = 6, SEEDS = 20, MEASURES = 1 };
#endif

typedef enum { VALUES, SHAPLEY_PAIRS, ASYMMETRIC_PAIRS } subject;

typedef struct {
    const char *estimator;
    bool nli;
    bool focused; /* the game tells its costs, as a text's does */
    uint64_t calls_per_word;
    double tolerance;
    sw_scale scale;
    subject wanted;
    bool brief; /* a quarter of the seeds */
} study;

typedef struct {
    sw_series series;
    size_t count;
    uint64_t calls;
} outcome;

static outcome run(const study *how, const sw_game *game, sw_request request, sw_arena *arena)
{
    sw_interactions found;

    request.scale = how->scale;
    if (how->wanted == VALUES) {
        assert_ok(sw_estimate_shapley(game, &request, arena, &found.estimate, &test_error));
        return (outcome){found.estimate.targets->shapley, game->n_players, found.estimate.calls};
    }
    assert_ok(sw_estimate_interactions(game, &request,
                                       how->wanted == SHAPLEY_PAIRS ? SW_INTERACTION_SHAPLEY
                                                                    : SW_INTERACTION_ASYMMETRIC,
                                       arena, &found, &test_error));
    return (outcome){found.targets->pairs, found.n_pairs, found.estimate.calls};
}

static void add_game(const study *how, unsigned number, scorecard *all)
{
    char name[32];
    table_game table;
    sw_arena arena = {0};

    snprintf(name, sizeof name, "%s-%02u", how->nli ? "nli" : "sst2", number);
    recorded_game_open(&table, name);
    table.game.costs = how->focused ? costs_by_words() : NULL;

    const outcome truth = run(how, &table.game, test_request("exact", 0, 0), &arena);

    for (uint64_t seed = 0; seed < (how->brief ? SEEDS / 4 : SEEDS); seed++) {
        sw_request request =
            test_request(how->estimator, how->calls_per_word * table.game.n_players,
                         number * (uint64_t)SEEDS + seed);

        request.tolerance = how->tolerance;

        const outcome found = run(how, &table.game, request, &arena);

        scorecard_add(all, &found.series, truth.series.values, truth.count, found.calls);
    }
    sw_arena_free(&arena);
    table_game_free(&table);
}

static scorecard measure(const study *how)
{
    static const char *const subjects[] = {"values", "Shapley pairs", "asymmetric pairs"};
    scorecard all = {0};
    char label[128];

    for (unsigned number = 1; number <= (how->nli ? PAIRS : SENTENCES); number++)
        add_game(how, number, &all);
    snprintf(label, sizeof label, "%s %s, %s, %s, %d a word, tolerance %g",
             how->nli ? "NLI" : "SST-2", sw_scale_name(how->scale), subjects[how->wanted],
             how->estimator ? how->estimator
             : how->focused ? "focused"
                            : "auto",
             (int)how->calls_per_word, how->tolerance);
    scorecard_print(&all, label);
    return all;
}

static void assert_covers(const scorecard *card)
{
    if (MEASURES) {
        assert_near(scorecard_coverage(card), 0.955, 0.025);
        assert_true(scorecard_largest_coverage(card) >= 0.9);
    }
}

static void sentences_at_16_calls_a_word(void **state)
{
    const scorecard card = measure(&(study){.calls_per_word = 16});

    (void)state;
    assert_true(scorecard_error(&card) <= 0.14 || !MEASURES);
    assert_covers(&card);
}

static void focused_sentences_at_16_calls_a_word(void **state)
{
    const scorecard card = measure(&(study){.focused = true, .calls_per_word = 16});

    (void)state;
    assert_true(scorecard_error(&card) <= 0.062 || !MEASURES);
    assert_covers(&card);
}

static void focused_log_odds_at_24_calls_a_word(void **state)
{
    const scorecard card = measure(
        &(study){.focused = true, .calls_per_word = 24, .scale = SW_SCALE_LOG_ODDS, .brief = true});

    (void)state;
    assert_true(scorecard_error(&card) <= 0.065 || !MEASURES);
    assert_covers(&card);
}

static void one_sample_serves_two_scales(void **state)
{
    static const sw_scale scales[] = {SW_SCALE_PROBABILITY, SW_SCALE_LOG_ODDS};
    static const size_t outputs[] = {SW_TOP_OUTPUT, SW_TOP_OUTPUT};
    sw_request request = test_request(NULL, 0, 1);
    table_game table;
    sw_arena arena = {0};
    sw_estimate found;

    (void)state;
    recorded_game_open(&table, "sst2-01");
    table.game.costs = costs_by_words();
    request.n_targets = 2;
    request.outputs = outputs;
    request.scales = scales;
    assert_ok(sw_estimate_shapley(&table.game, &request, &arena, &found, &test_error));
    for (size_t t = 0; t < 2; t++) {
        const outcome truth =
            run(&(study){.scale = scales[t]}, &table.game, test_request("exact", 0, 0), &arena);
        scorecard card = {0};

        scorecard_add(&card, &found.targets[t].shapley, truth.series.values, truth.count, 0);
        assert_true(scorecard_error(&card) < 0.2);
    }
    sw_arena_free(&arena);
    table_game_free(&table);
}

static void text_pairs_at_16_calls_a_word(void **state)
{
    const scorecard card = measure(&(study){.nli = true, .calls_per_word = 16});

    (void)state;
    assert_covers(&card);
}

static void sentences_after_stopping_at_a_tolerance(void **state)
{
    const scorecard card = measure(&(study){.estimator = "proxy", .tolerance = 0.04});

    (void)state;
    assert_covers(&card);
}

static void measure_the_rest(void)
{
    static const uint64_t budgets[] = {8, 24, 64};

    for (size_t b = 0; b < SW_LENGTH(budgets); b++)
        measure(&(study){.calls_per_word = budgets[b], .brief = true});
    measure(&(study){.focused = true, .calls_per_word = 8, .brief = true});
    measure(&(study){.focused = true, .calls_per_word = 24, .brief = true});
    for (size_t e = 3; sw_estimator_choice(e); e++)
        measure(&(study){.estimator = sw_estimator_choice(e), .calls_per_word = 16});
    measure(&(study){.calls_per_word = 16, .scale = SW_SCALE_LOG_ODDS, .brief = true});
    measure(&(study){.wanted = SHAPLEY_PAIRS, .brief = true});
    measure(&(study){.wanted = ASYMMETRIC_PAIRS, .brief = true});
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sentences_at_16_calls_a_word),
        cmocka_unit_test(focused_sentences_at_16_calls_a_word),
        cmocka_unit_test(focused_log_odds_at_24_calls_a_word),
        cmocka_unit_test(one_sample_serves_two_scales),
        cmocka_unit_test(text_pairs_at_16_calls_a_word),
        cmocka_unit_test(sentences_after_stopping_at_a_tolerance),
    };

    if (argc > 1 && strcmp(argv[1], "all") == 0)
        measure_the_rest();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
