/* The default's intervals and rankings on the recorded games of twelve real models. Each line that
 * starts with | is a row of the manual's table. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "estimators/games.h"
#include "support/check.h"

/* The sanitizers look for faults, on too few games to measure anything. */
#ifdef __SANITIZE_ADDRESS__
enum { MOST_GAMES = 1, SEEDS = 1, MEASURES = 0 };
#else
enum { MOST_GAMES = 99, SEEDS = 30, MEASURES = 1 };
#endif
enum { MOST_WORDS = 14, MOST_TARGETS = 6, LONGEST_LIST = 4 };

typedef struct {
    const char *label, *games;
    unsigned first, last;
    sw_scale scale;
    bool together; /* all labels come from the same calls, as by default; otherwise each from its
                      own */
    double most_error;
} model;

typedef struct {
    scorecard card;
    double least_held, seldom_held; /* any word's least share of seeds; the words under 80% */
    double lists, safe, wrong;
} tally;

static bool has_order(const shapwise_reason_list *list, size_t wanted, const double *truth,
                      size_t n)
{
    for (size_t k = 0; k < list->count; k++) {
        size_t stronger = 0;

        for (size_t i = 0; i < n; i++)
            stronger += fabs(truth[i]) > fabs(truth[list->items[k].feature]);
        if (stronger != k)
            return false;
    }
    return list->count == wanted;
}

/* As a user would ask: of the record, for the strongest word, the strongest two, and so on. */
static void add_lists(const sw_estimate *found, size_t target, const double *truth, tally *sums)
{
    shapwise_results results = {0};
    shapwise_record record = {.kind = SHAPWISE_RECORD_EXPLANATION};

    sw_estimate_to_record(found, target, &results, &record);
    for (size_t count = found->settle ? found->settle : 1;
         count <= (found->settle ? found->settle : LONGEST_LIST); count++) {
        shapwise_reasons *reasons;
        shapwise_reason_list list;

        assert_ok(
            shapwise_reasons_create(&(shapwise_options){.reasons = count}, &reasons, &test_error));
        assert_ok(shapwise_reasons_choose(reasons, &record, &list, &test_error));
        assert_true(!found->settle || found->unfinished || !list.could_change);
        sums->lists++;
        if (!list.could_change && !found->unfinished) {
            sums->safe++;
            sums->wrong += !has_order(&list, count, truth, record.n_features);
        }
        shapwise_reasons_free(reasons);
    }
    sw_arena_free(&results.arena);
}

static void add_targets(const sw_game *game, sw_request request, uint64_t n_seeds, tally *sums)
{
    const size_t n = game->n_players;
    double held[MOST_TARGETS][MOST_WORDS] = {0};
    sw_request whole = request;
    sw_arena arena = {0};
    sw_estimate truth, found;

    whole.estimator = "exact";

    assert_ok(sw_estimate_shapley(game, &whole, &arena, &truth, &test_error));
    for (uint64_t seed = 0; seed < n_seeds; seed++, request.seed++) {
        assert_ok(sw_estimate_shapley(game, &request, &arena, &found, &test_error));
        for (size_t t = 0; t < request.n_targets; t++) {
            const sw_series *own = &found.targets[t].shapley;
            const double *exact = truth.targets[t].shapley.values;

            scorecard_add(&sums->card, own, exact, n, found.calls);
            add_lists(&found, t, exact, sums);
            for (size_t i = 0; i < n; i++)
                held[t][i] += own->low[i] <= exact[i] && exact[i] <= own->high[i];
        }
    }
    for (size_t k = 0; k < request.n_targets * n; k++) {
        const double share = held[k / n][k % n] / (double)n_seeds;

        sums->least_held = fmin(sums->least_held, share);
        sums->seldom_held += share < 0.8;
    }
    sw_arena_free(&arena);
}

typedef enum { DEFAULT, SETTLING, PAIRED, MASKED } manner;

/* A mask token costs as much as the word that it stands for. */
static const double *costs_of(manner how)
{
    static double even[MOST_WORDS + 1];

    if (how != MASKED)
        return how == PAIRED ? NULL : costs_by_words();
    for (size_t size = 0; size <= MOST_WORDS; size++)
        even[size] = 1;
    return even;
}

static void add_model(const model *own, manner how, uint64_t n_seeds, tally *sums)
{
    static const size_t outputs[MOST_TARGETS] = {0, 1, 2, 3, 4, 5}, top = SW_TOP_OUTPUT;

    for (unsigned number = own->first; number <= own->last && number - own->first < MOST_GAMES;
         number++) {
        sw_request request = test_request(NULL, 0, 1000 * number);
        char name[32];
        table_game table;

        snprintf(name, sizeof name, "%s-%02u", own->games, number);
        recorded_game_open(&table, name);
        table.game.costs = costs_of(how);
        request.scale = own->scale;
        request.settle = how == SETTLING ? 2 : 0;
        request.n_targets = own->together ? table.game.n_outputs : 1;

        /* Of two classes, one mirrors the other. */
        const size_t n_outputs = table.game.n_outputs == 2 ? 1 : table.game.n_outputs;

        for (size_t first = 0; first < n_outputs; first += request.n_targets) {
            request.outputs = table.game.n_outputs == 2 ? &top : outputs + first;
            add_targets(&table.game, request, n_seeds, sums);
        }
        table_game_free(&table);
    }
}

static const model tuned[] = {
    {"DistilBERT SST-2", "sst2", 14, 23, SW_SCALE_PROBABILITY, .most_error = 0.04},
    {"nli-MiniLM2-L6-H768", "nli", 5, 8, SW_SCALE_PROBABILITY, .most_error = 0.1},
    {"ms-marco-MiniLM-L6-v2", "marco", 1, 4, SW_SCALE_RAW, .most_error = 0.025},
    {"all-MiniLM-L6-v2, similarity", "similar", 1, 3, SW_SCALE_RAW, .most_error = 0.052},
    {"all-MiniLM-L6-v2, 20 topics", "topics", 1, 4, SW_SCALE_PROBABILITY, .most_error = 0.085},
    {"toxic-bert, six labels", "toxic", 1, 4, SW_SCALE_PROBABILITY, true, .most_error = 0.052},
    {"nli-deberta-v3-small", "deberta", 1, 3, SW_SCALE_PROBABILITY, .most_error = 0.12},
    {"ms-marco-electra-base", "electra", 1, 2, SW_SCALE_PROBABILITY, .most_error = 0.045},
    {"e5-small-v2, similarity", "e5", 1, 3, SW_SCALE_RAW, .most_error = 0.085},
    {"all-MiniLM-L12-v2, 7 intents", "intents", 1, 2, SW_SCALE_PROBABILITY, .most_error = 0.165}};

/* No constant may be chosen on these. */
static const model unseen[] = {
    {"stsb-distilroberta-base", "stsb", 1, 3, SW_SCALE_PROBABILITY, .most_error = 0.04},
    {"ms-marco-MiniLM-L12-v2", "ranker", 1, 3, SW_SCALE_RAW, .most_error = 0.03},
    {"toxic-bert, other texts", "toxic", 5, 6, SW_SCALE_PROBABILITY, true, .most_error = 0.048},
    {"nli-deberta-v3-small, other texts", "deberta", 4, 6, SW_SCALE_PROBABILITY,
     .most_error = 0.125}};

/* Too few for a row each. The first three were at hand when the constants were chosen. */
static const model masked[] = {{NULL, "sst2-mask", 1, 3, .scale = SW_SCALE_PROBABILITY},
                               {NULL, "nli-mask", 1, 2, .scale = SW_SCALE_PROBABILITY},
                               {NULL, "marco-mask", 1, 2, .scale = SW_SCALE_RAW},
                               {NULL, "toxic-mask", 1, 1, SW_SCALE_PROBABILITY, .together = true},
                               {NULL, "deberta-mask", 1, 1, .scale = SW_SCALE_PROBABILITY},
                               {NULL, "ranker-mask", 1, 1, .scale = SW_SCALE_RAW},
                               {NULL, "stsb-mask", 1, 1, .scale = SW_SCALE_PROBABILITY}};

static void print_row(const char *label, const tally *sums)
{
    const scorecard *card = &sums->card;

    print_message("| %s | %.0f | %.3f | %.1f%% | %.1f%% | %.0f%% | %.0f%% | %.1f%% |\n", label,
                  card->calls / card->runs, scorecard_error(card), 100 * scorecard_coverage(card),
                  100 * scorecard_largest_coverage(card), 100 * sums->least_held,
                  100 * sums->safe / sums->lists, 100 * sums->wrong / sums->safe);
}

static bool covers(const tally *sums)
{
    return fabs(scorecard_coverage(&sums->card) - 0.955) <= 0.025 &&
           scorecard_largest_coverage(&sums->card) >= 0.9 && sums->wrong <= 0.05 * sums->safe;
}

/* Single words are judged over all the models, since one has few of them. */
static void assert_hold(const model *models, size_t count)
{
    double words = 0, seldom_held = 0, lists = 0, safe = 0, wrong = 0;
    bool held = true;

    for (const model *own = models; own < models + count; own++) {
        tally sums = {.least_held = 1};

        add_model(own, DEFAULT, SEEDS, &sums);
        print_row(own->label, &sums);
        held &= scorecard_error(&sums.card) <= own->most_error && covers(&sums);
        words += sums.card.values / SEEDS;
        seldom_held += sums.seldom_held;
        lists += sums.lists;
        safe += sums.safe;
        wrong += sums.wrong;
    }
    print_message("%.0f of %.0f words are held in under 80%% of the seeds; %.0f of %.0f safe lists "
                  "are wrong\n",
                  seldom_held, words, wrong, safe);
    if (MEASURES) {
        assert_true(held);
        assert_true(seldom_held <= 0.005 * words); /* the aim is none: see docs/trust.md */
        assert_true(safe >= 0.2 * lists);
    }
}

static void the_default_holds_on_the_models_that_tuned_it(void **state)
{
    (void)state;
    assert_hold(tuned, SW_LENGTH(tuned));
}

static void the_default_holds_on_other_games(void **state)
{
    (void)state;
    assert_hold(unseen, SW_LENGTH(unseen));
}

static tally pool(const char *label, const model *models, size_t count, manner how,
                  uint64_t n_seeds)
{
    tally sums = {.least_held = 1};

    for (const model *own = models; own < models + count; own++)
        add_model(own, how, n_seeds, &sums);
    print_row(label, &sums);
    return sums;
}

static void assert_pool_holds(const char *label, const model *models, size_t count, manner how,
                              double most_error)
{
    if (MEASURES) {
        const tally sums = pool(label, models, count, how, SEEDS);

        assert_true(covers(&sums) && sums.safe >= 0.2 * sums.lists);
        assert_true(scorecard_error(&sums.card) <= most_error);
        assert_true(sums.seldom_held <= 0.02 * sums.card.values / SEEDS); /* the aim is none */
    }
}

static void the_default_holds_under_a_mask(void **state)
{
    (void)state;
    assert_pool_holds("Seven models under `mask`", masked, SW_LENGTH(masked), MASKED, 0.058);
}

static void pairs_hold_on_other_games(void **state)
{
    (void)state;
    assert_pool_holds("Those four, the proxy in pairs", unseen, SW_LENGTH(unseen), PAIRED, 0.092);
}

static void a_settled_order_is_seldom_wrong(void **state)
{
    (void)state;
    if (MEASURES) {
        const tally sums = pool("Those four, `--settle 2`", unseen, SW_LENGTH(unseen), SETTLING, 2);

        assert_true(sums.safe >= 0.7 * sums.lists && sums.wrong <= 0.05 * sums.safe);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_default_holds_on_the_models_that_tuned_it),
        cmocka_unit_test(the_default_holds_on_other_games),
        cmocka_unit_test(pairs_hold_on_other_games),
        cmocka_unit_test(a_settled_order_is_seldom_wrong),
        cmocka_unit_test(the_default_holds_under_a_mask)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
